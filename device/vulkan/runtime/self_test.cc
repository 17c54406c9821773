#include "strida/device/vulkan/runtime/self_test.h"

#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/tensor/backend/backend.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/status_macros.h"

namespace strida::vulkan::internal {
namespace {

using backend::Op;
using enum DType;

// The low bits of an f32 that f16 lacks. It also serves where any constant
// would.
constexpr uint32_t kDropped = 13;

// The special values, and ties and their neighbours from below f16's range to
// above it, with zeros up to `count`.
std::vector<float> Samples(int64_t count) {
  std::vector<float> samples = {-0.0F, NAN, INFINITY, -INFINITY, 3e38F};
  for (int exponent = -26; exponent <= 16; ++exponent) {
    for (const float fraction : {0.0F, 0x1p-11F, 0x3p-11F, 0x1.001p-11F, 0.5F,
                                 1 - 0x1.001p-11F, 1 - 0x1p-11F}) {
      const float magnitude = std::ldexp(1 + fraction, exponent);
      samples.push_back(samples.size() % 2 == 0 ? magnitude : -magnitude);
    }
  }
  samples.resize(count);
  return samples;
}

// A sample's share of the checksum, once it has been to f16 and back. All NaNs
// count alike.
uint32_t Share(float sample, uint32_t position) {
  const auto rounded = static_cast<float>(Half(sample));
  const uint32_t bits =
      std::isnan(rounded) ? kDropped : std::bit_cast<uint32_t>(rounded);
  return ((bits >> kDropped) + position) * (position + kDropped);
}

// The same. The scalar is a 0, which keeps a compiler from cancelling the
// casts.
backend::Program ShareProgram() {
  return {.instructions = {{Op::kInput, kF32, {}, 0},
                           {Op::kCast, kF16, {0}},
                           {Op::kBitcast, kU16, {1}},
                           {Op::kScalar, kU16, {}, 0},
                           {Op::kXor, kU16, {2, 3}},
                           {Op::kBitcast, kF16, {4}},
                           {Op::kCast, kF32, {5}},  // 6: rounded
                           {Op::kEqual, kBool, {6, 6}},
                           {Op::kBitcast, kU32, {6}},
                           {Op::kLiteral, kU32, {}, kDropped},
                           {Op::kSelect, kU32, {7, 8, 9}},  // 10: bits
                           {Op::kPosition, kI32, {}, 1},
                           {Op::kCast, kU32, {11}},  // 12: position
                           {Op::kShiftRight, kU32, {10, 9}},
                           {Op::kAdd, kU32, {13, 12}},
                           {Op::kAdd, kU32, {12, 9}},
                           {Op::kMultiply, kU32, {14, 15}}},
          .results = {16}};
}

// Sums with as many threads as a team can have.
absl::StatusOr<bool> SumsCorrectly(backend::Backend& backend,
                                   const Capabilities& capabilities) {
  const int64_t count = capabilities.group_size * capabilities.min_run;
  const std::vector<float> samples = Samples(count);
  const auto bytes = std::as_bytes(std::span(samples));
  const backend::ReduceKernel kernel = {.shape = {count},
                                        .num_reduced = 1,
                                        .reduction = backend::Reduction::kSum,
                                        .program = ShareProgram(),
                                        .inputs = {{kF32, {1}}, {kI32, {1}}},
                                        .output = {kU32, {}}};
  uint32_t sum = 0;
  STRIDA_ASSIGN_OR_RETURN(const auto input, backend.Allocate(bytes.size()));
  STRIDA_ASSIGN_OR_RETURN(const auto output, backend.Allocate(sizeof sum));
  STRIDA_ASSIGN_OR_RETURN(const auto prepared, backend.Prepare(kernel));
  STRIDA_RETURN_IF_ERROR(backend.Write({input.get(), 0}, bytes));
  STRIDA_RETURN_IF_ERROR(backend.Launch(
      *prepared, {{input.get(), 0}, {nullptr, 0}, {output.get(), 0}}, {0}));
  STRIDA_RETURN_IF_ERROR(backend.Read(
      {output.get(), 0}, {reinterpret_cast<std::byte*>(&sum), sizeof sum}));
  for (uint32_t i = 0; i < count; ++i) sum -= Share(samples[i], i);
  return sum == 0;
}

}  // namespace

absl::Status DropFaultyPaths(backend::Backend& backend,
                             Capabilities& capabilities) {
  const bool may_convert = capabilities.converts_f16;
  const FloatModes f16_modes = capabilities.f16_modes;
  for (const bool trusts_subgroups : {true, false}) {
    if (!trusts_subgroups) {
      capabilities.subgroups = false;
      capabilities.matrix_units.clear();
    }
    // The ways to convert f16 in types.glsl, the fastest first.
    for (const auto& [converts, rounds] :
         {std::pair(true, true), {true, false}, {false, false}}) {
      if (converts && !may_convert) continue;
      if (rounds && !f16_modes.rounds_to_even) continue;
      capabilities.converts_f16 = converts;
      capabilities.f16_modes = rounds ? f16_modes : FloatModes();
      STRIDA_ASSIGN_OR_RETURN(const bool is_sound,
                              SumsCorrectly(backend, capabilities));
      if (is_sound) return absl::OkStatus();
    }
  }
  return absl::OkStatus();
}

}  // namespace strida::vulkan::internal
