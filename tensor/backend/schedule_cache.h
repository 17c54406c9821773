#ifndef STRIDA_TENSOR_BACKEND_SCHEDULE_CACHE_H_
#define STRIDA_TENSOR_BACKEND_SCHEDULE_CACHE_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"

namespace strida::internal {

// What was prepared for one device, by the signature of the work, which also
// tells its type. It lives in the device so that prepared kernels die before
// their backend. Thread-safe.
class ScheduleCache {
 public:
  // Null if absent.
  std::shared_ptr<const void> Find(std::string_view signature);
  void Insert(std::string_view signature, std::shared_ptr<const void> schedule);

 private:
  using Generation =
      absl::flat_hash_map<std::string, std::shared_ptr<const void>>;
  // A schedule's size follows its signature's, so this bounds the memory.
  static constexpr size_t kGenerationBytes = size_t{1} << 19;

  void InsertLocked(std::string_view signature,
                    std::shared_ptr<const void> schedule);

  // What is not used during a whole generation is dropped.
  std::mutex mutex_;
  Generation current_;
  Generation previous_;
  size_t current_bytes_ = 0;
};

}  // namespace strida::internal

#endif  // STRIDA_TENSOR_BACKEND_SCHEDULE_CACHE_H_
