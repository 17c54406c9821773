#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_STREAM_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_STREAM_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/device/vulkan/runtime/timestamps.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// Whether one launch met an index out of range.
struct IndexCheck {
  uint64_t ticket = 0;
  absl::Status status;  // May be read once the ticket is completed.
};

// Records commands into batches and submits those, in order, to one queue.
//
// Batches are numbered by tickets, the values of a timeline semaphore. They
// form a ring, which bounds the work in flight, and each has a part of the
// upload ring. Once a submission or a wait has failed, every call fails.
// Thread-safe.
class Stream {
 public:
  Stream(const Context& context, MemoryPool& pool);
  Stream(const Stream&) = delete;
  Stream& operator=(const Stream&) = delete;
  ~Stream();

  absl::Status Initialize();
  const Context& context() const { return context_; }
  // That of every pipeline: push constants and nothing else.
  VkPipelineLayout layout() const { return layout_; }

  // Queues a pass with its `words` filled in but for the report's address, in
  // as many dispatches as the device's limits and the watchdog call for. A pass
  // that reports indices needs a `check`.
  absl::Status Dispatch(const Pass& pass, VkPipeline pipeline,
                        absl::Span<uint32_t> words,
                        absl::Span<const Touch> touches,
                        const std::shared_ptr<IndexCheck>& check);
  // Writes to the block at once if it can, and otherwise queues that.
  absl::Status Upload(absl::Span<const std::byte> data, Block& to,
                      int64_t offset);
  // Queues a copy to the start of `to`.
  absl::Status Copy(Block& from, int64_t offset, int64_t size, Block& to);

  absl::Status Flush();
  // Waits for a ticket, by default for all the queued work.
  absl::Status Wait(uint64_t ticket = UINT64_MAX);

  uint64_t completed() const { return completed_; }
  bool is_lost() const { return is_lost_; }
  void AddCounters(Counters& counters) const;

  absl::Status StartProfile();
  std::vector<KernelTime> StopProfile();

 private:
  static constexpr int kBatches = 8;
  static constexpr int kFewestCommands = 8, kMostCommands = 128;
  static constexpr int64_t kArenaBytes = 2 << 20;

  struct Batch {
    VkCommandPool pool = VK_NULL_HANDLE;
    VkCommandBuffer commands = VK_NULL_HANDLE;
    // With the place in the ring of each one's report.
    std::vector<std::pair<std::shared_ptr<IndexCheck>, int64_t>> checks;
  };
  // What is known of the batch that is being recorded.
  struct Recording {
    int commands = 0;
    double work = 0;
    int64_t arena_used = 0;
    VkPipeline pipeline = VK_NULL_HANDLE;
  };

  // The rest need `mutex_`.
  int slot() const { return static_cast<int>((submitted_ + 1) % kBatches); }
  VkCommandBuffer commands() const { return batches_[slot()].commands; }
  // Makes sure that a batch is open and has room for one command, and orders
  // the command after those that it conflicts with. One that `continues` the
  // last is a further part of the same pass.
  absl::Status Reserve(double work, int64_t arena_bytes,
                       absl::Span<const Touch> touches, bool continues = false);
  absl::Status Open();
  // Copies into the upload ring, and returns where.
  int64_t Stage(const void* data, int64_t size);
  void Barrier(VkPipelineStageFlags before, VkPipelineStageFlags after);
  absl::Status Submit();
  // Takes note that every batch up to `ticket` is done.
  void Retire(uint64_t ticket);
  void Poll();
  absl::Status Fatal(VkResult result, std::string_view action);

  VkResult Await(uint64_t ticket) const;

  const Context& context_;
  MemoryPool& pool_;
  VkPipelineLayout layout_ = VK_NULL_HANDLE;
  VkSemaphore timeline_ = VK_NULL_HANDLE;
  std::unique_ptr<Block> ring_;
  Batch batches_[kBatches];

  mutable std::mutex mutex_;
  std::optional<Recording> recording_;
  Hazards hazards_;
  uint64_t submitted_ = 0;
  std::atomic<uint64_t> completed_ = 0;
  // Starts small, so that an idle device gets work early, and doubles.
  int batch_commands_ = kFewestCommands;
  std::string_view last_kernel_ = "none";
  absl::Status failure_;
  std::atomic<bool> is_lost_ = false;
  Timestamps timestamps_;
  bool is_profiling_ = false;
  Counters counters_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_STREAM_H_
