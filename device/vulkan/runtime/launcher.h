#ifndef STRIDA_DEVICE_VULKAN_RUNTIME_LAUNCHER_H_
#define STRIDA_DEVICE_VULKAN_RUNTIME_LAUNCHER_H_

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/memory_pool.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/tensor/backend/buffer.h"

namespace strida::vulkan::internal {

// A recipe with a pipeline for each pass.
struct Runnable {
  Recipe recipe;
  std::vector<Pipelines::Handle> pipelines;
};

// Runs recipes and reads their results, with the memory that this takes.
// Thread-safe.
class Launcher {
 public:
  Launcher(MemoryPool& pool, Stream& stream) : pool_(pool), stream_(stream) {}
  Launcher(const Launcher&) = delete;
  Launcher& operator=(const Launcher&) = delete;
  ~Launcher();

  MemoryPool& pool() const { return pool_; }
  Stream& stream() const { return stream_; }

  // If memory has run out, frees what is cached and tries once more.
  absl::StatusOr<std::unique_ptr<Block>> Acquire(MemoryKind kind, int64_t size);
  absl::Status ReleaseCachedMemory();
  // The block of Source::Kind::kZeroed, which is made on first use.
  absl::StatusOr<Block*> Zeros();

  // Queues the passes. The outcome is null unless they report.
  absl::StatusOr<std::shared_ptr<Outcome>> Run(
      const Runnable& runnable, absl::Span<const backend::Binding> operands,
      absl::Span<const uint64_t> scalars);
  absl::Status Read(Block& from, int64_t offset, absl::Span<std::byte> data);

 private:
  absl::Status ReadByStaging(Block& from, int64_t offset,
                             absl::Span<std::byte> data);

  MemoryPool& pool_;
  Stream& stream_;
  std::mutex zeros_mutex_;
  std::unique_ptr<Block> zeros_;
};

// Blocks that go back to the pool when this ends, last first, so that the same
// requests get the same ones next time.
class Loan {
 public:
  explicit Loan(Launcher& launcher) : launcher_(launcher) {}
  Loan(const Loan&) = delete;
  Loan& operator=(const Loan&) = delete;
  ~Loan();

  absl::StatusOr<Block*> Add(MemoryKind kind, int64_t size);
  Block& operator[](size_t number) const { return *blocks_[number]; }

 private:
  Launcher& launcher_;
  absl::InlinedVector<std::unique_ptr<Block>, 32> blocks_;
};

}  // namespace strida::vulkan::internal

#endif  // STRIDA_DEVICE_VULKAN_RUNTIME_LAUNCHER_H_
