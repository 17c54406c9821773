#include "strida/tools/checks/amd_compiler/workloads.h"

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/backend/block_format.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"

namespace strida::amd_compiler {
namespace {

using enum DType;

constexpr int64_t kSide = 4096;

struct List {
  Expr In(const Shape& shape, DType dtype) const {
    return Empty(shape, dtype, device);
  }
  void Add(std::string_view name, DType dtype, const Expr& expr,
           std::optional<DType> multiplies = {}) {
    all.push_back({absl::StrCat(name, " ", dtype), expr, multiplies});
  }

  const Device& device;
  std::vector<Workload> all = {};
};

void AddElementwise(List& list) {
  const auto in = [&](DType dtype) { return list.In({kSide, kSide}, dtype); };
  for (const DType dtype : {kF32, kF16, kBF16, kF64, kI64, kU8}) {
    list.Add("add", dtype, in(dtype) + in(dtype));
  }
  list.Add("add transposed", kF32, in(kF32) + Transpose(in(kF32)));
  list.Add("gelu", kF16, Gelu(in(kF16)));
  list.Add("divide", kI64, FloorDivide(in(kI64), in(kI64)));
  for (const DType dtype : {kF32, kF64}) {
    list.Add("sine of power", dtype, Sin(Pow(in(dtype), in(dtype))));
  }
  list.Add("random", kF32, RandomNormal({kSide, kSide}, kF32, list.device, 1));
}

void AddFolds(List& list) {
  const auto in = [&](DType dtype) { return list.In({kSide, kSide}, dtype); };
  list.Add("sum", kF32, Sum(in(kF32)));
  list.Add("sum of rows", kF16, Sum(in(kF16), 1));
  list.Add("sum of columns", kF64, Sum(in(kF64), 0));
  list.Add("argmax", kF32, ArgMax(in(kF32), 1));
  list.Add("max pool", kF32,
           MaxPool(list.In({32, 64, 112, 112}, kF32), 3, {.stride = 2}));
  list.Add("scan", kF32, CumulativeSum(list.In(kSide * kSide, kF32), 0));
  list.Add("scan of columns", kI64, CumulativeSum(in(kI64), 0));
  for (const DType dtype : {kF32, kF16}) {
    list.Add("softmax", dtype, Softmax(list.In({kSide, 1024}, dtype)));
    list.Add(
        "layer norm", dtype,
        LayerNorm(in(dtype), list.In(kSide, dtype), list.In(kSide, dtype)));
  }
  for (const int64_t columns : {8192, 32000}) {
    list.Add(absl::StrCat("softmax of ", columns), kF32,
             Softmax(list.In({kSide, columns}, kF32)));
  }
  list.Add("rms norm", kF64, RmsNorm(list.In({kSide, 8192}, kF64)));
}

void AddIndexing(List& list) {
  const Expr table = list.In({32000, 768}, kF32);
  const Expr rows = list.In(kSide, kI64);
  list.Add("sort", kF32, Sort(list.In(1 << 20, kF32)));
  list.Add("argsort", kI64, ArgSort(list.In({64, 1 << 14}, kI64)));
  list.Add("gather", kF32, Take(table, rows, 0));
  list.Add("scatter", kF32,
           ScatterAdd(table, {rows}, list.In({kSide, 768}, kF32)));
  list.Add(
      "cache update", kF16,
      PutAlongAxis(list.In({8, kSide, 128}, kF16), list.In({1, 1, 1}, kI32),
                   list.In({8, 1, 128}, kF16), 1));
}

void AddProducts(List& list) {
  const auto square = [&](DType dtype) {
    return list.In({kSide, kSide}, dtype);
  };
  for (const DType dtype : {kF32, kF16, kBF16}) {
    const Expr weights = Transpose(square(dtype));
    list.Add("product", dtype, MatMul(square(dtype), square(dtype)), dtype);
    list.Add("matrix by vector", dtype,
             MatMul(list.In({1, kSide}, dtype), weights));
  }
  for (const DType dtype : {kF32, kF16}) {
    const Expr weights = Transpose(square(dtype));
    list.Add("linear gelu", dtype,
             Gelu(MatMul(square(dtype), weights) + list.In(kSide, dtype)),
             dtype);
    list.Add("odd product", dtype,
             MatMul(list.In({4097, 1001}, dtype), list.In({1001, 4095}, dtype)),
             dtype);
    list.Add(
        "deep product", dtype,
        MatMul(list.In({32, 1 << 16}, dtype), list.In({1 << 16, 32}, dtype)),
        dtype);
    list.Add("8 rows by matrix", dtype,
             MatMul(list.In({8, kSide}, dtype), weights));
    list.Add("vector by matrix", dtype,
             MatMul(list.In({1, kSide}, dtype), square(dtype)));
  }
  for (const DType dtype : {kF64, kI64}) {
    list.Add("product", dtype, MatMul(square(dtype), square(dtype)));
  }
  for (const int64_t rows : {int64_t{1}, kSide}) {
    list.Add(absl::StrCat(rows, " f32 rows by"), kBF16,
             MatMul(list.In({rows, kSide}, kF32),
                    AsType(Transpose(square(kBF16)), kF32)));
  }
  const auto centered = [&](DType dtype) {
    return AsType(square(dtype), kI32) - list.In({}, kI32);
  };
  list.Add("product", kI8,
           MatMul(AsType(square(kI8), kI32), AsType(square(kI8), kI32)), kI8);
  list.Add("product less zeros", kU8, MatMul(centered(kU8), centered(kI8)),
           kI8);
}

void AddQuantizedProducts(List& list) {
  struct Kind {
    std::string_view name;
    BlockFormat format;
    bool has_offsets = false, has_zero_points = false;
  };
  const Kind kinds[] = {
      {"Q8_0", {.bits = 8, .zero_point = 128}},
      {"Q4_0", {.bits = 4, .zero_point = 8}},
      {"Q5_K", {.bits = 5, .group = 8}, /*has_offsets=*/true},
      {"Q6_K", {.bits = 6, .block = 16, .group = 16, .zero_point = 32}},
      {"Q3_K", {.bits = 3, .block = 16, .group = 16, .zero_point = 4}},
      {"2 bits", {.bits = 2, .block = 128}, false, /*has_zero_points=*/true},
      {"levels", {.bits = 4, .levels = {{-127, -80, -40, -10, 1, 25, 113}}}}};
  for (const auto& [name, format, has_offsets, has_zero_points] : kinds) {
    const Shape blocks = {kSide, kSide / format.block};
    const Shape groups = {kSide, blocks[1] / format.group};
    QuantizedParts parts = {.codes = list.In({kSide, kSide}, kU8),
                            .scales = list.In(groups, kF16)};
    if (has_zero_points) parts.zero_points = list.In(blocks, kU8);
    if (has_offsets) parts.offsets = list.In(groups, kF16);
    if (format.group > 1) {
      parts.scale_factors = list.In(blocks, kI8);
      if (has_offsets) parts.offset_factors = list.In(blocks, kI8);
    }
    const auto packed = QuantizedTensor::FromParts(format, parts);
    const Expr weights =
        packed.ok() ? Transpose(Dequantize(*packed)) : Expr(packed.status());
    for (const int64_t rows : {1, 4, 512}) {
      if (rows == 4 && !has_offsets) continue;
      list.Add(absl::StrCat(rows, " rows by ", name), kF32,
               MatMul(list.In({rows, kSide}, kF32), weights));
    }
  }
}

void AddConvolutions(List& list) {
  const Shape images = {32, 128, 28, 28}, filters = {128, 128, 3, 3};
  for (const DType dtype : {kF32, kF16}) {
    const Expr x = list.In(images, dtype);
    list.Add("3 by 3 convolution", dtype,
             Relu(Conv(x, list.In(filters, dtype),
                       {.bias = list.In(128, dtype), .padding = 1})),
             dtype);
    list.Add("1 by 1 convolution", dtype,
             Conv(x, list.In({512, 128, 1, 1}, dtype)), dtype);
    list.Add(
        "depthwise convolution", dtype,
        Conv(x, list.In({128, 1, 3, 3}, dtype), {.padding = 1, .groups = 128}));
  }
  list.Add(
      "3 by 3 convolution", kU8,
      Conv(AsType(list.In(images, kU8), kI32) - AsType(list.In({}, kU8), kI32),
           AsType(list.In(filters, kI8), kI32), {.padding = 1}),
      kI8);
}

void AddAttention(List& list) {
  const auto attend = [&](DType dtype, int64_t features,
                          const AttentionOptions& options = {}) {
    const auto in = [&] { return list.In({32, 2048, features}, dtype); };
    return ScaledDotProductAttention(in(), in(), in(), options);
  };
  for (const int64_t features : {64, 128, 256}) {
    for (const DType dtype : {kF32, kF16}) {
      list.Add(absl::StrCat("attention of ", features), dtype,
               attend(dtype, features), dtype);
    }
  }
  list.Add("attention of 128", kBF16, attend(kBF16, 128), kBF16);
  list.Add("masked attention of 80", kF16,
           attend(kF16, 80, {.mask = list.In({2048, 2048}, kF16)}), kF16);

  struct Step {
    int64_t heads, key_heads, tokens, features;
    DType cached;
  };
  for (const auto& [heads, key_heads, tokens, features, cached] :
       {Step{32, 8, 1, 128, kF16},
        {64, 8, 1, 128, kBF16},
        {9, 3, 1, 64, kF32},
        {8, 8, 4, 256, kF16},
        {32, 8, 128, 128, kF16}}) {
    const Shape cache = {key_heads, 8192, features};
    list.Add(absl::StrCat(tokens, " of ", heads, " heads on a cache"), cached,
             ScaledDotProductAttention(
                 list.In({heads, tokens, features}, kF32),
                 list.In(cache, cached), list.In(cache, cached),
                 {.causal = true, .key_length = list.In({}, kI32)}));
  }
}

void AddRoutines(List& list) {
  for (const DType dtype : {kF32, kC128}) {
    for (const Shape& shape : {Shape{512, 4, 4}, Shape{200, 200}}) {
      const Expr a = list.In(shape, dtype);
      list.Add("solve", dtype, linalg::Solve(a, a));
      list.Add("determinant", dtype, linalg::Det(a));
      list.Add("cholesky", dtype, linalg::Cholesky(a));
      list.Add("qr", dtype, linalg::Qr(a).q);
    }
  }
  for (const DType dtype : {kF32, kF64}) {
    for (const int64_t length : {400, 1009, 1 << 20})
      list.Add(absl::StrCat("fft of ", length), dtype,
               fft::Rfft(list.In({4, length}, dtype)));
  }
}

}  // namespace

std::vector<Workload> Workloads(const Device& device) {
  List list = {device};
  for (const auto add :
       {AddElementwise, AddFolds, AddIndexing, AddProducts,
        AddQuantizedProducts, AddConvolutions, AddAttention, AddRoutines}) {
    add(list);
  }
  return std::move(list.all);
}

}  // namespace strida::amd_compiler
