#include "strida/tensor/linalg/host/workspace.h"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "strida/tensor/backend/host.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/linalg/host/loops.h"
#include "strida/tensor/linalg/host/matrix.h"

namespace strida::internal::linalg {
namespace {

// Less than this does not pay for moving matrices between cores.
constexpr double kSharedNanoseconds = 10'000;
constexpr int64_t kMaxQueues = 16;

}  // namespace

absl::Status Workspace::Lend(backend::Host& host, bool has_threads,
                             absl::FunctionRef<void(Workspace&)> work) {
  Shared shared = {host, LoopsFor(host.simd_targets()),
                   kArenaBytes + host.product_scratch_bytes()};
  const auto run = [&](int64_t /*begin*/, int64_t /*end*/, std::byte* scratch) {
    Workspace workspace(shared, scratch, has_threads);
    work(workspace);
  };
  if (has_threads) {
    // This leaves the thread's own scratch to its share of each ForEach.
    STRIDA_ASSIGN_OR_RETURN(const auto scratch,
                            host.AllocateScratch(shared.scratch_bytes));
    run(0, 1, scratch->host_data());
  } else {
    STRIDA_RETURN_IF_ERROR(host.Run({1, 0, shared.scratch_bytes}, run));
  }
  if (!shared.starved) return absl::OkStatus();
  return absl::ResourceExhaustedError("out of memory for working storage");
}

// Items are dealt to queues in turn. A thread empties its own, and then others.
void Workspace::ForEach(int64_t begin, int64_t end, double nanoseconds,
                        Body body) {
  const int64_t tasks = std::min<int64_t>(end - begin, threads());
  if (tasks <= 1 || nanoseconds < kSharedNanoseconds) {
    for (int64_t item = begin; item < end; ++item) body(item, *this);
    return;
  }
  struct alignas(64) Queue {
    std::atomic<int64_t> next;
  };
  Queue queues[kMaxQueues];
  const int64_t count = std::min(tasks, kMaxQueues);
  for (int64_t item = begin; item < begin + count; ++item) {
    queues[item % count].next.store(item, std::memory_order_relaxed);
  }
  const absl::Status status = host().Run(
      {tasks, nanoseconds, shared_.scratch_bytes},
      [&](int64_t task, int64_t /*end*/, std::byte* scratch) {
        Workspace own(shared_, scratch, /*has_threads=*/false);
        for (int64_t i = 0; i < count; ++i) {
          std::atomic<int64_t>& next = queues[(task + i) % count].next;
          while (next.load(std::memory_order_relaxed) < end) {
            const int64_t item =
                next.fetch_add(count, std::memory_order_relaxed);
            if (item < end) body(item, own);
          }
        }
      });
  if (!status.ok()) shared_.starved = true;
}

void* Scope::Take(int64_t count, int64_t size) {
  int64_t bytes = 0;
  if (!__builtin_mul_overflow(count, size, &bytes)) {
    if (bytes <= Workspace::kArenaBytes - workspace_.used_) {
      std::byte* data = workspace_.scratch_ + workspace_.used_;
      workspace_.used_ += RoundUp(bytes, 64);
      return data;
    }
    if (auto buffer = workspace_.host().AllocateScratch(bytes); buffer.ok()) {
      return large_.emplace_back(*std::move(buffer))->host_data();
    }
  }
  workspace_.shared_.starved = true;
  return nullptr;
}

}  // namespace strida::internal::linalg
