#ifndef STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_CHAIN_LOOP_H_
#define STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_CHAIN_LOOP_H_

// A loop that holds several vectors of 32-bit elements in registers, and takes
// them through a chain of steps. Bytes are held as i32. Each step gives what
// its backend::Op would.

#include <cstdint>

#include "absl/types/span.h"
#include "strida/device/cpu/simd/routines.h"

namespace strida::internal::cpu {

inline constexpr int kMaxChainSpills = 4;
inline constexpr int64_t kChainPadding = 64;

enum class ChainOp : uint8_t {
  // Of the array that ChainStep::index names.
  kLoadWords,
  kLoadU8,
  kLoadI8,
  kStoreWords,
  kStoreBytes,

  kSpill,  // To the spill of that index.
  kIntegerToFloat,
  kFloatToU8,
  kFloatToI8,
  kRound,

  // With the uniform or the spill of that index as their right side.
  kReplace,
  kAddIntegers,
  kSubtractIntegers,
  kAdd,
  kSubtract,
  kMultiply,
  kDivide,
  kMinimum,
  kMaximum,
};

struct ChainStep {
  ChainOp op;
  bool is_uniform = false;
  int32_t index = 0;
};

struct ChainRows {
  absl::Span<const ChainStep> steps;
  // Where each array starts, and the bytes from one of its rows to the next.
  const int64_t* addresses;
  const int64_t* pitches;
  // One that may be read for kChainPadding elements past its last row.
  int padded_array;
  // Uniform i of a row is uniforms[i * uniforms_pitch + row].
  const uint32_t* uniforms;
  int64_t uniforms_pitch;
  int64_t rows, columns;
};

using ChainLoop = void (*)(const ChainRows& rows);

ChainLoop ChainLoopFor(const Routines& routines);

}  // namespace strida::internal::cpu

#endif  // STRIDA_DEVICE_CPU_BYTE_CONVOLUTION_CHAIN_LOOP_H_
