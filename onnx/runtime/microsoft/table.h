#ifndef STRIDA_ONNX_RUNTIME_MICROSOFT_TABLE_H_
#define STRIDA_ONNX_RUNTIME_MICROSOFT_TABLE_H_

// The operators of the domain com.microsoft, which onnxruntime's tools write.

#include <vector>

#include "strida/onnx/runtime/operator.h"
#include "strida/onnx/runtime/operators/table.h"

namespace strida::onnx::internal {

Family MicrosoftAttentionOperators();
Family MicrosoftBlockOperators();
Family MicrosoftFusedOperators();
Family MicrosoftIntegerOperators();
Family MicrosoftNormalizationOperators();

// All of them, by name.
std::vector<const Operator*> MicrosoftOperators();

// What the loader puts in the place of MatMulNBits: its input 1 is the f32
// values, and 2 to 4 are gone.
const Operator& PackedProduct();

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_MICROSOFT_TABLE_H_
