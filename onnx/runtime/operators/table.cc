#include "strida/onnx/runtime/operators/table.h"

#include <algorithm>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "strida/onnx/runtime/call.h"

namespace strida::onnx::internal {

std::vector<const Operator*> Sorted(std::initializer_list<Family> families) {
  std::vector<const Operator*> all;
  for (const Family family : families) {
    for (const Operator& op : family) all.push_back(&op);
  }
  std::ranges::sort(all, {}, &Operator::name);
  return all;
}

const std::vector<const Operator*>& AllOperators() {
  static const absl::NoDestructor<std::vector<const Operator*>> kAll(
      Sorted({ActivationOperators(),     AttentionOperators(),
              CastOperators(),           ControlFlowOperators(),
              ConvolutionOperators(),    ElementwiseOperators(),
              GeneratorOperators(),      IndexingOperators(),
              IntegerProductOperators(), LossOperators(),
              NormalizationOperators(),  PackingOperators(),
              PoolingOperators(),        ProductOperators(),
              QuantizationOperators(),   RecurrentOperators(),
              ReductionOperators(),      RegionOperators(),
              ResizeOperators(),         SamplingOperators(),
              SelectionOperators(),      SequenceOperators(),
              ShapeOperators(),          SignalOperators(),
              SuppressionOperators()}));
  return *kAll;
}

const Operator* FindIn(Family family, std::string_view name) {
  const Operator* found = std::ranges::find(family, name, &Operator::name);
  return found != family.end() ? found : nullptr;
}

const Operator* FindOperator(std::string_view name) {
  const std::vector<const Operator*>& all = AllOperators();
  const auto it =
      std::partition_point(all.begin(), all.end(),
                           [&](const Operator* op) { return op->name < name; });
  return it != all.end() && (*it)->name == name ? *it : nullptr;
}

}  // namespace strida::onnx::internal
