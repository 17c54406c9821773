#ifndef STRIDA_TOOLS_GPU_KIT_WORKLOAD_H_
#define STRIDA_TOOLS_GPU_KIT_WORKLOAD_H_

// What is measured, and how.

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::gpu_kit {

enum class Size : uint8_t {
  kTiny,   // What a software device gets through.
  kSmall,  // For a GPU with 2 GiB.
  kFull,   // Fills a large card, and needs 6 GiB.
};

template <typename T>
T BySize(Size size, T tiny, T small, T full) {
  return size == Size::kTiny ? tiny : size == Size::kSmall ? small : full;
}

inline constexpr std::string_view kCopy = "copy";
inline constexpr std::string_view kTorch = "PyTorch";
inline constexpr std::string_view kLlamaCpp = "llama.cpp";

// Something else that does a row's work.
struct Peer {
  std::string_view name;  // A literal.
  double aim = 0;  // The multiple of its speed that is asked for, if any.
  std::optional<double> seconds = {};
};

struct Timing {
  double first = 0;  // Of the first run, which plans, compiles and tunes.
  double best = 0;
};

enum class Unit : uint8_t { kBytes, kOperations, kInputs, kTokens };

struct Row {
  bool is_wrong() const { return !(error <= tolerance); }
  void Compare(std::string_view peer, double peer_seconds);

  std::string name;
  std::string size;  // For people.
  // The largest difference from the reference, over its largest result.
  double error = 0;
  double tolerance = 0;
  Timing seconds = {};
  double work = 0;  // Of one run. A multiply-add is two operations.
  Unit unit = Unit::kBytes;
  std::vector<Peer> peers = {};
};

struct Workload {
  std::string name;
  // What torch_times.py is asked for a time of each row; empty if it has none.
  std::string torch_request;
  // Times it on `device`, and checks it against `reference`, a CPU device.
  std::function<absl::StatusOr<std::vector<Row>>(const Device& device,
                                                 const Device& reference)>
      measure;
};

std::string TorchRequest(std::string_view name, DType dtype, Size size,
                         absl::Span<const Shape> shapes);

// Runs once, once more, and then in three rounds whose best mean counts. A
// round queues many runs and then waits, as a program's loop would.
absl::StatusOr<Timing> Time(Size size, absl::FunctionRef<absl::Status()> run,
                            absl::FunctionRef<absl::Status()> wait);

// Row::error of a `result` on any device. NaN if either has one.
absl::StatusOr<double> RelativeError(const Tensor<>& result,
                                     const Expr& expected);

// f32 of mean 0, bit for bit the same on every device.
Expr RandomWeights(const Shape& shape, double deviation, const Device& device,
                   uint64_t seed);

}  // namespace strida::gpu_kit

#endif  // STRIDA_TOOLS_GPU_KIT_WORKLOAD_H_
