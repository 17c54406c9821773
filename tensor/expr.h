#ifndef STRIDA_TENSOR_EXPR_H_
#define STRIDA_TENSOR_EXPR_H_

#include <concepts>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "strida/tensor/array/handle.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"

namespace strida {

namespace graph {
struct Node;
}  // namespace graph

// A computation that has not run yet, or else the first error met in building
// it. Operations take and return it, checking shapes and dtypes as they go, and
// Eval() runs it. It keeps its input tensors alive and reads them when it is
// evaluated, not when it is built.
//
// Immutable and cheap to copy; any number of threads may use one at once.
class Expr {
 public:
  // An error, as is a moved-from Expr.
  Expr() = default;

  // NOLINTBEGIN(google-explicit-constructor): operands convert by design.
  Expr(const internal::TensorHandle& tensor);
  // A C++ number takes its dtype from the operand that it meets, and on its own
  // is bool, i64 (u64 past that), f64 or c128.
  Expr(const Scalar& scalar);
  template <Element T>
  Expr(T value) : Expr(Scalar(value)) {}
  // Carries an error on, so that one check serves a whole statement.
  template <std::derived_from<internal::TensorHandle> T>
  Expr(const absl::StatusOr<T>& tensor)
      : Expr(tensor.ok() ? Expr(*tensor) : Expr(tensor.status())) {}
  // An error. This lets a function that returns Expr use the status macros.
  Expr(absl::Status error);
  // NOLINTEND(google-explicit-constructor)

  Expr(const Expr& other) noexcept;
  Expr(Expr&& other) noexcept : node_(std::exchange(other.node_, nullptr)) {}
  Expr& operator=(Expr other) noexcept {
    std::swap(node_, other.node_);
    return *this;
  }
  ~Expr() {
    if (node_ != nullptr) Release(node_);
  }

  bool ok() const;
  absl::Status status() const;

  // For an error these are f32, rank 0 and no device. An expression of nothing
  // but C++ numbers has no device either.
  DType dtype() const;
  const Shape& shape() const;
  int rank() const { return shape().rank(); }
  const Device& device() const;

 private:
  friend struct graph::Node;
  static void Release(graph::Node* node);

  graph::Node* node_ = nullptr;
};

}  // namespace strida

#endif  // STRIDA_TENSOR_EXPR_H_
