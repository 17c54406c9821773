#ifndef STRIDA_ONNX_RUNTIME_OPERATOR_H_
#define STRIDA_ONNX_RUNTIME_OPERATOR_H_

#include <cstddef>
#include <cstdint>
#include <string_view>

namespace strida::onnx {
struct CustomOperator;
}  // namespace strida::onnx

namespace strida::onnx::internal {

class Call;
struct Outputs;

enum class Role : uint8_t {
  kPlain,
  kDescribes,  // Gives a constant, and needs none of its input's elements.
  kProduct,    // Of its first two inputs.
  kAlone,      // Never in a plan: it loops, draws, or works on a sequence.
};

// What decides where a graph is cut.
struct Traits {
  constexpr bool IsSteeredBy(size_t input) const {
    return input < 8 && (steering >> input & 1) != 0;
  }

  Role role = Role::kPlain;
  uint8_t steering = 0;
  // The input that it only multiplies by, from the right, and transposed if it
  // has "transB". A constant there is packed.
  int8_t matrix = -1;
};

inline constexpr Traits kOnlyDescribes = {Role::kDescribes};
inline constexpr Traits kIsProduct = {Role::kProduct};
template <int kInput>
inline constexpr Traits kMultipliesBy = {
    .role = kInput == 1 ? Role::kProduct : Role::kPlain, .matrix = kInput};
inline constexpr Traits kRunsAlone = {Role::kAlone};
// Of an operator that needs these inputs' elements to be lowered, such as a
// shape. A node runs alone if one of them depends on the data.
template <int... kInputs>
inline constexpr Traits kSteeredBy = {.steering = (... | (1 << kInputs))};

inline constexpr int kAnyCount = INT32_MAX;

// A row of the table of operators.
struct Operator {
  std::string_view name;
  int since;  // The first opset in which `lower` is right.
  int min_inputs;
  int max_inputs;
  // Their names in any opset, with spaces between and '!' after a required one.
  std::string_view attributes;
  Outputs (*lower)(Call& call);
  Traits traits = {};
  const CustomOperator* custom = nullptr;  // Set if it is a user's.
};

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_OPERATOR_H_
