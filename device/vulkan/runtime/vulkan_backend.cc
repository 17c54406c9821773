#include "strida/device/vulkan/runtime/vulkan_backend.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "absl/container/inlined_vector.h"
#include "absl/debugging/leak_check.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/counters.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/options.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/context.h"
#include "strida/device/vulkan/runtime/error_tracker.h"
#include "strida/device/vulkan/runtime/exit.h"
#include "strida/device/vulkan/runtime/hazards.h"
#include "strida/device/vulkan/runtime/pipelines.h"
#include "strida/device/vulkan/runtime/self_test.h"
#include "strida/device/vulkan/runtime/stream.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/buffer.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Binding;

Block& BlockOf(const Binding& binding) {
  return VulkanBuffer::Of(*binding.buffer).block();
}

// Whether every quad that the recipe moves is aligned and within its block.
bool Fits(const Recipe& recipe, absl::Span<const Binding> operands) {
  for (const Pass& pass : recipe.passes) {
    for (const Pass::Reference& reference : pass.references) {
      if (reference.quad_bytes == 0 ||
          reference.source.kind != Source::Kind::kOperand) {
        continue;
      }
      const Binding& binding = operands[reference.source.number];
      if (((binding.offset + reference.begin) & (reference.quad_bytes - 1)) !=
              0 ||
          binding.offset + reference.end > BlockOf(binding).size) {
        return false;
      }
    }
  }
  return true;
}

}  // namespace

// A recipe with a pipeline for each pass.
struct VulkanBackend::Runnable {
  Recipe recipe;
  std::vector<Pipelines::Handle> pipelines;
};

struct VulkanBackend::Prepared final : backend::PreparedKernel {
  Prepared(backend::Kernel kernel, Runnable tuned)
      : kernel(std::move(kernel)), tuned(std::move(tuned)) {}

  const backend::Kernel kernel;
  const Runnable tuned;
  // For operands that do not fit `tuned`, built when such first come.
  mutable std::mutex mutex;
  mutable std::optional<Runnable> unaligned;
};

VulkanBackend::VulkanBackend(std::unique_ptr<Context> context,
                             const Options& options)
    : info_{context->is_borrowed ? "vulkan:external"
                                 : absl::StrCat("vulkan:", options.index),
            context->hardware.Description()},
      capabilities_(context->capabilities) {
  parts_ = std::make_unique<Parts>(std::move(context), options);
}

VulkanBackend::~VulkanBackend() {
  RemoveOpenBackend(this);
  if (IsExiting() || context().is_inherited()) {
    absl::IgnoreLeak(parts_.release());
  }
}

absl::StatusOr<Device> VulkanBackend::Open(
    absl::StatusOr<std::unique_ptr<Context>> context, const Options& options) {
  if (!context.ok()) return context.status();
  std::unique_ptr<VulkanBackend> backend(
      new VulkanBackend(*std::move(context), options));
  STRIDA_RETURN_IF_ERROR(backend->parts_->pool.Initialize());
  STRIDA_RETURN_IF_ERROR(backend->stream().Initialize());
  // This also has the driver set up its compiler, and so register its exit
  // handlers, before ours is.
  STRIDA_RETURN_IF_ERROR(DropFaultyPaths(*backend, backend->capabilities_));
  AddOpenBackend(backend.get());
  return Device(std::move(backend));
}

absl::StatusOr<VulkanBackend*> VulkanBackend::Of(const Device& device) {
  if (!IsOpenBackend(device.backend())) {
    return strida::internal::Invalid(device, " is not a Vulkan device");
  }
  auto* backend = static_cast<VulkanBackend*>(device.backend());
  STRIDA_RETURN_IF_ERROR(backend->CheckNotInherited());
  return backend;
}

absl::Status VulkanBackend::CheckNotInherited() const {
  if (!context().is_inherited()) return absl::OkStatus();
  return absl::UnavailableError(
      absl::StrCat(info_.name,
                   " was opened before this process was forked; its tensors "
                   "stay with the parent, so open the device again"));
}

absl::Span<const backend::Feature> VulkanBackend::features() const {
  using enum backend::Feature;
  static constexpr backend::Feature kFeatures[] = {
      kSoftmax,           kNormalize,          kConvolution,   kAttention,
      kAttentionKeyRange, kAttentionMaskRules, kMixedMatMul,   kByteMatMul,
      kQuantizedMatMul,   kByteConvolution,    kMixedAttention};
  return kFeatures;
}

bool VulkanBackend::Supports(const backend::Kernel& kernel) const {
  return internal::Supports(kernel, capabilities_);
}

Counters VulkanBackend::counters() const {
  Counters counters = {.bytes_uploaded = bytes_uploaded_,
                       .bytes_downloaded = bytes_downloaded_};
  parts_->pool.AddCounters(counters);
  parts_->pipelines.AddCounters(counters);
  parts_->stream.AddCounters(counters);
  return counters;
}

absl::Status VulkanBackend::Flush() {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  return stream().Flush();
}

absl::Status VulkanBackend::Wait() {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_RETURN_IF_ERROR(stream().Wait());
  return errors().TakeUnheard();
}

absl::Status VulkanBackend::ReleaseCachedMemory() {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_RETURN_IF_ERROR(stream().Wait());
  parts_->pool.Empty(stream().completed());
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<Block>> VulkanBackend::Acquire(MemoryKind kind,
                                                              int64_t size) {
  if (stream().is_lost()) return stream().Wait();
  auto block = parts_->pool.Acquire(kind, size);
  if (block.ok() || size > context().max_allocation) return block;
  STRIDA_RETURN_IF_ERROR(ReleaseCachedMemory());
  return parts_->pool.Acquire(kind, size);
}

absl::StatusOr<std::shared_ptr<backend::Buffer>> VulkanBackend::Allocate(
    int64_t size) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_ASSIGN_OR_RETURN(auto block, Acquire(MemoryKind::kTensor, size));
  return std::make_shared<PooledBuffer>(parts_->pool, size, std::move(block));
}

absl::Status VulkanBackend::Write(Binding to,
                                  absl::Span<const std::byte> data) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  if (data.empty()) return absl::OkStatus();
  const auto size = static_cast<int64_t>(data.size());
  bytes_uploaded_ += size;
  STRIDA_RETURN_IF_ERROR(stream().Upload(data, BlockOf(to), to.offset));
  if (!ErrorTracker::Concerns({to})) return absl::OkStatus();
  return errors().Record(
      {to}, {{.use = Footprint::Use::kOverwrite, .run_bytes = size}}, nullptr);
}

absl::Status VulkanBackend::Read(Binding from, absl::Span<std::byte> data) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  Block& block = BlockOf(from);
  if (data.empty()) {
    STRIDA_RETURN_IF_ERROR(stream().Wait(block.last_use));
    return errors().Verify(*from.buffer, 0, from.buffer->size());
  }
  const auto size = static_cast<int64_t>(data.size());
  bytes_downloaded_ += size;
  if (block.mapped == nullptr || !block.is_host_cached || block.is_exported) {
    STRIDA_RETURN_IF_ERROR(ReadByStaging(block, from.offset, data));
  } else {
    STRIDA_RETURN_IF_ERROR(stream().Wait());
    std::memcpy(data.data(), block.mapped + from.offset, data.size());
  }
  return errors().Verify(*from.buffer, from.offset, size);
}

// The device fills one block while the host empties the other.
absl::Status VulkanBackend::ReadByStaging(Block& from, int64_t offset,
                                          absl::Span<std::byte> data) {
  const auto size = static_cast<int64_t>(data.size());
  const int64_t chunk = std::min<int64_t>(size, 4 << 20);
  const int64_t chunks = (size + chunk - 1) / chunk;
  std::unique_ptr<Block> ring[2];
  const absl::Cleanup release = [&] {
    for (auto& block : ring) {
      if (block) parts_->pool.Release(std::move(block));
    }
  };
  const auto part = [&](int64_t i) { return data.subspan(i * chunk, chunk); };
  for (int64_t i = 0; i <= chunks; ++i) {
    if (i < chunks) {
      std::unique_ptr<Block>& block = ring[i % 2];
      if (!block) {
        STRIDA_ASSIGN_OR_RETURN(block, Acquire(MemoryKind::kReadback, chunk));
      }
      STRIDA_RETURN_IF_ERROR(
          stream().Copy(from, offset + i * chunk, part(i).size(), *block));
    }
    if (i > 0) {
      const Block& block = *ring[(i - 1) % 2];
      STRIDA_RETURN_IF_ERROR(stream().Wait(block.last_use));
      std::memcpy(part(i - 1).data(), block.mapped, part(i - 1).size());
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<VulkanBackend::Runnable> VulkanBackend::Build(
    const backend::Kernel& kernel, const Capabilities& capabilities) {
  const auto build = [&](const Capabilities& with) -> absl::StatusOr<Runnable> {
    Runnable runnable;
    STRIDA_ASSIGN_OR_RETURN(runnable.recipe, MakeRecipe(kernel, with));
    for (Pass& pass : runnable.recipe.passes) {
      STRIDA_ASSIGN_OR_RETURN(runnable.pipelines.emplace_back(),
                              parts_->pipelines.Get(pass, stream()));
      std::string().swap(pass.source);
    }
    return runnable;
  };
  // A driver's compiler that fails on a tuned shader may manage a plain one.
  absl::StatusOr<Runnable> runnable = build(capabilities);
  if (runnable.ok() || absl::IsUnimplemented(runnable.status()))
    return runnable;
  return build(capabilities.Plain());
}

absl::StatusOr<std::unique_ptr<backend::PreparedKernel>> VulkanBackend::Prepare(
    const backend::Kernel& kernel) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  STRIDA_ASSIGN_OR_RETURN(Runnable tuned, Build(kernel, capabilities_));
  return std::make_unique<Prepared>(kernel, std::move(tuned));
}

absl::Status VulkanBackend::Launch(const backend::PreparedKernel& kernel,
                                   absl::Span<const Binding> operands,
                                   absl::Span<const uint64_t> scalars) {
  STRIDA_RETURN_IF_ERROR(CheckNotInherited());
  const auto& prepared = static_cast<const Prepared&>(kernel);
  if (Fits(prepared.tuned.recipe, operands)) {
    return Run(prepared.tuned, operands, scalars);
  }
  std::unique_lock lock(prepared.mutex);
  if (!prepared.unaligned) {
    Capabilities capabilities = capabilities_;
    capabilities.quads = false;
    STRIDA_ASSIGN_OR_RETURN(prepared.unaligned,
                            Build(prepared.kernel, capabilities));
  }
  lock.unlock();
  return Run(*prepared.unaligned, operands, scalars);
}

absl::Status VulkanBackend::Run(const Runnable& runnable,
                                absl::Span<const Binding> operands,
                                absl::Span<const uint64_t> scalars) {
  absl::InlinedVector<std::unique_ptr<Block>, 4> scratch;
  const absl::Cleanup release = [&] {
    for (auto& block : scratch) parts_->pool.Release(std::move(block));
  };
  for (const int64_t bytes : runnable.recipe.scratch_bytes) {
    STRIDA_ASSIGN_OR_RETURN(auto block, Acquire(MemoryKind::kTensor, bytes));
    scratch.push_back(std::move(block));
  }
  std::shared_ptr<IndexCheck> check;
  for (size_t i = 0; i < runnable.pipelines.size(); ++i) {
    const Pass& pass = runnable.recipe.passes[i];
    absl::InlinedVector<uint32_t, 64> words(pass.words.begin(),
                                            pass.words.end());
    absl::InlinedVector<Touch, 16> touches;
    for (const Pass::Reference& reference : pass.references) {
      const auto [kind, number] = reference.source;
      const bool is_scratch = kind == Source::Kind::kScratch;
      const int64_t offset = is_scratch ? 0 : operands[number].offset;
      uint64_t base = offset + reference.begin;
      if (kind != Source::Kind::kPosition) {
        Block& block =
            is_scratch ? *scratch[number] : BlockOf(operands[number]);
        touches.push_back({&block, offset + reference.begin,
                           offset + reference.end,
                           reference.access == Access::kWrite});
        base += block.address;
      }
      std::memcpy(&words[reference.word], &base, sizeof base);
    }
    for (const auto [number, word, is_wide] : pass.scalars) {
      words[word] = static_cast<uint32_t>(scalars[number]);
      if (is_wide) words[word + 1] = scalars[number] >> 32;
    }
    if (pass.report_word >= 0 && !check) check = std::make_shared<IndexCheck>();
    STRIDA_RETURN_IF_ERROR(stream().Dispatch(
        pass, *runnable.pipelines[i], absl::MakeSpan(words), touches, check));
  }
  if (!check && !ErrorTracker::Concerns(operands)) return absl::OkStatus();
  return errors().Record(operands, runnable.recipe.footprints,
                         std::move(check));
}

}  // namespace strida::vulkan::internal
