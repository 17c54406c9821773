#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_STREAM_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_STREAM_H_

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <iterator>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/functional/any_invocable.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/encoder.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/device/vulkan/runtime/timestamps.h"
#include "vulkan/vulkan_core.h"

namespace strida::vulkan::internal {

// What the shaders of a launch, or of a replay, have reported.
struct Outcome {
  uint64_t ticket = 0;
  // By step, which for a launch is 0. May be read once the ticket is completed.
  std::map<int32_t, absl::Status> failures;
};

// Commands that are recorded once and submitted many times.
struct Recording {
  // What the watchdog allows in one submission. A barrier comes first and last.
  struct Segment {
    VkCommandBuffer commands;
    double work = 0;
    int64_t dispatches = 0, barriers = 0;
    std::string_view last_kernel = {};
  };
  struct Reporter {
    int32_t step;
    Pass::Explain explain;
  };

  Recording(const Context& context, MemoryPool& memory)
      : commands(context), memory(memory) {}
  ~Recording() {
    if (table) memory.Release(std::move(table));
  }

  // The table starts with these: a report that says whether any of the others
  // is set, and then each reporter's.
  int64_t report_bytes() const {
    return reporters.empty()
               ? 0
               : (1 + std::ssize(reporters)) * int64_t{sizeof(Report)};
  }

  CommandPool commands;
  MemoryPool& memory;
  std::unique_ptr<Block> table;  // Reports, addresses and spilled parameters.
  std::vector<Segment> segments;
  std::vector<Reporter> reporters;
};

// Records commands into batches and submits those, in order, to one queue.
//
// Batches are numbered by tickets, the values of a timeline semaphore. They
// form a ring, which bounds the work in flight, and each has a part of the
// upload ring. Once a submission or a wait has failed, every call fails.
// Thread-safe.
class Stream {
 public:
  static constexpr int64_t kArenaBytes = 2
                                         << 20;  // A batch's part of the ring.

  // While one exists, this thread's work is the backend's own business, and is
  // left out of the counters and the profile.
  class Unobserved {
   public:
    Unobserved();
    Unobserved(const Unobserved&) = delete;
    Unobserved& operator=(const Unobserved&) = delete;
    ~Unobserved();
  };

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
  // that reports needs an `outcome`.
  absl::Status Dispatch(const Pass& pass, VkPipeline pipeline,
                        absl::Span<uint32_t> words,
                        absl::Span<const Touch> touches,
                        const std::shared_ptr<Outcome>& outcome);
  // Queues a recording that touches `blocks`. One that reports needs an
  // `outcome`.
  absl::Status Replay(const std::shared_ptr<const Recording>& recording,
                      absl::Span<Block* const> blocks,
                      const std::shared_ptr<Outcome>& outcome);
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
  bool is_profiling() const { return is_profiling_; }
  void AddCounters(Counters& counters) const;

  absl::Status StartProfile();
  std::vector<KernelTime> StopProfile();

 private:
  static constexpr int kBatches = 8;
  static constexpr int kFewestCommands = 8, kMostCommands = 128;

  struct Batch {
    explicit Batch(const Context& context) : pool(context) {}

    CommandPool pool;
    std::vector<VkCommandBuffer> ended;  // Its own, and recordings' among them.
    // Called when it is done, and what they hold is kept until then.
    std::vector<absl::AnyInvocable<void()>> sequels;
  };
  // What is known of the batch that is being recorded.
  struct Filling {
    Encoder encoder;
    int commands = 0;
    double work = 0;
    int64_t arena_used = 0;
  };

  // The rest need `mutex_`.
  int slot() const { return static_cast<int>((submitted_ + 1) % kBatches); }
  Counters& counters();
  // Makes sure that a batch is open and has room for one command, and orders
  // the command after those that it conflicts with. One that `continues` the
  // last is a further part of the same pass.
  absl::Status Reserve(double work, int64_t arena_bytes,
                       absl::Span<const Touch> touches, bool continues = false);
  absl::Status Open();
  absl::StatusOr<Encoder> BeginCommands();
  absl::Status EndCommands();
  // Long work starts at once, rather than when more of it comes.
  absl::Status SubmitIfLong();
  // Takes a part of the upload ring, and returns where it is.
  int64_t Claim(int64_t size);
  int64_t Stage(const void* data, int64_t size);
  Report ReportAt(int64_t place) const;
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
  std::deque<Batch> batches_;

  mutable std::mutex mutex_;
  std::optional<Filling> filling_;
  Hazards hazards_;
  uint64_t submitted_ = 0;
  std::atomic<uint64_t> completed_ = 0;
  // Starts small, so that an idle device gets work early, and doubles.
  int batch_commands_ = kFewestCommands;
  std::string_view last_kernel_ = "none";
  absl::Status failure_;
  std::atomic<bool> is_lost_ = false;
  Timestamps timestamps_;
  std::atomic<bool> is_profiling_ = false;
  Counters counters_, unobserved_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_STREAM_H_
