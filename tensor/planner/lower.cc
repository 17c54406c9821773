#include "strida/tensor/planner/lower.h"

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/axis_merger.h"
#include "strida/tensor/backend/kernel.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/backend/routine.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/quantized.h"
#include "strida/tensor/planner/launch.h"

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

// A zero point, whose axes of extent 1 repeat over the output's.
Operand Repeated(const Place& place) {
  Operand operand = OperandOf(place);
  for (int axis = 0; axis < place.layout.rank(); ++axis) {
    if (place.layout.shape[axis] == 1) operand.strides[axis] = 0;
  }
  return operand;
}

backend::MatMulKernel MatMul(const Node& node, const ProductOperands& operands,
                             backend::Epilogue epilogue) {
  backend::MatMulKernel kernel{.a = OperandOf(operands.left),
                               .b = OperandOf(operands.right),
                               .epilogue = std::move(epilogue),
                               .output = OperandOf(operands.output),
                               .constant_b = operands.constant_right};
  std::vector<Operand*> all = {&kernel.a, &kernel.b, &kernel.output};
  if (node.kind == Kind::kQuantizedProduct) {
    const auto quantized = node.Get<graph::QuantizedProductAttributes>();
    kernel.b_quantized = graph::MatrixOf(node);
    kernel.rounds_a = quantized.rounds_a;
    if (quantized.normalizes_a) kernel.a_norm = {quantized.epsilon};
  } else if (node.kind == Kind::kFoldedProduct) {
    const auto folded = node.Get<graph::FoldedProductAttributes>();
    const Shape& tiles = operands.right.layout.shape;
    if (folded.tiled)
      kernel.b_tiles = {tiles[2] * tiles[4], tiles[3], tiles[4]};
    if (folded.normalizes_a) kernel.a_norm = {folded.epsilon};
    if (folded.has_a_zero) {
      all.push_back(&kernel.a_zero.emplace(Repeated(operands.others.front())));
    }
    if (folded.has_b_zero) {
      all.push_back(&kernel.b_zero.emplace(Repeated(operands.others.back())));
    }
  }
  if (HasPackedRight(node)) kernel.b.strides = Dims(node.shape.rank());
  // Over the output's axes, `a` stands still along n and `b` along m.
  const int m_axis = node.shape.rank() - 2;
  const int64_t a_k_stride = std::exchange(kernel.a.strides.back(), 0);
  const int64_t b_k_stride = std::exchange(kernel.b.strides[m_axis], 0);
  AxisMerger merger(node.shape,
                    Pointers(kernel.epilogue.inputs, std::move(all)));
  // Batch axes that share one `b` fold into m.
  kernel.batch = merger.Merge(AxisRange(0, m_axis + 1));
  if (kernel.batch.empty() || kernel.b.strides.back() != 0 ||
      (kernel.b_zero && kernel.b_zero->strides.back() != 0)) {
    kernel.batch.push_back(merger.Keep(-1));
  }
  kernel.m = kernel.batch.back();
  kernel.batch.pop_back();
  kernel.n = merger.Keep(m_axis + 1);
  kernel.k = operands.left.layout.shape[m_axis + 1];
  kernel.a.strides.back() = a_k_stride;
  kernel.b.strides[kernel.batch.size()] = b_k_stride;
  return kernel;
}

backend::ConvolutionKernel Convolution(const Node& node,
                                       const ProductOperands& operands,
                                       backend::Epilogue epilogue) {
  const Dims& input = operands.left.layout.shape.dims();
  const Dims& weights = operands.right.layout.shape.dims();
  auto attributes = node.Get<graph::ConvolutionAttributes>();
  const size_t rank = input.size();
  std::optional<backend::ConvolutionKernel::Bytes> bytes;
  if (IsInteger(node.dtype)) {
    bytes = {operands.right.dtype, attributes.has_input_zero,
             attributes.has_weights_zero};
  }
  return {.dtype = operands.left.dtype,
          .batch = input[0],
          .groups = attributes.groups,
          .in_channels = weights[1],
          .out_channels = weights[0] / attributes.groups,
          .input_size = Part(input, 2, rank),
          .window = Part(weights, 2, rank),
          .output_size = Part(node.shape.dims(), 2, rank),
          .stride = std::move(attributes.stride),
          .dilation = std::move(attributes.dilation),
          .padding_before = std::move(attributes.before),
          .epilogue = std::move(epilogue),
          .constant_weights = operands.constant_right,
          .bytes = bytes};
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
      .combine = node.Get<graph::ScatterAttributes>().combine,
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

// Completes a Scan or a Sort kernel, moving `axis` to the end.
template <typename Kernel>
Kernel AlongAxis(Kernel kernel, int64_t axis, const Place& input,
                 const Place& output) {
  const Shape& shape = output.layout.shape;
  kernel.input = OperandOf(input);
  kernel.output = OperandOf(output);
  AxisMerger merger(shape, {&kernel.input, &kernel.output});
  kernel.shape = merger.Merge(AxesExcept(shape.rank(), {axis}));
  kernel.shape.push_back(merger.Keep(axis));
  return kernel;
}

// Lone queries that share their keys become the rows of one matrix, so that the
// keys are read once.
void StackLoneQueries(backend::AttentionKernel& kernel) {
  if (kernel.queries != 1 || kernel.causal || kernel.batch.empty()) return;
  const size_t axis = kernel.batch.size() - 1;
  std::vector<Operand*> shared = {&kernel.key, &kernel.value};
  if (kernel.key_length) shared.push_back(&*kernel.key_length);
  const auto moves = [&](const Operand* x) { return x->strides[axis] != 0; };
  if (absl::c_any_of(shared, moves)) return;
  for (Operand* x : shared) x->strides.erase(x->strides.begin() + axis);
  for (Operand* x :
       {&kernel.query, &kernel.output, kernel.mask ? &*kernel.mask : nullptr}) {
    if (x != nullptr) x->strides.erase(x->strides.begin() + axis + 1);
  }
  kernel.queries = kernel.batch.back();
  kernel.batch.pop_back();
}

backend::AttentionKernel Attention(const Node& node,
                                   absl::Span<const Place> inputs,
                                   const Place& output) {
  const auto attributes = node.Get<graph::AttentionAttributes>();
  const int rows = node.shape.rank() - 2;
  std::vector<Operand> operands = OperandsOf(inputs);
  operands.push_back(OperandOf(output));
  backend::AttentionKernel kernel{
      .queries = node.shape[rows],
      .keys = inputs[1].layout.shape[rows],
      .key_size = inputs[1].layout.shape[rows + 1],
      .value_size = node.shape[rows + 1],
      .scale = attributes.scale,
      .causal = attributes.causal,
      .nan_if_unseen = attributes.nan_if_unseen,
      .lowest_replaces = attributes.lowest_replaces};
  kernel.batch =
      AxisMerger(node.shape, Pointers(operands, {})).Merge(AxisRange(0, rows));
  for (size_t i = 0; i < operands.size(); ++i) {
    const Dims& whole = (i < inputs.size() ? inputs[i] : output).layout.strides;
    operands[i].strides.insert(operands[i].strides.end(), whole.begin() + rows,
                               whole.end());
  }
  auto next = operands.begin();
  kernel.query = *next++;
  kernel.key = *next++;
  kernel.value = *next++;
  if (attributes.has_mask) kernel.mask = *next++;
  if (attributes.has_key_length) kernel.key_length = *next++;
  if (attributes.has_causal_offset) kernel.causal_offset = *next++;
  kernel.output = *next;
  StackLoneQueries(kernel);
  return kernel;
}

absl::StatusOr<backend::Kernel> UnfusedKernel(const Node& node,
                                              absl::Span<const Place> inputs,
                                              const Place& output) {
  const int64_t columns = node.shape.rank() == 0 ? 1 : node.shape.dims().back();
  const int64_t rows = node.shape.num_elements() / columns;
  switch (node.kind) {
    case Kind::kGather:
      return Gather(inputs, output);
    case Kind::kScatter:
      return Scatter(node, inputs, output);
    case Kind::kScan: {
      const auto [reduction, axis] = node.Get<graph::ScanAttributes>();
      return AlongAxis(backend::ScanKernel{.reduction = reduction}, axis,
                       inputs[0], output);
    }
    case Kind::kSort: {
      const auto sort = node.Get<graph::SortAttributes>();
      backend::SortKernel kernel{.descending = sort.descending,
                                 .gives_indices = sort.gives_indices};
      if (sort.leading != 0) kernel.leading = sort.leading;
      return AlongAxis(std::move(kernel), sort.axis, inputs[0], output);
    }
    case Kind::kSoftmax:
      return backend::SoftmaxKernel{
          node.dtype, rows, columns,
          node.Get<graph::SoftmaxAttributes>().logarithm};
    case Kind::kNormalize: {
      const auto [epsilon, centered, has_scale, has_bias] =
          node.Get<graph::NormalizeAttributes>();
      return backend::NormalizeKernel{node.dtype, rows,      columns, epsilon,
                                      centered,   has_scale, has_bias};
    }
    case Kind::kAttention:
      return Attention(node, inputs, output);
    default:
      return absl::InternalError(absl::StrCat(
          "no kernel computes a node of kind ", static_cast<int>(node.kind)));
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
  auto [reduction, reduced] = node.Get<graph::ReduceAttributes>();
  backend::ReduceKernel kernel{.reduction = reduction,
                               .program = std::move(body.program),
                               .inputs = OperandsOf(body.inputs),
                               .output = {output.dtype, Dims(shape.rank())}};
  const Dims kept = AxesExcept(shape.rank(), reduced);
  for (size_t i = 0; i < kept.size(); ++i) {
    kernel.output.strides[kept[i]] = output.layout.strides[i];
  }
  // Follow the first input through memory, unless indices fix the order.
  if (!body.inputs.empty() && !GivesIndex(reduction)) {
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

bool HasPackedRight(const Node& node) {
  return node.kind == Kind::kQuantizedProduct ||
         (node.kind == Kind::kFoldedProduct &&
          node.Get<graph::FoldedProductAttributes>().tiled);
}

bool NormalizesLeft(const Node& node) {
  return node.kind == Kind::kQuantizedProduct
             ? node.Get<graph::QuantizedProductAttributes>().normalizes_a
             : node.kind == Kind::kFoldedProduct &&
                   node.Get<graph::FoldedProductAttributes>().normalizes_a;
}

Launch LowerProduct(const Node& node, ProductOperands operands) {
  backend::Epilogue epilogue{std::move(operands.epilogue.program),
                             OperandsOf(operands.epilogue.inputs),
                             operands.in_place};
  backend::Kernel kernel;
  if (node.kind == Kind::kConvolution) {
    kernel = Convolution(node, operands, std::move(epilogue));
  } else {
    kernel = MatMul(node, operands, std::move(epilogue));
  }
  std::vector<Place> reads = std::move(operands.others);
  reads.insert(reads.begin(), {operands.left, operands.right});
  Launch launch = MakeLaunch(std::move(kernel), std::move(reads),
                             std::move(operands.epilogue), {operands.output});
  if (operands.constant_right) launch.constant_slot = operands.right.slot;
  return launch;
}

bool NeedsDenseOperands(const Node& node) {
  if (node.kind == Kind::kRoutine) {
    return node.Get<graph::RoutineAttributes>().routine->needs_dense_operands;
  }
  return node.kind == Kind::kSoftmax || node.kind == Kind::kNormalize ||
         node.kind == Kind::kConvolution;
}

Launch LowerRoutine(const Node& node, std::vector<Place> inputs,
                    std::vector<Place> outputs) {
  const auto arrays = [](absl::Span<const Place> places) {
    std::vector<backend::RoutineKernel::Array> list;
    for (const auto& [slot, dtype, layout] : places) {
      list.push_back({dtype, layout.shape.dims(), layout.strides});
    }
    return list;
  };
  auto attributes = node.Get<graph::RoutineAttributes>();
  backend::RoutineKernel kernel = {attributes.routine,
                                   std::move(attributes.own), arrays(inputs),
                                   arrays(outputs)};
  return {std::move(kernel), std::move(inputs), std::move(outputs)};
}

absl::StatusOr<Launch> LowerUnfused(const Node& node, std::vector<Place> inputs,
                                    Place output) {
  STRIDA_ASSIGN_OR_RETURN(backend::Kernel kernel,
                          UnfusedKernel(node, inputs, output));
  return Launch{std::move(kernel), std::move(inputs), {std::move(output)}};
}

}  // namespace strida::internal
