#include "strida/tools/bench/workloads.h"

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/ops.h"

namespace strida::bench {
namespace {

constexpr int64_t kM = 1 << 20;

Expr Plus(Inputs in) { return in[0] + in[1]; }
Expr Times(Inputs in) { return MatMul(in[0], in[1]); }
Expr TimesTransposed(Inputs in) { return MatMul(in[0], Transpose(in[1])); }
int64_t Columns(Inputs in) { return in[0].shape().dims().back(); }
int64_t FilterSize(Inputs in) {
  return in[1].num_elements() / in[1].shape()[0];
}

Expr TanhGelu(Inputs in) {
  const Tensor<>& x = in[0];
  return 0.5 * x * (1 + Tanh(0.7978846 * (x + 0.044715 * x * x * x)));
}

}  // namespace

std::vector<Workload> Workloads() {
  const Shape stream = 4 * kM;
  const Shape rows = {4096, 1024};
  const Shape square = {2048, 2048};
  return {
      {"add_16", {16, 16}, Plus},
      {"add_64k", {1 << 16, 1 << 16}, Plus},
      {"add_4m", {stream, stream}, Plus},
      {"add_bias_4096x1024", {rows, 1024}, Plus},
      {"add_transposed_2048",
       {square, square},
       [](Inputs in) { return in[0] + Transpose(in[1]); }},
      {"exp_4m", {stream}, [](Inputs in) { return Exp(in[0]); }},
      {"fused_axpby_4m",
       {stream, stream, stream},
       [](Inputs in) { return 2 * in[0] + in[1] * in[2] - 1; }},
      {"fused_gelu_4m", {stream}, TanhGelu},
      {"fused_squared_error_4m",
       {stream, stream},
       [](Inputs in) { return Sum((in[0] - in[1]) * (in[0] - in[1])); }},
      {"sum_16m", {Shape(16 * kM)}, [](Inputs in) { return Sum(in[0]); }},
      {"sum_axis0_4096x1024", {rows}, [](Inputs in) { return Sum(in[0], 0); }},
      {"sum_axis1_1mx4",
       {Shape({kM, 4})},
       [](Inputs in) { return Sum(in[0], 1); }},
      {"argmax_axis1_4096x1024",
       {rows},
       [](Inputs in) { return ArgMax(in[0], 1); }},
      {"softmax_4096x1024", {rows}, [](Inputs in) { return Softmax(in[0]); }},
      {"layer_norm_4096x1024",
       {rows, 1024, 1024},
       [](Inputs in) { return LayerNorm(in[0], in[1], in[2]); }},
      {"transpose_copy_2048",
       {square},
       [](Inputs in) { return Transpose(in[0]); }},
      {"nchw_to_nhwc_16x64x56x56",
       {Shape({16, 64, 56, 56})},
       [](Inputs in) { return PermuteDims(in[0], {0, 2, 3, 1}); }},
      {"cast_to_bf16_4m",
       {stream},
       [](Inputs in) { return AsType(in[0], DType::kBF16); }},
      {"sort_1m", {Shape(kM)}, [](Inputs in) { return Sort(in[0]); }},
      {"matmul_64", {{64, 64}, {64, 64}}, Times, Columns},
      {"matmul_256", {{256, 256}, {256, 256}}, Times, Columns},
      {"matmul_1024", {{1024, 1024}, {1024, 1024}}, Times, Columns},
      {"matmul_f64_1024",
       {{1024, 1024}, {1024, 1024}},
       Times,
       Columns,
       DType::kF64},
      {"matmul_nt_128x384x1536",
       {{128, 384}, {1536, 384}},
       TimesTransposed,
       Columns},
      {"matmul_batched_96x128x32x128",
       {{96, 128, 32}, {96, 32, 128}},
       Times,
       Columns},
      {"matmul_vector_4096", {{4096, 4096}, 4096}, Times, Columns},
      {"conv3x3_pad1_1x64x56x56",
       {{1, 64, 56, 56}, {64, 64, 3, 3}},
       [](Inputs in) { return Conv(in[0], in[1], {.padding = 1}); },
       FilterSize},
  };
}

std::vector<Workload> NarrowWorkloads() {
  const std::vector<Shape> squares = {{1024, 1024}, {1024, 1024}};
  const std::vector<Shape> row = {{1, 4096}, {4096, 4096}};
  return {
      {"matmul_bf16_1024", squares, Times, Columns, DType::kBF16},
      {"matmul_bf16_nt_1x4096x4096", row, TimesTransposed, Columns,
       DType::kBF16},
      {"matmul_f16_nt_1x4096x4096", row, TimesTransposed, Columns, DType::kF16},
      {"matmul_i8_to_i32_1024", squares,
       [](Inputs in) {
         return MatMul(AsType(in[0], DType::kI32), AsType(in[1], DType::kI32));
       },
       Columns, DType::kI8},
  };
}

absl::StatusOr<std::vector<Tensor<>>> MakeInputs(const Workload& workload,
                                                 const Device& device) {
  const DType dtype = workload.dtype;
  std::vector<Tensor<>> inputs;
  for (const Shape& shape : workload.shapes) {
    const Expr normal =
        RandomNormal(shape, dtype == DType::kF64 ? dtype : DType::kF32, device,
                     /*seed=*/inputs.size());
    STRIDA_ASSIGN_OR_RETURN(
        Tensor<> input,
        Eval(AsType(IsInteger(dtype) ? 100 * normal : normal, dtype)));
    inputs.push_back(std::move(input));
  }
  STRIDA_RETURN_IF_ERROR(device.Wait());
  return inputs;
}

absl::StatusOr<Tensor<>> RunOnce(const Workload& workload, Inputs inputs) {
  absl::StatusOr<Tensor<>> result = Eval(workload.build(inputs));
  if (result.ok()) {
    if (absl::Status status = result->device().Wait(); !status.ok()) {
      result = std::move(status);
    }
  }
  return result;
}

}  // namespace strida::bench
