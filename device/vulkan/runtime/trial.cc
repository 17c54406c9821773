#include "strida/device/vulkan/runtime/trial.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <iterator>
#include <memory>
#include <optional>
#include <random>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/time/clock.h"
#include "absl/time/time.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/footprint.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/device/vulkan/runtime/allocator.h"
#include "strida/device/vulkan/runtime/launcher.h"
#include "strida/device/vulkan/runtime/vulkan_buffer.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

constexpr int64_t kMostResultBytes = 4 << 20;

// Where the operand's binding is in its buffer, which keeps it aligned.
int64_t Lead(const Footprint& footprint) {
  return (15 - footprint.begin) / 16 * 16;
}

int64_t BufferSize(const Footprint& footprint) {
  if (footprint.run_bytes == 0) return 0;
  int64_t end = Lead(footprint) + footprint.begin + footprint.run_bytes;
  for (size_t i = 0; i < footprint.counts.size(); ++i)
    end += (footprint.counts[i] - 1) * footprint.steps[i];
  return (end + 15) / 16 * 16;
}

// Attention's counts of keys, which are bound right before its output.
std::optional<int64_t> FixedValue(const backend::Kernel& kernel,
                                  size_t from_end) {
  const auto* attention = std::get_if<backend::AttentionKernel>(&kernel);
  if (attention == nullptr) return std::nullopt;
  if (attention->causal_offset && from_end == 1)
    return attention->keys - attention->queries;
  if (attention->key_length && from_end == (attention->causal_offset ? 2 : 1))
    return attention->keys;
  return std::nullopt;
}

// Floats from -1 to 1 that use all their digits, so that the order of a sum
// shows, and integers of any bits.
uint64_t RandomBits(DType dtype, std::mt19937_64& random) {
  const uint64_t bits = random();
  if (dtype == DType::kBool) return bits & 1;
  if (!IsFloat(dtype)) return bits;
  return Scalar(
             std::ldexp(static_cast<double>(static_cast<int64_t>(bits)), -63))
      .BitsAs(dtype);
}

}  // namespace

class Trial::Operand final : public VulkanBuffer {
 public:
  Operand(Launcher& launcher, int64_t size, std::unique_ptr<Block> block)
      : VulkanBuffer(size, std::move(block)), launcher_(launcher) {}
  ~Operand() override {
    launcher_.pool().Discard(std::move(block_), launcher_.stream().completed());
  }

 private:
  Launcher& launcher_;
};

int64_t Trial::BytesFor(const backend::Kernel& kernel) {
  int64_t bytes = 0;
  for (const Footprint& footprint : FootprintsOf(kernel))
    bytes += BufferSize(footprint);
  return bytes;
}

Trial::Trial(const backend::Kernel& kernel, Launcher& launcher)
    : kernel_(kernel), launcher_(launcher), footprints_(FootprintsOf(kernel)) {}

Trial::~Trial() = default;

absl::Status Trial::MakeOperands() {
  for (size_t i = operands_.size(); i < footprints_.size(); ++i) {
    const int64_t size = BufferSize(footprints_[i]);
    STRIDA_ASSIGN_OR_RETURN(auto block,
                            launcher_.Acquire(MemoryKind::kTensor, size));
    operands_.push_back(
        std::make_unique<Operand>(launcher_, size, std::move(block)));
    bindings_.push_back({operands_.back().get(), Lead(footprints_[i])});
    STRIDA_RETURN_IF_ERROR(Fill(i));
  }
  return absl::OkStatus();
}

// With a pattern that repeats, but not in step with any likely row.
absl::Status Trial::Fill(size_t operand) {
  constexpr int64_t kPeriod = 16 * 4099;
  const DType dtype = footprints_[operand].dtype;
  const int64_t size = operands_[operand]->size();
  const std::optional<int64_t> fixed =
      FixedValue(kernel_, footprints_.size() - 1 - operand);
  std::mt19937_64 random(operand);
  std::vector<std::byte> pattern(std::min(size, kPeriod));
  for (size_t at = 0; at < pattern.size(); at += SizeOf(dtype)) {
    const uint64_t bits = fixed ? *fixed : RandomBits(dtype, random);
    std::memcpy(&pattern[at], &bits, SizeOf(dtype));
  }
  for (int64_t at = 0; at < size; at += kPeriod) {
    STRIDA_RETURN_IF_ERROR(launcher_.stream().Upload(
        absl::MakeConstSpan(pattern).subspan(0, size - at),
        operands_[operand]->block(), at));
  }
  return absl::OkStatus();
}

absl::Status Trial::Run(const Runnable& runnable) {
  // Near 1 as an f32 or an f64, and 1 as an f16.
  static constexpr uint64_t kScalar = 0x3ff000003f803c00;
  std::vector<uint64_t> scalars;
  for (const Pass& pass : runnable.recipe.passes) {
    for (const Pass::Scalar& scalar : pass.scalars) {
      scalars.resize(std::max<size_t>(scalars.size(), scalar.number + 1),
                     kScalar);
    }
  }
  return launcher_.Run(runnable, bindings_, scalars).status();
}

absl::StatusOr<std::vector<std::byte>> Trial::ResultOf(
    const Runnable& runnable) {
  STRIDA_RETURN_IF_ERROR(MakeOperands());
  // Or what the last one wrote would pass for what this one leaves out.
  STRIDA_RETURN_IF_ERROR(Fill(operands_.size() - 1));
  STRIDA_RETURN_IF_ERROR(Run(runnable));
  const Operand& output = *operands_.back();
  // The end has the tiles that stick out.
  std::vector<std::byte> result(std::min(output.size(), kMostResultBytes));
  STRIDA_RETURN_IF_ERROR(launcher_.Read(output.block(),
                                        output.size() - std::ssize(result),
                                        absl::MakeSpan(result)));
  return result;
}

absl::StatusOr<absl::Duration> Trial::Time(const Runnable& runnable, int runs) {
  STRIDA_RETURN_IF_ERROR(launcher_.stream().Wait());
  const absl::Time start = absl::Now();
  for (int i = 0; i < runs; ++i) STRIDA_RETURN_IF_ERROR(Run(runnable));
  STRIDA_RETURN_IF_ERROR(launcher_.stream().Wait());
  return absl::Now() - start;
}

absl::StatusOr<std::vector<absl::Duration>> Trial::Race(
    absl::Span<const Runnable* const> runnables) {
  // Long enough that submitting and waking up count for little.
  constexpr absl::Duration kLap = absl::Milliseconds(1);
  constexpr int kMostRuns = 64;
  STRIDA_RETURN_IF_ERROR(MakeOperands());
  int runs = 1;
  STRIDA_ASSIGN_OR_RETURN(absl::Duration lap, Time(*runnables[0], runs));
  while (lap < kLap && runs < kMostRuns) {
    runs *= 4;
    STRIDA_ASSIGN_OR_RETURN(lap, Time(*runnables[0], runs));
  }
  std::vector<absl::Duration> best(runnables.size(), absl::InfiniteDuration());
  for (int rounds = lap < 10 * kLap ? 5 : 2; rounds > 0; --rounds) {
    for (size_t i = 0; i < runnables.size(); ++i) {
      STRIDA_ASSIGN_OR_RETURN(lap, Time(*runnables[i], runs));
      best[i] = std::min(best[i], lap / runs);
    }
  }
  return best;
}

}  // namespace strida::vulkan::internal
