#ifndef STRIDA_ONNX_RUNTIME_CUSTOM_OPERATOR_H_
#define STRIDA_ONNX_RUNTIME_CUSTOM_OPERATOR_H_

// An operator of your own, for SessionOptions::operators.
//
//   onnx::CustomOperator scale = {
//       .domain = "com.example", .name = "Scale", .attributes = {"by"},
//       .lower = [](onnx::OperatorCall& call) {
//         return std::vector{call[0] * call.Float("by", 1)};
//       }};

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx {

namespace internal {
class Call;
}  // namespace internal

// One node, as its operator sees it. Asking for a missing input, or for an
// attribute as the wrong type, gives something harmless and fails the node.
class OperatorCall {
 public:
  explicit OperatorCall(internal::Call& call) : call_(call) {}

  // Of the operator's domain, as the model imports it.
  int64_t version() const;
  // Where the inputs are, and where new tensors must be made. It is the CPU if
  // the inputs are all constants.
  const Device& device() const;

  int num_inputs() const;
  int num_outputs() const;
  bool Has(int input) const;  // False if it is left out.
  Expr operator[](int input) const;
  // The elements of an input that the operator lists in `steered_by`.
  std::vector<int64_t> ReadInts(int input) const;
  std::vector<double> ReadFloats(int input) const;

  bool Has(std::string_view attribute) const;
  int64_t Int(std::string_view attribute, int64_t missing = 0) const;
  double Float(std::string_view attribute, double missing = 0) const;
  // These are empty if the attribute is missing.
  std::string String(std::string_view attribute) const;
  std::vector<int64_t> Ints(std::string_view attribute) const;
  std::vector<double> Floats(std::string_view attribute) const;
  std::vector<std::string> Strings(std::string_view attribute) const;
  // A tensor attribute, which must be there.
  Expr Constant(std::string_view attribute) const;

 private:
  internal::Call& call_;
};

// Set one of the two functions. It gives the outputs in order, and may be
// called from many threads at once.
struct CustomOperator {
  std::string domain = {};  // Empty for the default one.
  std::string name = {};
  int64_t first_version = 1;
  int64_t last_version = INT64_MAX;
  // A node that has any other is refused by its name.
  std::vector<std::string> attributes = {};
  // The inputs, among the first 8, whose elements `lower` reads, such as a
  // shape. A node is planned for each of their values.
  std::vector<int> steered_by = {};

  // Builds expressions, which fuse with their neighbours and run on any device.
  // It is called when the node is planned, not in each run, and its inputs may
  // be placeholders.
  std::function<absl::StatusOr<std::vector<Expr>>(OperatorCall&)> lower = {};
  // For what expressions cannot say. It is called in each run with the inputs
  // on the CPU, where one that is left out has no value.
  std::function<absl::StatusOr<std::vector<Tensor<>>>(
      OperatorCall&, absl::Span<const TensorView<>>)>
      run_on_host = {};
};

}  // namespace strida::onnx

#endif  // STRIDA_ONNX_RUNTIME_CUSTOM_OPERATOR_H_
