#ifndef STRIDA_TENSOR_OPTIM_PARAMETERS_H_
#define STRIDA_TENSOR_OPTIM_PARAMETERS_H_

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/tensor.h"

namespace strida::optim {

// A model's tensors by name, with the state of its optimizer.
// serde/checkpoint.h loads and saves them. A tensor stays where it is for as
// long as the collection or a plan holds it. For one thread at a time.
class Parameters {
 public:
  struct Entry {
    Tensor<> value;
    bool requires_grad;
  };
  using Entries = std::map<std::string, Entry, std::less<>>;

  // The optimizers' own tensors have names that start so.
  static constexpr std::string_view kStatePrefix = "optimizer.";

  // Evaluates `initial` into a tensor with a new name. One that
  // `requires_grad` is of real floats.
  absl::Status Add(std::string_view name, const Expr& initial,
                   bool requires_grad = true);
  // Chooses whether steps that are built from now on train it.
  absl::Status SetRequiresGrad(std::string_view name, bool requires_grad);

  // The tensor to read, or an error.
  Expr operator[](std::string_view name) const;
  // The tensor to write, as batch normalization does its statistics.
  absl::StatusOr<TensorMut<>> Mut(std::string_view name);

  const Entries& entries() const { return entries_; }

 private:
  Entries entries_;
};

}  // namespace strida::optim

#endif  // STRIDA_TENSOR_OPTIM_PARAMETERS_H_
