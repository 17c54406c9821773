#include "strida/tensor/planner/lower.h"

#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/node.h"
#include "strida/tensor/planner/axis_merger.h"
#include "strida/tensor/planner/schedule_builder.h"

namespace strida::internal {
namespace {

using backend::Operand;
using graph::Kind;
using graph::Node;

Operand OperandOf(const Place& place) {
  return {place.dtype, place.layout.strides};
}

std::vector<Operand> OperandsOf(absl::Span<const Place> places) {
  std::vector<Operand> operands;
  for (const Place& place : places) operands.push_back(OperandOf(place));
  return operands;
}

std::vector<Operand*> Pointers(std::vector<Operand>& list,
                               std::vector<Operand*> others) {
  for (Operand& operand : list) others.push_back(&operand);
  return others;
}

Dims Part(const Dims& dims, size_t begin, size_t end) {
  return {dims.begin() + begin, dims.begin() + end};
}

Launch MakeLaunch(backend::Kernel kernel, std::vector<Place> reads,
                  BoundProgram body, std::vector<Place> writes) {
  const size_t first_elementwise_read = reads.size();
  reads.insert(reads.end(), body.inputs.begin(), body.inputs.end());
  return {std::move(kernel), std::move(reads), std::move(writes),
          std::move(body.scalars), first_elementwise_read};
}

backend::MatMulKernel MatMul(const Node& node, const ProductOperands& operands,
                             backend::Epilogue epilogue) {
  backend::MatMulKernel kernel{.a = OperandOf(operands.left),
                               .b = OperandOf(operands.right),
                               .epilogue = std::move(epilogue),
                               .output = OperandOf(operands.output),
                               .constant_b = operands.constant_right};
  // Over the output's axes, `a` stands still along n and `b` along m.
  const int m_axis = node.shape.rank() - 2;
  const int64_t a_k_stride = std::exchange(kernel.a.strides.back(), 0);
  const int64_t b_k_stride = std::exchange(kernel.b.strides[m_axis], 0);
  AxisMerger merger(
      node.shape,
      Pointers(kernel.epilogue.inputs, {&kernel.a, &kernel.b, &kernel.output}));
  // Batch axes that share one `b` fold into m.
  kernel.batch = merger.Merge(AxisRange(0, m_axis + 1));
  if (kernel.batch.empty() || kernel.b.strides.back() != 0) {
    kernel.batch.push_back(merger.Keep(-1));
  }
  kernel.m = kernel.batch.back();
  kernel.batch.pop_back();
  kernel.n = merger.Keep(m_axis + 1);
  kernel.k = operands.right.layout.shape[m_axis];
  kernel.a.strides.back() = a_k_stride;
  kernel.b.strides[kernel.batch.size()] = b_k_stride;
  return kernel;
}

backend::ConvolutionKernel Convolution(const Node& node,
                                       const ProductOperands& operands,
                                       backend::Epilogue epilogue) {
  const Dims& input = operands.left.layout.shape.dims();
  const Dims& weights = operands.right.layout.shape.dims();
  const int64_t groups = node.attributes[0];
  const size_t rank = input.size();
  const auto list = [&](size_t which) {
    const size_t begin = 1 + which * (rank - 2);
    return Part(node.attributes, begin, begin + rank - 2);
  };
  return {.dtype = operands.left.dtype,
          .batch = input[0],
          .groups = groups,
          .in_channels = weights[1],
          .out_channels = weights[0] / groups,
          .input_size = Part(input, 2, rank),
          .window = Part(weights, 2, rank),
          .output_size = Part(node.shape.dims(), 2, rank),
          .stride = list(0),
          .dilation = list(1),
          .padding_before = list(2),
          .epilogue = std::move(epilogue),
          .constant_weights = operands.constant_right};
}

// Splits `data` into the axes that indices walk and an operand over `shape`.
Operand SplitIndexed(const Place& data, size_t count, const Shape& shape,
                     std::vector<backend::IndexedAxis>& axes) {
  const Layout& layout = data.layout;
  Operand operand{data.dtype, Dims(shape.rank())};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    if (axes.size() < count) {
      axes.push_back({layout.shape[axis], layout.strides[axis]});
    } else if (layout.shape[axis] > 1) {
      operand.strides[axis + shape.rank() - layout.rank()] =
          layout.strides[axis];
    }
  }
  return operand;
}

backend::GatherKernel Gather(absl::Span<const Place> inputs,
                             const Place& output) {
  const Shape& shape = output.layout.shape;
  backend::GatherKernel kernel{.indices = OperandsOf(inputs.subspan(1)),
                               .output = OperandOf(output)};
  kernel.data =
      SplitIndexed(inputs[0], kernel.indices.size(), shape, kernel.axes);
  kernel.data.dtype = kernel.output.dtype = BitsOf(output.dtype);
  kernel.shape = AxisMerger(shape, Pointers(kernel.indices,
                                            {&kernel.data, &kernel.output}))
                     .Merge(AxisRange(0, shape.rank()));
  return kernel;
}

backend::ScatterKernel Scatter(const Node& node, absl::Span<const Place> inputs,
                               const Place& target) {
  const Shape& shape = inputs[0].layout.shape;
  backend::ScatterKernel kernel{
      .combine = static_cast<backend::Combine>(node.code),
      .updates = OperandOf(inputs[0]),
      .indices = OperandsOf(inputs.subspan(1))};
  kernel.target =
      SplitIndexed(target, kernel.indices.size(), shape, kernel.axes);
  if (kernel.combine == backend::Combine::kReplace) {
    kernel.updates.dtype = kernel.target.dtype = BitsOf(target.dtype);
  }
  kernel.shape = AxisMerger(shape, Pointers(kernel.indices,
                                            {&kernel.updates, &kernel.target}))
                     .Merge(AxisRange(0, shape.rank()));
  return kernel;
}

// Completes a Scan or a Sort kernel, moving the node's axis to the end.
template <typename Kernel>
Kernel AlongAxis(Kernel kernel, const Node& node, const Place& input,
                 const Place& output) {
  const int64_t axis = node.attributes[0];
  kernel.input = OperandOf(input);
  kernel.output = OperandOf(output);
  AxisMerger merger(node.shape, {&kernel.input, &kernel.output});
  kernel.shape = merger.Merge(AxesExcept(node.shape.rank(), {axis}));
  kernel.shape.push_back(merger.Keep(axis));
  return kernel;
}

backend::AttentionKernel Attention(const Node& node,
                                   absl::Span<const Place> inputs,
                                   const Place& output) {
  const int rows = node.shape.rank() - 2;
  std::vector<Operand> operands = OperandsOf(inputs);
  operands.push_back(OperandOf(output));
  backend::AttentionKernel kernel{
      .queries = node.shape[rows],
      .keys = inputs[1].layout.shape[rows],
      .key_size = inputs[1].layout.shape[rows + 1],
      .value_size = node.shape[rows + 1],
      .scale = std::bit_cast<double>(node.attributes[0]),
      .causal = node.attributes[1] != 0};
  kernel.batch =
      AxisMerger(node.shape, Pointers(operands, {})).Merge(AxisRange(0, rows));
  for (size_t i = 0; i < operands.size(); ++i) {
    const Dims& whole = (i < inputs.size() ? inputs[i] : output).layout.strides;
    operands[i].strides.insert(operands[i].strides.end(), whole.end() - 2,
                               whole.end());
  }
  kernel.query = operands[0];
  kernel.key = operands[1];
  kernel.value = operands[2];
  if (inputs.size() == 4) kernel.mask = operands[3];
  kernel.output = operands.back();
  return kernel;
}

backend::Kernel UnfusedKernel(const Node& node, absl::Span<const Place> inputs,
                              const Place& output) {
  const auto flag = [&](int i) { return node.attributes[i] != 0; };
  const int64_t columns = node.shape.rank() == 0 ? 1 : node.shape.dims().back();
  const int64_t rows = node.shape.num_elements() / columns;
  switch (node.kind) {
    case Kind::kGather:
      return Gather(inputs, output);
    case Kind::kScatter:
      return Scatter(node, inputs, output);
    case Kind::kScan:
      return AlongAxis(
          backend::ScanKernel{.reduction =
                                  static_cast<backend::Reduction>(node.code)},
          node, inputs[0], output);
    case Kind::kSort: {
      backend::SortKernel sort{.descending = flag(1), .gives_indices = flag(2)};
      if (flag(3)) sort.leading = node.attributes[3];
      return AlongAxis(std::move(sort), node, inputs[0], output);
    }
    case Kind::kSoftmax:
      return backend::SoftmaxKernel{node.dtype, rows, columns, flag(0)};
    case Kind::kNormalize:
      return backend::NormalizeKernel{
          node.dtype, rows,
          columns,    std::bit_cast<double>(node.attributes[0]),
          flag(1),    flag(2),
          flag(3)};
    default:
      return Attention(node, inputs, output);
  }
}

}  // namespace

Launch LowerCopy(Place from, Place to) {
  from.dtype = to.dtype = BitsOf(to.dtype);
  return LowerMap({.program = {{{backend::Op::kInput, to.dtype}}, {0}},
                   .inputs = {std::move(from)}},
                  {to});
}

Launch LowerMap(BoundProgram body, std::vector<Place> outputs) {
  const Layout& layout = outputs[0].layout;
  backend::MapKernel kernel{.program = std::move(body.program),
                            .inputs = OperandsOf(body.inputs),
                            .outputs = OperandsOf(outputs)};
  kernel.shape =
      AxisMerger(layout.shape,
                 Pointers(kernel.inputs, Pointers(kernel.outputs, {})))
          .Merge(SlowestFirst(AxisRange(0, layout.rank()), layout.strides));
  return MakeLaunch(std::move(kernel), {}, std::move(body), std::move(outputs));
}

Launch LowerReduce(const Node& node, BoundProgram body, Place output) {
  const Shape& shape = node.inputs[0].shape();
  backend::ReduceKernel kernel{
      .reduction = static_cast<backend::Reduction>(node.code),
      .program = std::move(body.program),
      .inputs = OperandsOf(body.inputs),
      .output = {output.dtype, Dims(shape.rank())}};
  const Dims kept = AxesExcept(shape.rank(), node.attributes);
  for (size_t i = 0; i < kept.size(); ++i) {
    kernel.output.strides[kept[i]] = output.layout.strides[i];
  }
  // Follow the first input through memory, unless indices fix the order.
  Dims reduced = node.attributes;
  if (!body.inputs.empty() &&
      kernel.reduction < backend::Reduction::kArgMinimum) {
    reduced = SlowestFirst(reduced, body.inputs[0].layout.strides);
  }
  AxisMerger merger(shape, Pointers(kernel.inputs, {&kernel.output}));
  kernel.shape = merger.Merge(kept);
  const size_t num_kept = kernel.shape.size();
  Dims extents = merger.Merge(reduced);
  if (extents.empty()) extents.push_back(merger.Keep(-1));
  kernel.shape.insert(kernel.shape.end(), extents.begin(), extents.end());
  kernel.num_reduced = static_cast<int>(extents.size());
  kernel.output.strides.resize(num_kept);
  return {std::move(kernel),
          std::move(body.inputs),
          {std::move(output)},
          std::move(body.scalars)};
}

Launch LowerProduct(const Node& node, ProductOperands operands) {
  backend::Epilogue epilogue{std::move(operands.epilogue.program),
                             OperandsOf(operands.epilogue.inputs),
                             operands.in_place};
  backend::Kernel kernel;
  if (node.kind == Kind::kProduct) {
    kernel = MatMul(node, operands, std::move(epilogue));
  } else {
    kernel = Convolution(node, operands, std::move(epilogue));
  }
  return MakeLaunch(std::move(kernel), {operands.left, operands.right},
                    std::move(operands.epilogue), {operands.output});
}

bool NeedsDenseOperands(const Node& node) {
  return node.kind == Kind::kSoftmax || node.kind == Kind::kNormalize ||
         node.kind == Kind::kConvolution;
}

Launch LowerUnfused(const Node& node, std::vector<Place> inputs, Place output) {
  backend::Kernel kernel = UnfusedKernel(node, inputs, output);
  return {std::move(kernel), std::move(inputs), {std::move(output)}};
}

}  // namespace strida::internal
