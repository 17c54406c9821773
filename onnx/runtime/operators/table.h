#ifndef STRIDA_ONNX_RUNTIME_OPERATORS_TABLE_H_
#define STRIDA_ONNX_RUNTIME_OPERATORS_TABLE_H_

// The table of operators. Each family's file holds its rows.

#include <initializer_list>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"

namespace strida::onnx::internal {

// The last of the default domain that the operators are right for.
inline constexpr int kMaxOpset = 29;

using Family = absl::Span<const Operator>;

Family ActivationOperators();
Family AttentionOperators();
Family CastOperators();
Family ControlFlowOperators();
Family ConvolutionOperators();
Family ElementwiseOperators();
Family GeneratorOperators();
Family IndexingOperators();
Family IntegerProductOperators();
Family LossOperators();
Family NormalizationOperators();
Family PackingOperators();
Family PoolingOperators();
Family ProductOperators();
Family QuantizationOperators();
Family RecurrentOperators();
Family ReductionOperators();
Family RegionOperators();
Family ResizeOperators();
Family SamplingOperators();
Family SelectionOperators();
Family SequenceOperators();
Family ShapeOperators();
Family SignalOperators();
Family SuppressionOperators();

// The rows of `families`, by name.
std::vector<const Operator*> Sorted(std::initializer_list<Family> families);
// Of the default domain, by name.
const std::vector<const Operator*>& AllOperators();
// These give null if there is none.
const Operator* FindOperator(std::string_view name);
const Operator* FindIn(Family family, std::string_view name);

// What the loader puts in the place of the operators of these names. Conv, Gemm
// and MatMul take bytes for their two operands, any bias, the operands' zero
// points, and the f32 scale of the sums. MatMulInteger takes two more inputs,
// whose product scales its sums as f32.
Family ScaledIntegerForms();

// The same for the Where that ends an atan2. It takes y and x too, and its last
// choice is 0 where both are.
const Operator& ChoiceOfAngle();

// What runs a model-local function, which is its attribute "body".
const Operator& FunctionCall();

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATORS_TABLE_H_
