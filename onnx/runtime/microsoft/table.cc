#include "strida/onnx/runtime/microsoft/table.h"

#include <vector>

#include "strida/onnx/runtime/operator.h"
#include "strida/onnx/runtime/operators/table.h"

namespace strida::onnx::internal {

std::vector<const Operator*> MicrosoftOperators() {
  return Sorted({MicrosoftAttentionOperators(), MicrosoftBlockOperators(),
                 MicrosoftFusedOperators(), MicrosoftIntegerOperators(),
                 MicrosoftNormalizationOperators()});
}

}  // namespace strida::onnx::internal
