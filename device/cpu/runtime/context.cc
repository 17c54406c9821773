#include "strida/device/cpu/runtime/context.h"

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/status.h"
#include "strida/device/cpu/runtime/memory.h"
#include "strida/device/cpu/simd/routines.h"
#include "strida/device/cpu/thread_pool.h"

namespace strida::internal::cpu {
namespace {

// The least that pays for handing work to another thread.
constexpr double kNanosecondsPerThread = 2500;
// A long job is cut finer, so that a delayed thread's share goes to the others.
constexpr double kNanosecondsPerTask = 20'000;
constexpr double kMaxTasksPerThread = 32;

}  // namespace

Context::Context(const Routines& routines, std::shared_ptr<ThreadPool> pool,
                 int64_t cache_bytes, int64_t weight_bytes)
    : routines_(routines),
      pool_(std::move(pool)),
      num_threads_(std::max(1, pool_->num_threads())),
      memory_(cache_bytes),
      weights_(memory_, weight_bytes) {}

int Context::ThreadsFor(double nanoseconds) const {
  return static_cast<int>(std::clamp<double>(
      nanoseconds * (1 / kNanosecondsPerThread), 1, num_threads_));
}

absl::Status Context::Run(const Job& job, Body body) {
  std::atomic<bool> starved = false;
  const auto run = [&](int64_t begin, int64_t end) {
    const Scratch scratch(job.scratch_bytes, memory_);
    if (scratch.data() == nullptr) {
      starved = true;
    } else {
      body(begin, end, scratch.data());
    }
  };
  const int64_t threads = job.items == 1 ? 1 : ThreadsFor(job.nanoseconds);
  if (threads == 1) {
    run(0, job.items);
  } else {
    const auto tasks_per_thread = static_cast<int64_t>(std::clamp<double>(
        job.nanoseconds / kNanosecondsPerTask / static_cast<double>(threads), 1,
        kMaxTasksPerThread));
    const int64_t tasks = std::min(job.items, threads * tasks_per_thread);
    const auto boundary = [&](int64_t task) {
      return job.items / tasks * task + job.items % tasks * task / tasks;
    };
    pool_->ParallelFor(static_cast<int>(tasks), [&](int task) {
      run(boundary(task), boundary(task + 1));
    });
  }
  return starved ? OutOfMemory(job.scratch_bytes) : absl::OkStatus();
}

}  // namespace strida::internal::cpu
