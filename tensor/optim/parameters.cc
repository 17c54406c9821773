#include "strida/tensor/optim/parameters.h"

#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::optim {
namespace {

using internal::Invalid;

std::string Called(std::string_view name) {
  return absl::StrCat("parameter '", absl::Utf8SafeCHexEscape(name), "'");
}

absl::Status Missing(std::string_view name) {
  return absl::NotFoundError(absl::StrCat("there is no ", Called(name)));
}

absl::Status CheckTrainable(std::string_view name, DType dtype) {
  if (name.starts_with(Parameters::kStatePrefix)) {
    return Invalid(Called(name), " is named as an optimizer's state is");
  }
  if (IsFloat(dtype) && !IsStorageOnly(dtype)) return absl::OkStatus();
  return Invalid(Called(name), " is of ", dtype,
                 ", and cannot require a gradient");
}

}  // namespace

absl::Status Parameters::Add(std::string_view name, const Expr& initial,
                             bool requires_grad) {
  if (name.empty()) return Invalid("a parameter needs a name");
  if (entries_.contains(name)) {
    return absl::AlreadyExistsError(
        absl::StrCat("there is already a ", Called(name)));
  }
  if (requires_grad)
    STRIDA_RETURN_IF_ERROR(CheckTrainable(name, initial.dtype()));
  absl::StatusOr<Tensor<>> value = Eval(initial);
  STRIDA_RETURN_IF_ERROR(internal::Annotate(Called(name), value.status()));
  entries_.emplace(name, Entry{*std::move(value), requires_grad});
  return absl::OkStatus();
}

absl::Status Parameters::SetRequiresGrad(std::string_view name,
                                         bool requires_grad) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return Missing(name);
  Entry& entry = found->second;
  if (requires_grad)
    STRIDA_RETURN_IF_ERROR(CheckTrainable(name, entry.value.dtype()));
  entry.requires_grad = requires_grad;
  return absl::OkStatus();
}

Expr Parameters::operator[](std::string_view name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return Missing(name);
  return found->second.value;
}

absl::StatusOr<TensorMut<>> Parameters::Mut(std::string_view name) {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return Missing(name);
  return found->second.value.Mut();
}

}  // namespace strida::optim
