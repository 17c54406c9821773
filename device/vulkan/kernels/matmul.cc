#include <optional>
#include <utility>

#include "absl/status/status.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/kernels.h"
#include "strida/device/vulkan/kernels/product.h"
#include "strida/device/vulkan/kernels/product_operands.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {
namespace {

// Both kernels bind the epilogue's inputs from operand `first` on, and then the
// output.
Destination DestinationOf(int first, const backend::Epilogue& epilogue,
                          const backend::Operand& output) {
  return {
      epilogue.program, InputArrays(first, epilogue.program, epilogue.inputs),
      OperandArray(first + static_cast<int>(epilogue.inputs.size()), output)};
}

}  // namespace

absl::Status AddPasses(Draft& draft, const backend::MatMulKernel& kernel) {
  const int rank = static_cast<int>(kernel.batch.size());
  Factor a{OperandArray(0, kernel.a)};
  Factor b{OperandArray(1, kernel.b)};
  // To strides for [batch, m, n, k].
  a.values.strides.insert(a.values.strides.begin() + rank + 1, 0);
  std::swap(b.values.strides[rank], b.values.strides[rank + 1]);
  b.values.strides.insert(b.values.strides.begin() + rank, 0);
  int next_operand = 2;
  if (kernel.b_quantized) {
    b.quantized = {*kernel.b_quantized, kernel.k, kernel.n, 1};
    next_operand = 1 + kernel.b_quantized->num_parts();
  }
  if (kernel.a_zero) a.zero = OperandArray(next_operand++, *kernel.a_zero);
  if (kernel.b_zero) b.zero = OperandArray(next_operand++, *kernel.b_zero);
  std::optional<ProductJob::Norm> norm;
  if (kernel.a_norm) {
    norm = {OperandArray(next_operand++,
                         {DType::kF32, Join({Dims(rank + 2), {1}})}),
            kernel.a_norm->epsilon};
  }
  return AddPasses(
      draft,
      ProductJob{Join({kernel.batch, {kernel.m, kernel.n, kernel.k}}), rank,
                 rank + 1, rank + 2, std::move(a), std::move(b),
                 DestinationOf(next_operand, kernel.epilogue, kernel.output),
                 /*padded_axes=*/{}, kernel.rounds_a, std::move(norm)});
}

// The weights times the input's windows, which are never laid out: the axes are
// [group][out channel][batch, output place...][in channel, window place...].
absl::Status AddPasses(Draft& draft, const backend::ConvolutionKernel& kernel) {
  const int rank = static_cast<int>(kernel.window.size());
  const Dims input_shape = Join(
      {{kernel.batch, kernel.groups, kernel.in_channels}, kernel.input_size});
  const Dims input = DenseStrides(input_shape);
  const Dims weights = DenseStrides(
      Join({{kernel.groups, kernel.out_channels, kernel.in_channels},
            kernel.window}));
  const backend::Program& program = kernel.epilogue.program;
  const backend::Operand output = {
      program.instructions[program.results[0]].dtype,
      DenseStrides(Join({{kernel.batch, kernel.groups * kernel.out_channels},
                         kernel.output_size}))};

  const DType weights_dtype =
      kernel.bytes ? kernel.bytes->weights_dtype : kernel.dtype;
  Factor a{OperandArray(
      1, {weights_dtype, Join({{weights[0], weights[1]},
                               Dims(1 + rank),
                               Dims(weights.begin() + 2, weights.end())})})};
  Factor b{OperandArray(
      0,
      {kernel.dtype,
       Join({{input[1], 0, input[0]}, Dims(rank), {input[2]}, Dims(rank)})})};
  int next_operand = 2;
  if (kernel.bytes && kernel.bytes->has_input_zero) {
    b.zero = OperandArray(next_operand++, {kernel.dtype, {}});
  }
  if (kernel.bytes && kernel.bytes->has_weights_zero) {
    a.zero =
        OperandArray(next_operand++, {weights_dtype, {kernel.out_channels, 1}});
  }
  ProductJob job = {Join({{kernel.groups, kernel.out_channels, kernel.batch},
                          kernel.output_size,
                          {kernel.in_channels},
                          kernel.window}),
                    1,
                    2,
                    3 + rank,
                    std::move(a),
                    std::move(b),
                    DestinationOf(next_operand, kernel.epilogue, output)};
  for (int i = 0; i < rank; ++i) {
    const int place = 3 + i;
    const int tap = 4 + rank + i;
    Dims steps(job.shape.size());
    steps[place] = kernel.output_size[i] > 1 ? kernel.stride[i] : 0;
    steps[tap] = kernel.window[i] > 1 ? kernel.dilation[i] : 0;
    job.b.values.strides[place] = steps[place] * input[3 + i];
    job.b.values.strides[tap] = steps[tap] * input[3 + i];
    if (kernel.padding_before[i] != 0 ||
        Array{.strides = steps}.Span(job.shape) > kernel.input_size[i]) {
      job.padded_axes.push_back({steps, kernel.padding_before[i],
                                 kernel.input_size[i], input[3 + i]});
      job.b.values.size = Count(input_shape);
    }
  }
  // From strides for [batch, channel, output place...].
  const auto reorder = [&](Array& array) {
    const Dims& old = array.strides;
    array.strides = Join({{old[1] * kernel.out_channels, old[1], old[0]},
                          Dims(old.begin() + 2, old.end())});
  };
  for (Array& array : job.destination.inputs) reorder(array);
  reorder(job.destination.output);
  return AddPasses(draft, job);
}

}  // namespace strida::vulkan::internal
