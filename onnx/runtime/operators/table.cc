#include "strida/onnx/runtime/operators/table.h"

#include <algorithm>
#include <string_view>
#include <vector>

#include "absl/base/no_destructor.h"
#include "strida/onnx/runtime/call.h"

namespace strida::onnx::internal {

const std::vector<const Operator*>& AllOperators() {
  static const absl::NoDestructor<std::vector<const Operator*>> kAll([] {
    std::vector<const Operator*> all;
    for (const Family family :
         {ActivationOperators(),    AttentionOperators(),
          CastOperators(),          ControlFlowOperators(),
          ConvolutionOperators(),   ElementwiseOperators(),
          GeneratorOperators(),     IndexingOperators(),
          LossOperators(),          NormalizationOperators(),
          PoolingOperators(),       ProductOperators(),
          QuantizationOperators(),  RecurrentOperators(),
          ReductionOperators(),     ResizeOperators(),
          SamplingOperators(),      SelectionOperators(),
          SequenceOperators(),      ShapeOperators(),
          IntegerProductOperators()}) {
      for (const Operator& op : family) all.push_back(&op);
    }
    std::sort(all.begin(), all.end(), [](const Operator* a, const Operator* b) {
      return a->name < b->name;
    });
    return all;
  }());
  return *kAll;
}

const Operator* FindIn(Family family, std::string_view name) {
  const Operator* found = std::ranges::find(family, name, &Operator::name);
  return found != family.end() ? found : nullptr;
}

const Operator* FindOperator(std::string_view domain, std::string_view name) {
  if (domain == "com.microsoft") return FindIn(MicrosoftOperators(), name);
  if (!domain.empty()) return nullptr;
  const std::vector<const Operator*>& all = AllOperators();
  const auto it =
      std::partition_point(all.begin(), all.end(),
                           [&](const Operator* op) { return op->name < name; });
  return it != all.end() && (*it)->name == name ? *it : nullptr;
}

}  // namespace strida::onnx::internal
