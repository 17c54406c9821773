#ifndef STRIDA_ONNX_RUNTIME_PLAN_CACHE_H_
#define STRIDA_ONNX_RUNTIME_PLAN_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <list>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/tensor/ops.h"

namespace strida::onnx::internal {

// How a part of a graph runs for one key: the types of its inputs, and the
// elements of those that steer it.
struct PartPlan {
  // About what a plan takes for each result of a node.
  static constexpr int64_t kBytesPerResult = 1536;

  // The plan's next output.
  struct Computed {
    DType dtype;
    Shape shape;
  };
  struct Passed {
    size_t input;
  };

  std::string key;
  // The device or an operator declined, so the nodes run one by one.
  bool is_declined = false;
  std::optional<Plan> plan;       // Unless the device has nothing to do.
  std::vector<size_t> arguments;  // Which inputs the plan takes.
  std::vector<std::variant<Computed, Passed, Datum>> outputs;
  // If made for a profile: the nodes of the part that was lowered, and the one
  // behind each of the plan's marks.
  std::vector<const Node*> nodes;
  std::vector<const Node*> marked;
  // Constants whose addresses are in the key.
  std::vector<Datum> held;
  int64_t bytes = 0;  // An estimate, to which the cache adds the key.
};

// The plans of one session. It keeps the latest of each client, and the most
// recently used others up to a limit. Thread-safe.
class PlanCache {
 public:
  // A part, whose keys are apart from those of all others.
  class Client {
   private:
    friend class PlanCache;
    uint64_t id_ = 0;
    std::shared_ptr<const PartPlan> latest_;
  };

  explicit PlanCache(int64_t max_bytes) : room_(max_bytes) {}

  // Null if absent.
  std::shared_ptr<const PartPlan> Find(Client& client, std::string_view key);
  // Replaces any plan of the same key.
  std::shared_ptr<const PartPlan> Insert(Client& client, PartPlan plan);

 private:
  using Entries =
      std::list<std::pair<uint64_t, std::shared_ptr<const PartPlan>>>;

  // Moves an entry to `dropped`, which is to be destroyed outside the lock.
  void Drop(Entries::iterator entry, Entries& dropped);

  std::mutex mutex_;
  int64_t room_;
  uint64_t last_id_ = 0;
  Entries entries_;  // The last used first.
  absl::flat_hash_map<std::pair<uint64_t, std::string_view>, Entries::iterator>
      index_;
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_PLAN_CACHE_H_
