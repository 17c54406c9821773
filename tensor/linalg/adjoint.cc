#include "strida/tensor/linalg/adjoint.h"

#include <cstddef>
#include <string_view>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/ops/creation.h"

namespace strida::internal::linalg {

Expr Adjoint::result(int index) const {
  const graph::ResultType type = graph::ResultsOf(backward_.node())[index];
  return graph::Output(backward_.value, index, type.dtype, type.shape);
}

Expr Adjoint::cotangent(int index) const {
  const Expr zeros = ZerosLike(result(index));
  return has_cotangent(index) ? backward_.cotangents[index].value_or(zeros)
                              : zeros;
}

bool Adjoint::flag(size_t from_end) const {
  const Dims words = backward_.node().Get<graph::RoutineAttributes>().own;
  return words[words.size() - from_end] != 0;
}

graph::Cotangents Adjoint::Apply(
    graph::Cotangents (*rule)(const Adjoint&)) const {
  // See Arguments::Encode.
  const auto dtype = static_cast<DType>(
      backward_.node().Get<graph::RoutineAttributes>().own[1]);
  return IsComplex(dtype) ? Refuse("for complex matrices") : rule(*this);
}

graph::Cotangents Adjoint::Refuse(std::string_view when) const {
  const graph::Node& call = backward_.node();
  return graph::Cotangents(
      call.inputs.size(),
      Expr(absl::UnimplementedError(
          absl::StrCat(call.operation->name, " has no gradient ", when))));
}

}  // namespace strida::internal::linalg
