#include "strida/tools/gpu_kit/kernels.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/quantized/quantized_ops.h"
#include "strida/tensor/quantized/quantized_tensor.h"
#include "strida/tools/bench/workloads.h"
#include "strida/tools/gpu_kit/workload.h"

namespace strida::gpu_kit {
namespace {

using bench::Inputs;
using enum DType;

constexpr Peer kStream = {kCopy, 0.9};
constexpr Peer kF32Product = {kTorch, 0.85};
constexpr Peer kF16Product = {kTorch, 0.6};
constexpr Peer kF16Attention = {kTorch, 0.5};
constexpr Peer kFusion = {kTorch, 4};

struct Kernel {
  std::string_view name;
  std::string_view formula;  // The name of one of Formulas().
  std::vector<Shape> shapes;
  std::optional<Peer> aim = {};
  DType dtype = kF32;
  // If not 0, the second input is quantized, and the first is multiplied by its
  // transpose.
  int bits = 0;
};

std::vector<bench::Workload> Formulas() {
  std::vector<bench::Workload> formulas = bench::Workloads();
  for (bench::Workload& narrow : bench::NarrowWorkloads()) {
    formulas.push_back(std::move(narrow));
  }
  formulas.push_back(
      {"cumulative_sum", {}, [](Inputs in) { return CumulativeSum(in[0]); }});
  formulas.push_back(
      {"attention",
       {},
       [](Inputs in) { return ScaledDotProductAttention(in[0], in[1], in[2]); },
       [](Inputs in) { return 2 * in[1].shape()[2]; }});
  return formulas;
}

struct Operands {
  absl::StatusOr<Operands> To(const Device& device) const {
    Operands moved;
    for (const Tensor<>& tensor : dense) {
      STRIDA_ASSIGN_OR_RETURN(moved.dense.emplace_back(), tensor.To(device));
    }
    if (weights) {
      STRIDA_ASSIGN_OR_RETURN(moved.weights, weights->To(device));
    }
    STRIDA_RETURN_IF_ERROR(device.Wait());
    return moved;
  }

  Expr Apply(const bench::Workload& formula) const {
    return weights ? MatMul(dense[0], Transpose(*weights))
                   : formula.build(dense);
  }

  int64_t num_bytes() const {
    int64_t bytes = weights ? weights->num_bytes() : 0;
    for (const Tensor<>& tensor : dense) bytes += tensor.num_bytes();
    return bytes;
  }

  std::vector<Tensor<>> dense;
  std::optional<QuantizedTensor> weights;
};

absl::StatusOr<Operands> MakeOperands(const bench::Workload& formula, int bits,
                                      const Device& device) {
  Operands operands;
  STRIDA_ASSIGN_OR_RETURN(operands.dense, bench::MakeInputs(formula, device));
  if (bits != 0) {
    STRIDA_ASSIGN_OR_RETURN(operands.weights,
                            Quantize(operands.dense.back(), {.bits = bits}));
    operands.dense.pop_back();
  }
  return operands;
}

// A narrow result may differ in its last bit.
double Tolerance(DType result) {
  if (!IsFloat(result)) return 0;
  return result == kBF16 ? 1e-2 : result == kF16 ? 4e-3 : 1e-4;
}

absl::StatusOr<std::vector<Row>> Measure(const Kernel& kernel, Size size,
                                         const Device& device,
                                         const Device& reference) {
  std::vector<bench::Workload> formulas = Formulas();
  const auto formula =
      std::ranges::find(formulas, kernel.formula, &bench::Workload::name);
  if (formula == formulas.end()) {
    return absl::InternalError(absl::StrCat("no formula ", kernel.formula));
  }
  formula->shapes = kernel.shapes;
  formula->dtype = kernel.dtype;
  STRIDA_ASSIGN_OR_RETURN(const Operands originals,
                          MakeOperands(*formula, kernel.bits, reference));
  STRIDA_ASSIGN_OR_RETURN(const Operands operands, originals.To(device));

  const Shape& largest =
      *std::ranges::max_element(kernel.shapes, {}, &Shape::num_elements);
  Row row = {std::string(kernel.name), largest.ToString()};
  STRIDA_ASSIGN_OR_RETURN(
      row.seconds,
      Time(
          size, [&] { return Eval(operands.Apply(*formula)).status(); },
          [&] { return device.Wait(); }));
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> result,
                          Eval(operands.Apply(*formula)));
  STRIDA_ASSIGN_OR_RETURN(row.error,
                          RelativeError(result, originals.Apply(*formula)));
  row.tolerance = Tolerance(result.dtype());
  if (formula->depth && !(kernel.aim && kernel.aim->name == kCopy)) {
    row.unit = Unit::kOperations;
    row.work = 2 * static_cast<double>(result.num_elements() *
                                       formula->depth(operands.dense));
  } else {
    row.work = static_cast<double>(operands.num_bytes() + result.num_bytes());
  }
  if (kernel.aim) row.peers = {*kernel.aim};
  return std::vector{std::move(row)};
}

// The extents of one Size.
struct Extents {
  Size size;
  int64_t side = BySize(size, 1024, 4096, 8192);
  int64_t n = BySize(size, 256, 2048, 4096);
  int64_t images = BySize(size, 1, 8, 64);
  int64_t heads = BySize(size, 2, 8, 32);
  Shape stream = side * side;
  Shape square = {side, side};
  Shape rows = {side * side / 1024, 1024};
  std::vector<Shape> product = {{n, n}, {n, n}};
  std::vector<Shape> convolution = {{images, 64, 56, 56}, {64, 64, 3, 3}};
};

std::vector<Workload> WorkloadsOf(Size size, absl::Span<const Kernel> kernels) {
  std::vector<Workload> workloads;
  for (const Kernel& kernel : kernels) {
    const bool torch_has_it = kernel.bits == 0 && IsFloat(kernel.dtype);
    workloads.push_back({std::string(kernel.name),
                         torch_has_it ? TorchRequest(kernel.name, kernel.dtype,
                                                     size, kernel.shapes)
                                      : "",
                         [=](const Device& device, const Device& reference) {
                           return Measure(kernel, size, device, reference);
                         }});
  }
  return workloads;
}

constexpr std::string_view kProduct = "matmul_1024";
constexpr std::string_view kLinear = "matmul_nt_128x384x1536";
constexpr std::string_view kConvolution = "conv3x3_pad1_1x64x56x56";

}  // namespace

std::vector<Workload> MainKernels(Size size) {
  const Extents e = {size};
  const Shape tokens = {1, e.heads, e.n / 2, 128};
  // At full size, each matrix and the cache are too large for a GPU's own
  // cache.
  const Shape row = {1, e.side};
  const Shape cache = {e.heads / 2, 8, e.n, 128};
  return WorkloadsOf(
      size,
      {{"add", "add_4m", {e.stream, e.stream}, kStream},
       {"sum", "sum_16m", {e.stream}, kStream},
       {"matmul", kProduct, e.product, kF32Product},
       {"matmul_f16", kProduct, e.product, kF16Product, kF16},
       {"attention_f16",
        "attention",
        {tokens, tokens, tokens},
        kF16Attention,
        kF16},
       {"linear_row_f16", kLinear, {row, {2 * e.side, e.side}}, kStream, kF16},
       {"linear_row_q4",
        kLinear,
        {row, {4 * e.side, e.side}},
        kStream,
        kF32,
        4},
       {"attention_cache_f16",
        "attention",
        {{e.heads / 2, 32, 1, 128}, cache, cache},
        kStream,
        kF16},
       {"linear_q4", kLinear, e.product, {}, kF32, 4},
       {"matmul_bf16", kProduct, e.product, {}, kBF16},
       {"matmul_i8", "matmul_i8_to_i32_1024", e.product, {}, kI8},
       {"conv3x3_f16", kConvolution, e.convolution, {}, kF16},
       {"softmax", "softmax_4096x1024", {e.rows}},
       {"fused_gelu", "fused_gelu_4m", {e.stream}, kFusion}});
}

std::vector<Workload> OtherKernels(Size size) {
  const Extents e = {size};
  const Shape odd = {e.n - 1, e.n - 1}, quarter = {e.n / 4, e.n / 4};
  const Shape tokens = {e.heads / 2, 8, e.n / 4, 64};
  const Shape cache = {32, e.n, 128};
  const int64_t batch = 16 * e.images;
  return WorkloadsOf(
      size,
      {{"add_tiny", "add_16", {16, 16}},
       {"add_f16", "add_4m", {e.stream, e.stream}, kStream, kF16},
       {"add_bias", "add_bias_4096x1024", {e.rows, 1024}, kStream},
       {"add_transposed", "add_transposed_2048", {e.square, e.square}, kStream},
       {"exp", "exp_4m", {e.stream}, kStream},
       {"fused_axpby",
        "fused_axpby_4m",
        {e.stream, e.stream, e.stream},
        kStream},
       {"fused_squared_error",
        "fused_squared_error_4m",
        {e.stream, e.stream},
        kStream},
       {"cast_to_bf16", "cast_to_bf16_4m", {e.stream}, kStream},
       {"transpose_copy", "transpose_copy_2048", {e.square}, kStream},
       {"sum_axis0", "sum_axis0_4096x1024", {e.rows}, kStream},
       {"sum_axis1", "sum_axis1_1mx4", {e.rows}, kStream},
       {"argmax_axis1", "argmax_axis1_4096x1024", {e.rows}, kStream},
       {"layer_norm", "layer_norm_4096x1024", {e.rows, 1024, 1024}},
       {"cumulative_sum", "cumulative_sum", {e.stream}},
       {"sort", "sort_1m", {Shape(e.side * e.side / 16)}},
       {"matmul_vector", kProduct, {e.square, e.side}, kStream},
       {"matmul_odd", kProduct, {odd, odd}, kF32Product},
       {"matmul_small", kProduct, {quarter, quarter}, kF32Product},
       {"matmul_batched",
        kProduct,
        {{batch, 128, 64}, {batch, 64, 128}},
        kF32Product},
       {"conv3x3", kConvolution, e.convolution},
       {"attention", "attention", {tokens, tokens, tokens}},
       {"attention_1_query",
        "attention",
        {{32, 1, 128}, cache, cache},
        kStream}});
}

}  // namespace strida::gpu_kit
