#include "strida/device/vulkan/runtime/probes.h"

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "strida/device/vulkan/kernels/capabilities.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"

namespace strida::vulkan::internal {
namespace {

using backend::MatMulKernel;
using enum DType;

// By weights that lie as a linear layer's do.
MatMulKernel Product(DType a, DType b, int64_t m, int64_t n, int64_t k) {
  const DType sum = SizeOf(a) == 1 ? kI32 : kF32;
  return {.batch = {},
          .m = m,
          .n = n,
          .k = k,
          .a = {a, {k, 1}},
          .b = {b, {1, k}},
          .epilogue = {Passing(backend::Op::kProduct, sum)},
          .output = {sum, {n, 1}}};
}

// The last tiles stick out.
MatMulKernel Square(DType a, DType b, int64_t scale) {
  return Product(a, b, 256 * scale + 8, 256 * scale, 256 * scale);
}

MatMulKernel ByVector(DType b, int64_t scale) {
  return Product(kF32, b, 1, 1024 * scale, 2048);
}

MatMulKernel Quantized(MatMulKernel kernel, bool rounds_a) {
  kernel.b = {kU32, {0, 0}};
  kernel.b_quantized = {{.bits = 4, .zero_point = 8}, kF16, false, false};
  kernel.rounds_a = rounds_a;
  return kernel;
}

backend::AttentionKernel Attention(DType dtype, int64_t heads, int64_t queries,
                                   int64_t keys) {
  constexpr int64_t kWidth = 64;
  const backend::Operand query = {dtype, {queries * kWidth, kWidth, 1}};
  const backend::Operand cache = {kF16, {keys * kWidth, kWidth, 1}};
  return {.batch = {heads},
          .queries = queries,
          .keys = keys,
          .key_size = kWidth,
          .value_size = kWidth,
          .scale = 1,
          .causal = false,
          .query = query,
          .key = cache,
          .value = cache,
          .output = query};
}

}  // namespace

std::vector<Probe> ProbesFor(FastPath path, int64_t scale) {
  constexpr double kSum = 1e-4;
  switch (path) {
    case FastPath::kF16Matrices:
      return {{Square(kF16, kF16, scale), kSum}};
    case FastPath::kBF16Matrices:
      return {{Square(kBF16, kBF16, scale), kSum}};
    case FastPath::kByteMatrices:
    case FastPath::kIntegerDots:
      return {{Square(kU8, kI8, scale), 0}};
    case FastPath::kQuantizedMatrices:
      return {{Quantized(Square(kF32, kU32, scale), false), kSum},
              {Quantized(Square(kF32, kU32, scale), true), kSum},
              {Quantized(Square(kF16, kU32, scale), false), 10 * kSum}};
    case FastPath::kRoundedMatrices:
    case FastPath::kRoundedDots:
      return {{Quantized(Square(kF32, kU32, scale), true), kSum}};
    case FastPath::kBF16Attention:
      return {{Attention(kBF16, 4 * scale, 256 * scale, 256 * scale), 2e-2}};
    case FastPath::kF16Attention:
      return {{Attention(kF16, 4 * scale, 256 * scale, 256 * scale), 5e-3}};
    case FastPath::kFewQueries:
      return {{Attention(kF32, 8 * scale, 4, 2048), kSum}};
    case FastPath::kFloatVectors:
      return {{ByVector(kF16, scale), kSum}};
    case FastPath::kQuantizedVectors:
      return {{Quantized(ByVector(kU32, scale), false), kSum},
              {Quantized(ByVector(kU32, scale), true), kSum}};
    case FastPath::kCount:
      break;
  }
  return {};
}

std::string_view NameOf(FastPath path) {
  static constexpr std::string_view kNames[] = {
      "f16 matrix units",
      "bf16 matrix units",
      "byte matrix units",
      "quantized weights on matrix units",
      "rounded rows on matrix units",
      "integer dot products",
      "rounded rows by integer dots",
      "f16 attention on matrix units",
      "bf16 attention on matrix units",
      "attention of few queries",
      "float matrix by vector",
      "quantized matrix by vector"};
  static_assert(std::size(kNames) == static_cast<size_t>(FastPath::kCount));
  return kNames[static_cast<size_t>(path)];
}

}  // namespace strida::vulkan::internal
