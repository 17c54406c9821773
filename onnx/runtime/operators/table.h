#ifndef STRIDA_ONNX_RUNTIME_OPERATORS_TABLE_H_
#define STRIDA_ONNX_RUNTIME_OPERATORS_TABLE_H_

// The table of operators. Each family's file holds its rows.

#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"

namespace strida::onnx::internal {

using Family = absl::Span<const Operator>;

Family ActivationOperators();
Family AttentionOperators();
Family CastOperators();
Family ControlFlowOperators();
Family ConvolutionOperators();
Family ElementwiseOperators();
Family GeneratorOperators();
Family IndexingOperators();
Family LossOperators();
Family NormalizationOperators();
Family PoolingOperators();
Family ProductOperators();
Family QuantizationOperators();
Family RecurrentOperators();
Family ReductionOperators();
Family ResizeOperators();
Family SamplingOperators();
Family SelectionOperators();
Family SequenceOperators();
Family ShapeOperators();

// Of the default domain, by name.
const std::vector<const Operator*>& AllOperators();
// Null if there is none.
const Operator* FindOperator(std::string_view name);

// What runs a model-local function, which is its attribute "body".
const Operator& FunctionCall();

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATORS_TABLE_H_
