#ifndef STRIDA_ONNX_RUNTIME_CALL_H_
#define STRIDA_ONNX_RUNTIME_CALL_H_

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::onnx::internal {

using ::strida::internal::Invalid;
using Ints = std::vector<int64_t>;
using Floats = std::vector<double>;

class Lowering;
class Runner;

// What an operator gives: its outputs in order, or an error.
struct Outputs {
  using Item = std::variant<Expr, Datum>;

  // NOLINTBEGIN(google-explicit-constructor)
  Outputs(absl::Status error) : items{Expr(std::move(error))} {}
  Outputs(Expr output) : items{std::move(output)} {}
  Outputs(Datum output) : items{std::move(output)} {}
  Outputs(std::initializer_list<Expr> list) : items(list.begin(), list.end()) {}
  template <typename T>
  Outputs(const std::vector<T>& list) : items(list.begin(), list.end()) {}
  template <typename T>
  Outputs(const absl::StatusOr<T>& result)
      : Outputs(result.ok() ? Outputs(*result) : Outputs(result.status())) {}
  // NOLINTEND(google-explicit-constructor)

  std::vector<Item> items;
};

// One node's inputs and attributes, as its operator sees them.
//
// The methods that return no Status keep the first error, which then stands for
// the node's result, and return something harmless, so that an operator checks
// only what it must not go on from.
class Call {
 public:
  // With `on_host` the tensors are the host's, and otherwise the device's.
  Call(Lowering& lowering, const Node& node, absl::Span<const Datum> frame,
       bool on_host)
      : lowering_(lowering), node_(node), frame_(frame), on_host_(on_host) {}

  const Node& node() const { return node_; }
  int64_t opset() const { return node_.opset; }
  const Device& device() const;
  const absl::Status& status() const { return status_; }

  // ---- Inputs and outputs ----

  int num_inputs() const { return static_cast<int>(node_.inputs.size()); }
  int num_outputs() const { return static_cast<int>(node_.outputs.size()); }
  bool Has(int input) const { return !DatumAt(input).is_nothing(); }
  bool Wants(int output) const {
    return output < num_outputs() && node_.outputs[output] != kNoSlot;
  }

  Expr operator[](int input);
  // A matrix's transpose, which a weight may be stored as.
  Expr Transposed(int input);
  // Take of an input, which a quantized table does before it dequantizes.
  Expr Taken(int input, const Expr& indices, int axis);
  // The matrix that an input of a product is, if it has stayed sparse.
  const SparseTensor* Sparse(int input) const;
  std::optional<Expr> Optional(int input);
  std::vector<Expr> AllInputs();
  const Datum& DatumAt(int input) const;
  Expr ExprOf(const Datum& datum);
  // What `lower` gives when it sees f16 and bf16 inputs as f32, with each float
  // output then rounded to the dtype of the first input.
  Outputs RoundOnce(Outputs (*lower)(Call&));
  // The one output of `op`, in `opset`, for these inputs and attributes.
  Expr Apply(const Operator& op, int64_t opset, absl::Span<const Datum> inputs,
             Attributes attributes = {});

  // The elements of an input that steers the operator, such as a shape; none if
  // it is left out. The operator's row must list it in kSteeredBy.
  Ints ReadInts(int input) { return Read<int64_t>(DatumAt(input)); }
  Floats ReadFloats(int input) { return Read<double>(DatumAt(input)); }
  // The same for an input of one element.
  int64_t ReadInt(int input, int64_t missing = 0);
  double ReadFloat(int input, double missing = 0);
  bool ReadBool(const Datum& datum);
  // The input's one element, if that is a constant.
  std::optional<double> ConstantNumber(int input);
  // Whether the input is left out, or is a constant vector or scalar of integer
  // zeros.
  bool IsZero(int input);

  // ---- Attributes ----

  bool Has(std::string_view name) const { return Find(name) != nullptr; }
  // An empty string or list is as missing, which is what exporters mean by it.
  template <typename T>
  T Get(std::string_view name, T missing = {}) {
    const Attribute* attribute = Find(name);
    if (attribute == nullptr) return missing;
    if (const T* value = std::get_if<T>(attribute)) {
      if constexpr (requires { value->empty(); }) {
        if (value->empty()) return missing;
      }
      return *value;
    }
    Fail("attribute '", name, "' has the wrong type");
    return missing;
  }
  int64_t Int(std::string_view name, int64_t missing = 0) {
    return Get<int64_t>(name, missing);
  }
  bool Flag(std::string_view name, bool missing = false) {
    return Int(name, missing ? 1 : 0) != 0;
  }
  double Float(std::string_view name, double missing) {
    return Get<double>(name, missing);
  }
  // The position in `choices` of a string attribute; 0 if it is missing.
  int Choice(std::string_view name,
             std::initializer_list<std::string_view> choices);
  // An attribute that holds a TensorProto data type, where 0 is as missing.
  DType Type(std::string_view name, DType missing);
  // Whether an attribute that became an input in opset `moved` still is one.
  // Giving it in the other form is an error, since it would be ignored.
  bool IsAttribute(std::string_view name, int input, int64_t moved);
  // A list that moved in that way.
  Ints List(std::string_view name, int input, int64_t moved) {
    return IsAttribute(name, input, moved) ? Get<Ints>(name) : ReadInts(input);
  }

  // ---- Checks ----

  template <typename... Pieces>
  void Fail(const Pieces&... pieces) {
    status_.Update(Invalid(pieces...));
  }
  // These fail as Unimplemented if one of those is given, and for an attribute
  // is not 0.
  void Refuse(std::initializer_list<std::string_view> attributes);
  void Refuse(int input, std::string_view name);
  // `axis` in [0, rank), or 0.
  int Axis(int64_t axis, int rank);
  // The extent of an axis, or 1.
  int64_t Dim(const Expr& x, int64_t axis);
  // `count`, if it is few enough steps to lay out one by one, or 0. Past the
  // deadline it is 0 too, so a long loop calls it in its condition.
  int64_t Steps(int64_t count);

  // ---- For results that depend on the data, and control flow ----

  // What an operator that runs alone works with; in a plan, an error.
  absl::StatusOr<Runner*> RequireRunner();
  // The computed tensor that `datum` holds, for such an operator.
  absl::StatusOr<TensorView<>> TensorOf(const Datum& datum);
  // An input's elements on the host, for such an operator or of a constant.
  absl::StatusOr<TensorView<>> OnHost(int input);
  // A seed that is new each time the node is reached. With a seed attribute,
  // every run goes through the same ones.
  absl::StatusOr<uint64_t> Seed();
  // A constant of `values`, made on the host.
  template <typename T>
  Datum Constant(const std::vector<T>& values, const Shape& shape) {
    auto tensor = AsArray(values, shape, host());
    status_.Update(tensor.status());
    return tensor.ok() ? Datum::Of(TensorView<>(*tensor)) : Datum{};
  }
  // A table that `fill(T* elements)` writes, for one whose size a model chooses
  // and which may therefore not fit in memory.
  template <typename T, typename Fill>
  Expr Table(const Shape& shape, Fill fill) {
    const auto write = [&](absl::Span<std::byte> bytes) {
      fill(reinterpret_cast<T*>(bytes.data()));
      return status_;
    };
    STRIDA_ASSIGN_OR_RETURN(const Tensor<> table,
                            FillBytes(shape, kDTypeOf<T>, host(), write));
    return Hold(table);
  }
  // `expr`, built from this call's tensors, as a datum.
  Datum Keep(const Expr& expr);
  // Runs the graph that an attribute holds, as one step of a loop or a branch.
  absl::StatusOr<std::vector<Datum>> RunGraph(std::string_view name,
                                              std::vector<Datum> inputs);

 private:
  const Device& host() const;
  Expr Hold(const TensorView<>& constant);
  const Attribute* Find(std::string_view name) const;
  template <typename T>
  std::vector<T> Read(const Datum& datum);
  template <typename T>
  T ReadOne(const Datum& datum, T missing);

  Lowering& lowering_;
  const Node& node_;
  const absl::Span<const Datum> frame_;
  const bool on_host_;
  bool widens_inputs_ = false;
  absl::Status status_;
};

// f16 and bf16 as f32, in which a formula of several steps then computes.
Expr Widen(const Expr& x);

// The row's function for an operator of several steps: see Call::RoundOnce.
template <Outputs (*kLower)(Call&)>
Outputs RoundedOnce(Call& call) {
  return call.RoundOnce(kLower);
}

}  // namespace strida::onnx::internal

#endif  // STRIDA_ONNX_RUNTIME_CALL_H_
