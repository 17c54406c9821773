#ifndef STRIDA_ONNX_RUNTIME_DATUM_H_
#define STRIDA_ONNX_RUNTIME_DATUM_H_

#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "strida/tensor/backend/device.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {

// One tensor of a graph: a constant, whose elements the host has; data that is
// computed; or an expression on the session's device.
class Cell {
 public:
  using Taker = std::function<Expr(const Expr& indices, int axis)>;

  Cell(TensorView<> tensor, bool is_constant)
      : tensor_(std::move(tensor)), is_constant_(is_constant) {}
  explicit Cell(Expr expr) : expr_(std::move(expr)) {}
  // On the device. As an expression it is made dense each time it is used.
  explicit Cell(std::shared_ptr<const SparseTensor> sparse);

  bool is_constant() const { return is_constant_; }
  bool is_packed() const { return is_packed_; }
  const SparseTensor* sparse() const { return sparse_.get(); }
  // Has no value for an expression. Data may be on the host.
  const TensorView<>& tensor() const { return tensor_; }

  // These upload on first use, which many threads may race to.
  Expr On(const Device& device);
  Expr TransposedOn(const Device& device);
  Expr TakenOn(const Device& device, const Expr& indices, int axis);
  absl::StatusOr<TensorView<>> TensorOn(const Device& device);
  // The expression, with no upload: for its dtype and shape.
  Expr Peek() const { return tensor_.has_value() ? Expr(tensor_) : expr_; }

  // Swaps an expression for its computed value.
  void Resolve(const TensorView<>& value);
  // Swaps a constant matrix for Prepack's copy of it, or of its transpose.
  void HoldPacked(const Expr& packed, bool transposed);
  // These fill a cell whose expression stood for a weight: with its elements,
  // or with an expression and a cheaper way to take from it.
  void HoldConstant(const TensorView<>& value);
  void HoldTable(Expr values, Taker taker);

 private:
  TensorView<> tensor_;
  bool is_constant_ = false;
  bool is_packed_ = false;
  Expr expr_;
  Expr transposed_;
  Taker taker_;
  std::shared_ptr<const SparseTensor> sparse_;
  std::mutex upload_mutex_;
  std::unique_ptr<TensorView<>> uploaded_;
};

using Cells = std::vector<std::shared_ptr<Cell>>;

// An immutable list that shares its storage with those it was appended to, so a
// loop that builds one takes linear time. For one thread: no constant is one.
class Sequence {
 public:
  explicit Sequence(Cells cells)
      : size_(cells.size()),
        storage_(std::make_shared<Cells>(std::move(cells))) {}

  size_t size() const { return size_; }
  std::shared_ptr<Cell> operator[](size_t i) const { return (*storage_)[i]; }
  Cells cells() const { return {storage_->data(), storage_->data() + size_}; }
  Sequence Append(std::shared_ptr<Cell> cell) const;

 private:
  size_t size_;
  std::shared_ptr<Cells> storage_;
};

// What flows along an edge. An optional is its content, or else nothing, which
// is also what an input that was left out is.
struct Datum {
  static Datum Of(TensorView<> constant) {
    return {std::make_shared<Cell>(std::move(constant), true)};
  }
  static Datum OfData(TensorView<> data) {
    return {std::make_shared<Cell>(std::move(data), false)};
  }
  static Datum Of(Expr expr) {
    return {std::make_shared<Cell>(std::move(expr))};
  }
  static Datum Of(Sequence list) {
    return {nullptr, std::make_shared<const Sequence>(std::move(list))};
  }
  static Datum Of(Cells cells) { return Of(Sequence(std::move(cells))); }

  bool is_nothing() const { return tensor == nullptr && sequence == nullptr; }
  bool is_constant_or_nothing() const {
    return tensor != nullptr ? tensor->is_constant() : sequence == nullptr;
  }
  // The same, but no constant: plans will not depend on its elements.
  Datum AsData() const {
    const bool is_constant = tensor != nullptr && tensor->is_constant();
    return is_constant ? OfData(tensor->tensor()) : *this;
  }
  // The tensor, or the sequence's tensors.
  Cells cells() const {
    if (sequence != nullptr) return sequence->cells();
    return tensor != nullptr ? Cells{tensor} : Cells{};
  }

  std::shared_ptr<Cell> tensor;
  std::shared_ptr<const Sequence> sequence;
};

// The elements of a tensor of any real dtype, cast to int64_t or double.
template <typename T>
absl::StatusOr<std::vector<T>> ReadAs(const TensorView<>& tensor);

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_DATUM_H_
