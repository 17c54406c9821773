#include "strida/device/vulkan/runtime/launcher.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/encoder.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {

Loan::~Loan() {
  for (; !blocks_.empty(); blocks_.pop_back())
    launcher_.pool().Release(std::move(blocks_.back()));
}

absl::StatusOr<Block*> Loan::Add(MemoryKind kind, int64_t size) {
  STRIDA_ASSIGN_OR_RETURN(auto block, launcher_.Acquire(kind, size));
  return blocks_.emplace_back(std::move(block)).get();
}

Launcher::~Launcher() {
  if (zeros_) pool_.Release(std::move(zeros_));
}

absl::StatusOr<std::unique_ptr<Block>> Launcher::Acquire(MemoryKind kind,
                                                         int64_t size) {
  if (stream_.is_lost()) return stream_.Wait();
  auto block = pool_.Acquire(kind, size);
  if (block.ok() || size > stream_.context().max_allocation) return block;
  STRIDA_RETURN_IF_ERROR(ReleaseCachedMemory());
  return pool_.Acquire(kind, size);
}

absl::Status Launcher::ReleaseCachedMemory() {
  STRIDA_RETURN_IF_ERROR(stream_.Wait());
  pool_.Empty(stream_.completed());
  return absl::OkStatus();
}

absl::StatusOr<Block*> Launcher::Zeros() {
  constexpr int64_t kBytes = Source::kZeroedWords * sizeof(uint32_t);
  const std::lock_guard lock(zeros_mutex_);
  if (zeros_) return zeros_.get();
  STRIDA_ASSIGN_OR_RETURN(auto block, Acquire(MemoryKind::kTensor, kBytes));
  if (absl::Status status =
          stream_.Upload(std::vector<std::byte>(kBytes), *block, 0);
      !status.ok()) {
    pool_.Release(std::move(block));
    return status;
  }
  zeros_ = std::move(block);
  return zeros_.get();
}

absl::StatusOr<std::shared_ptr<Outcome>> Launcher::Run(
    const Runnable& runnable, absl::Span<const backend::Binding> operands,
    absl::Span<const uint64_t> scalars) {
  Loan scratch(*this);
  for (const int64_t bytes : runnable.recipe.scratch_bytes) {
    STRIDA_RETURN_IF_ERROR(scratch.Add(MemoryKind::kTensor, bytes).status());
  }
  std::shared_ptr<Outcome> outcome;
  for (size_t i = 0; i < runnable.pipelines.size(); ++i) {
    const Pass& pass = runnable.recipe.passes[i];
    Block* zeros = nullptr;
    for (const Pass::Reference& reference : pass.references) {
      if (reference.source.kind != Source::Kind::kZeroed) continue;
      STRIDA_ASSIGN_OR_RETURN(zeros, Zeros());
    }
    absl::InlinedVector<Touch, 16> touches;
    Words words = FillWords(
        pass, scalars, [&](const Pass::Reference& reference) -> uint64_t {
          using enum Source::Kind;
          const auto [kind, number] = reference.source;
          if (kind == kPosition)
            return operands[number].offset + reference.begin;
          Block& block = kind == kOperand   ? BlockOf(operands[number])
                         : kind == kScratch ? scratch[number]
                                            : *zeros;
          const int64_t offset = kind == kOperand ? operands[number].offset : 0;
          touches.push_back({&block, offset + reference.begin,
                             offset + reference.end,
                             reference.access == Access::kWrite});
          return block.address + offset + reference.begin;
        });
    if (pass.report_word >= 0 && !outcome)
      outcome = std::make_shared<Outcome>();
    STRIDA_RETURN_IF_ERROR(stream_.Dispatch(
        pass, *runnable.pipelines[i], absl::MakeSpan(words), touches, outcome));
  }
  return outcome;
}

absl::Status Launcher::Read(Block& from, int64_t offset,
                            absl::Span<std::byte> data) {
  if (from.mapped == nullptr || !from.is_host_cached || from.is_exported) {
    return ReadByStaging(from, offset, data);
  }
  STRIDA_RETURN_IF_ERROR(stream_.Wait());
  std::memcpy(data.data(), from.mapped + offset, data.size());
  return absl::OkStatus();
}

// The device fills one block while the host empties the other.
absl::Status Launcher::ReadByStaging(Block& from, int64_t offset,
                                     absl::Span<std::byte> data) {
  const auto size = static_cast<int64_t>(data.size());
  const int64_t chunk = std::min<int64_t>(size, 4 << 20);
  const int64_t chunks = (size + chunk - 1) / chunk;
  Loan ring(*this);
  const auto part = [&](int64_t i) { return data.subspan(i * chunk, chunk); };
  for (int64_t i = 0; i <= chunks; ++i) {
    if (i < chunks) {
      if (i < 2)
        STRIDA_RETURN_IF_ERROR(ring.Add(MemoryKind::kReadback, chunk).status());
      STRIDA_RETURN_IF_ERROR(
          stream_.Copy(from, offset + i * chunk, part(i).size(), ring[i % 2]));
    }
    if (i > 0) {
      const Block& block = ring[(i - 1) % 2];
      STRIDA_RETURN_IF_ERROR(stream_.Wait(block.last_use));
      std::memcpy(part(i - 1).data(), block.mapped, part(i - 1).size());
    }
  }
  return absl::OkStatus();
}

}  // namespace strida::vulkan::internal
