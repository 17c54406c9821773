#ifndef STRIDA_ONNX_RUNTIME_DATUM_H_
#define STRIDA_ONNX_RUNTIME_DATUM_H_

#include <cstdint>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {

// One tensor of a graph: a constant, whose elements the host has, or else an
// expression on the session's device.
class Cell {
 public:
  explicit Cell(TensorView<> constant) : constant_(std::move(constant)) {}
  explicit Cell(Expr expr) : expr_(std::move(expr)) {}

  bool is_constant() const { return constant_.has_value(); }
  const TensorView<>& constant() const { return constant_; }

  // A constant is uploaded on first use, which many threads may race to.
  Expr On(const Device& device);
  // The expression, with no upload: for its dtype and shape.
  Expr Peek() const { return is_constant() ? Expr(constant_) : expr_; }
  // Swaps an expression for its computed value.
  void Resolve(const TensorView<>& value) { expr_ = value; }

 private:
  const TensorView<> constant_;
  Expr expr_;
  std::mutex upload_mutex_;
};

// What flows along an edge. An optional is its content, or else nothing, which
// is also what an input that was left out is.
struct Datum {
  using Sequence = std::vector<std::shared_ptr<Cell>>;

  template <typename ConstantOrExpr>
  static Datum Of(ConstantOrExpr tensor) {
    return {std::make_shared<Cell>(std::move(tensor))};
  }
  static Datum Of(Sequence cells) {
    return {nullptr, std::make_shared<const Sequence>(std::move(cells))};
  }

  bool is_nothing() const { return tensor == nullptr && sequence == nullptr; }
  // The tensor, or the sequence's tensors.
  Sequence cells() const {
    if (sequence != nullptr) return *sequence;
    return tensor != nullptr ? Sequence{tensor} : Sequence{};
  }

  std::shared_ptr<Cell> tensor;
  std::shared_ptr<const Sequence> sequence;
};

// The elements of a tensor of any real dtype, cast to int64_t or double.
template <typename T>
absl::StatusOr<std::vector<T>> ReadAs(const TensorView<>& tensor);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_DATUM_H_
