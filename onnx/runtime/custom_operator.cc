#include "strida/onnx/runtime/custom_operator.h"

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/expr.h"

namespace strida::onnx {

int64_t OperatorCall::version() const { return call_.opset(); }
const Device& OperatorCall::device() const { return call_.device(); }
int OperatorCall::num_inputs() const { return call_.num_inputs(); }
int OperatorCall::num_outputs() const { return call_.num_outputs(); }
bool OperatorCall::Has(int input) const { return call_.Has(input); }
Expr OperatorCall::operator[](int input) const { return call_[input]; }

std::vector<int64_t> OperatorCall::ReadInts(int input) const {
  return call_.ReadInts(input);
}
std::vector<double> OperatorCall::ReadFloats(int input) const {
  return call_.ReadFloats(input);
}

bool OperatorCall::Has(std::string_view attribute) const {
  return call_.Has(attribute);
}
int64_t OperatorCall::Int(std::string_view attribute, int64_t missing) const {
  return call_.Int(attribute, missing);
}
double OperatorCall::Float(std::string_view attribute, double missing) const {
  return call_.Float(attribute, missing);
}
std::string OperatorCall::String(std::string_view attribute) const {
  return call_.Get<std::string>(attribute);
}
std::vector<int64_t> OperatorCall::Ints(std::string_view attribute) const {
  return call_.Get<internal::Ints>(attribute);
}
std::vector<double> OperatorCall::Floats(std::string_view attribute) const {
  return call_.Get<internal::Floats>(attribute);
}
std::vector<std::string> OperatorCall::Strings(
    std::string_view attribute) const {
  return call_.Get<std::vector<std::string>>(attribute);
}

Expr OperatorCall::Constant(std::string_view attribute) const {
  if (!Has(attribute)) call_.Fail("attribute '", attribute, "' is missing");
  return call_.ExprOf(call_.Get<internal::Datum>(attribute));
}

}  // namespace strida::onnx
