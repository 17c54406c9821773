#include "strida/device/vulkan/kernels/footprint.h"

#include <cstdint>
#include <cstdlib>
#include <utility>
#include <variant>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "strida/device/vulkan/kernels/array.h"
#include "strida/device/vulkan/kernels/quantized.h"
#include "strida/device/vulkan/kernels/recipe.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"

namespace strida::vulkan::internal {
namespace {

using backend::Operand;
using enum Footprint::Use;

// Lists the footprints of a kernel of any kind.
class Lister {
 public:
  void operator()(const backend::MapKernel& kernel) {
    AddInputs(kernel.program, kernel.inputs, kernel.shape);
    for (const Operand& output : kernel.outputs) {
      Add(kOverwrite, output, kernel.shape);
    }
  }
  void operator()(const backend::ReduceKernel& kernel) {
    AddInputs(kernel.program, kernel.inputs, kernel.shape);
    Add(kOverwrite, kernel.output,
        Dims(kernel.shape.begin(), kernel.shape.end() - kernel.num_reduced));
  }
  void operator()(const backend::MatMulKernel& kernel) {
    const Dims shape = Join({kernel.batch, {kernel.m, kernel.n}});
    Add(kRead, kernel.a, Join({kernel.batch, {kernel.m, kernel.k}}));
    if (kernel.b_quantized) {
      const QuantizedOperand b{*kernel.b_quantized, kernel.k, kernel.n, 1};
      for (const auto& part : b.Parts())
        AddDense(kRead, part.dtype, {part.size});
    } else {
      Add(kRead, kernel.b, Join({kernel.batch, {kernel.k, kernel.n}}));
    }
    if (kernel.a_zero) Add(kRead, *kernel.a_zero, shape);
    if (kernel.b_zero) Add(kRead, *kernel.b_zero, shape);
    if (kernel.a_norm) AddDense(kRead, DType::kF32, {kernel.k});
    AddInputs(kernel.epilogue.program, kernel.epilogue.inputs, shape);
    Add(kOverwrite, kernel.output, shape);
  }
  void operator()(const backend::GatherKernel& kernel) {
    AddIndexed(kRead, kernel.data, kernel.shape, kernel.axes);
    for (const Operand& index : kernel.indices) Add(kRead, index, kernel.shape);
    Add(kOverwrite, kernel.output, kernel.shape);
  }
  void operator()(const backend::ScatterKernel& kernel) {
    Add(kRead, kernel.updates, kernel.shape);
    for (const Operand& index : kernel.indices) Add(kRead, index, kernel.shape);
    AddIndexed(kUpdate, kernel.target, kernel.shape, kernel.axes);
  }
  void operator()(const backend::ScanKernel& kernel) {
    Add(kRead, kernel.input, kernel.shape);
    Add(kOverwrite, kernel.output, kernel.shape);
  }
  void operator()(const backend::SortKernel& kernel) {
    Add(kRead, kernel.input, kernel.shape);
    Add(kOverwrite, kernel.output, kernel.shape);
  }
  void operator()(const backend::RoutineKernel& kernel) {
    for (const auto& [dtype, shape, strides] : kernel.inputs)
      Add(kRead, {dtype, strides}, shape);
    for (const auto& [dtype, shape, strides] : kernel.outputs)
      Add(kOverwrite, {dtype, strides}, shape);
  }
  void operator()(const backend::SoftmaxKernel& kernel) {
    AddDense(kRead, kernel.dtype, {kernel.rows, kernel.columns});
    AddDense(kOverwrite, kernel.dtype, {kernel.rows, kernel.columns});
  }
  void operator()(const backend::NormalizeKernel& kernel) {
    AddDense(kRead, kernel.dtype, {kernel.rows, kernel.columns});
    if (kernel.has_scale) AddDense(kRead, kernel.dtype, {kernel.columns});
    if (kernel.has_bias) AddDense(kRead, kernel.dtype, {kernel.columns});
    AddDense(kOverwrite, kernel.dtype, {kernel.rows, kernel.columns});
  }
  void operator()(const backend::ConvolutionKernel& kernel) {
    const int64_t outputs = kernel.groups * kernel.out_channels;
    const Dims shape = Join({{kernel.batch, outputs}, kernel.output_size});
    const backend::Program& program = kernel.epilogue.program;
    AddDense(kRead, kernel.dtype,
             Join({{kernel.batch, kernel.groups, kernel.in_channels},
                   kernel.input_size}));
    const auto bytes = kernel.bytes.value_or(
        backend::ConvolutionKernel::Bytes{kernel.dtype, false, false});
    AddDense(kRead, bytes.weights_dtype,
             Join({{outputs, kernel.in_channels}, kernel.window}));
    if (bytes.has_input_zero) AddDense(kRead, kernel.dtype, {});
    if (bytes.has_weights_zero) AddDense(kRead, bytes.weights_dtype, {outputs});
    AddInputs(program, kernel.epilogue.inputs, shape);
    AddDense(kOverwrite, program.instructions[program.results[0]].dtype, shape);
  }
  void operator()(const backend::AttentionKernel& kernel) {
    const auto of = [&](int64_t rows, int64_t columns) {
      return Join({kernel.batch, {rows, columns}});
    };
    Add(kRead, kernel.query, of(kernel.queries, kernel.key_size));
    Add(kRead, kernel.key, of(kernel.keys, kernel.key_size));
    Add(kRead, kernel.value, of(kernel.keys, kernel.value_size));
    if (kernel.mask) Add(kRead, *kernel.mask, of(kernel.queries, kernel.keys));
    if (kernel.key_length) Add(kRead, *kernel.key_length, kernel.batch);
    if (kernel.causal_offset) Add(kRead, *kernel.causal_offset, kernel.batch);
    Add(kOverwrite, kernel.output, of(kernel.queries, kernel.value_size));
  }

  std::vector<Footprint> Take() { return std::move(footprints_); }

 private:
  void Add(Footprint::Use use, const Operand& operand, const Dims& shape) {
    footprints_.push_back(Footprint::Of(use, operand, shape));
  }
  void AddDense(Footprint::Use use, DType dtype, const Dims& shape) {
    Add(use, {dtype, DenseStrides(shape)}, shape);
  }
  void AddInputs(const backend::Program& program,
                 absl::Span<const Operand> inputs, const Dims& shape) {
    for (const Array& input : InputArrays(0, program, inputs)) {
      if (input.source.kind == Source::Kind::kPosition) {
        footprints_.emplace_back();
      } else {
        Add(kRead, {input.dtype, input.strides}, shape);
      }
    }
  }
  // All that the indices could reach.
  void AddIndexed(Footprint::Use use, Operand operand, Dims shape,
                  absl::Span<const backend::IndexedAxis> axes) {
    for (const backend::IndexedAxis& axis : axes) {
      shape.push_back(axis.extent);
      operand.strides.push_back(axis.stride);
    }
    Add(use, operand, shape);
  }

  std::vector<Footprint> footprints_;
};

}  // namespace

Footprint Footprint::Of(Use use, const Operand& operand, const Dims& shape) {
  if (Count(shape) == 0) return {use};
  const int64_t size = SizeOf(operand.dtype);
  Footprint footprint = {.use = use, .run_bytes = size};
  Dims axes = AxisRange(0, static_cast<int64_t>(shape.size()));
  absl::c_sort(axes, [&](int64_t a, int64_t b) {
    return std::abs(operand.strides[a]) < std::abs(operand.strides[b]);
  });
  for (const int64_t axis : axes) {
    if (shape[axis] == 1) continue;
    const int64_t step = std::abs(operand.strides[axis]) * size;
    const int64_t reach = (shape[axis] - 1) * step;
    if (operand.strides[axis] < 0) footprint.begin -= reach;
    if (step <= footprint.run_bytes) {
      footprint.run_bytes += reach;
    } else {
      footprint.counts.push_back(shape[axis]);
      footprint.steps.push_back(step);
    }
  }
  footprint.dtype = operand.dtype;
  return footprint;
}

void Footprint::ForEachRun(
    absl::FunctionRef<void(int64_t begin, int64_t end)> visit) const {
  if (run_bytes == 0) return;
  Dims index(counts.size());
  for (int64_t start = begin;;) {
    visit(start, start + run_bytes);
    int axis = 0;
    for (; axis < counts.size() && ++index[axis] == counts[axis]; ++axis) {
      start -= (counts[axis] - 1) * steps[axis];
      index[axis] = 0;
    }
    if (axis == counts.size()) return;
    start += steps[axis];
  }
}

std::vector<Footprint> FootprintsOf(const backend::Kernel& kernel) {
  Lister lister;
  std::visit(lister, kernel);
  return lister.Take();
}

}  // namespace strida::vulkan::internal
