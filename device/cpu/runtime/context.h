#ifndef STRIDA_DEVICE_CPU_RUNTIME_CONTEXT_H_
#define STRIDA_DEVICE_CPU_RUNTIME_CONTEXT_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/runtime/weight_cache.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/device/cpu/thread_pool.h"

namespace strida::internal::cpu {

// Independent items of work.
struct Job {
  int64_t items;
  // A rough time for all of them on one thread. It only decides whether other
  // threads are worth waking, and how finely the items are shared out.
  double nanoseconds;
  int64_t scratch_bytes = 0;
};

// What the kernels of one device share. Thread-safe.
class Context {
 public:
  // Handles the items from `begin` to `end`, with Job::scratch_bytes of its
  // own.
  using Body =
      absl::FunctionRef<void(int64_t begin, int64_t end, std::byte* scratch)>;

  Context(const Routines& routines, std::shared_ptr<ThreadPool> pool,
          int64_t cache_bytes, int64_t weight_bytes);

  const Routines& routines() const { return routines_; }
  Memory& memory() { return memory_; }
  WeightCache& weights() { return weights_; }
  int num_threads() const { return num_threads_; }
  // How many threads a job of that length is shared between.
  int ThreadsFor(double nanoseconds) const;

  // Fails only for want of scratch memory.
  absl::Status Run(const Job& job, Body body);

 private:
  const Routines& routines_;
  const std::shared_ptr<ThreadPool> pool_;
  const int num_threads_;
  Memory memory_;
  WeightCache weights_;
};

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_RUNTIME_CONTEXT_H_
