#include "strida/onnx/runtime/call.h"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "absl/base/no_destructor.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/onnx/element_type.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/graph.h"
#include "strida/onnx/runtime/launcher.h"
#include "strida/onnx/runtime/lowering.h"
#include "strida/onnx/runtime/runner.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"

namespace strida::onnx::internal {
namespace {

constexpr int64_t kMaxSteps = int64_t{1} << 20;

}  // namespace

Expr Widen(const Expr& x) {
  return IsNarrowFloat(x.dtype()) ? AsType(x, DType::kF32) : x;
}

const Device& Call::host() const { return lowering_.host(); }

const Device& Call::device() const {
  return on_host_ ? host() : lowering_.device();
}

const Datum& Call::DatumAt(int input) const {
  static const absl::NoDestructor<Datum> kNothing;
  const bool is_given =
      input >= 0 && input < num_inputs() && node_.inputs[input] != kNoSlot;
  return is_given ? frame_[node_.inputs[input]] : *kNothing;
}

Expr Call::ExprOf(const Datum& datum) {
  Expr expr;
  if (datum.tensor == nullptr) {
    expr =
        Invalid("an input is ", datum.is_nothing() ? "missing" : "a sequence",
                " where a tensor is needed");
  } else if (on_host_) {
    expr = lowering_.ToHost(*datum.tensor);
  } else {
    expr = datum.tensor->On(device());
  }
  status_.Update(expr.status());
  return expr;
}

Expr Call::operator[](int input) {
  const Expr x = ExprOf(DatumAt(input));
  return widens_inputs_ ? Widen(x) : x;
}

Outputs Call::RoundOnce(Outputs (*lower)(Call&)) {
  const DType dtype = (*this)[0].dtype();
  widens_inputs_ = true;
  Outputs outputs = lower(*this);
  for (Outputs::Item& item : outputs.items) {
    Expr* output = std::get_if<Expr>(&item);
    if (output != nullptr && output->ok() && IsFloat(output->dtype())) {
      *output = AsType(*output, dtype);
    }
  }
  return outputs;
}

Expr Call::Apply(const Operator& op, int64_t opset,
                 absl::Span<const Datum> inputs, Attributes attributes) {
  STRIDA_RETURN_IF_ERROR(status_);
  Node node = {.label = node_.label,
               .op = &op,
               .opset = opset,
               .outputs = {0},
               .attributes = std::move(attributes)};
  for (int i = 0; i < std::ssize(inputs); ++i) node.inputs.push_back(i);
  Call inner(lowering_, node, inputs, on_host_);
  const Outputs outputs = op.lower(inner);
  status_.Update(inner.status());
  const Outputs::Item& first = outputs.items.front();
  const Expr* expr = std::get_if<Expr>(&first);
  return expr != nullptr ? *expr : ExprOf(*std::get_if<Datum>(&first));
}

void Call::Refuse(std::initializer_list<std::string_view> attributes) {
  for (const std::string_view name : attributes) {
    const Attribute* attribute = Find(name);
    if (attribute == nullptr) continue;
    const auto* number = std::get_if<int64_t>(attribute);
    if (number != nullptr && *number == 0) continue;
    status_.Update(absl::UnimplementedError(
        absl::StrCat("attribute '", name, "' is not supported")));
  }
}

void Call::Refuse(int input, std::string_view name) {
  if (!Has(input)) return;
  status_.Update(absl::UnimplementedError(
      absl::StrCat("input '", name, "' is not supported")));
}

Expr Call::Transposed(int input) {
  const std::shared_ptr<Cell>& cell = DatumAt(input).tensor;
  if (on_host_ || cell == nullptr) return Transpose((*this)[input]);
  return cell->TransposedOn(device());
}

Expr Call::Taken(int input, const Expr& indices, int axis) {
  const std::shared_ptr<Cell>& cell = DatumAt(input).tensor;
  if (on_host_ || cell == nullptr) return Take((*this)[input], indices, axis);
  return cell->TakenOn(device(), indices, axis);
}

std::optional<Expr> Call::Optional(int input) {
  return Has(input) ? std::optional((*this)[input]) : std::nullopt;
}

std::vector<Expr> Call::AllInputs() {
  std::vector<Expr> inputs(num_inputs());
  for (int i = 0; i < num_inputs(); ++i) inputs[i] = (*this)[i];
  return inputs;
}

template <typename T>
std::vector<T> Call::Read(const Datum& datum) {
  if (datum.tensor == nullptr) {
    if (!datum.is_nothing()) Fail("an input is a sequence, not a tensor");
    return {};
  }
  const Shape shape = datum.tensor->Peek().shape();
  if (shape.num_elements() > kMaxSteps) {
    Fail("an input of shape ", shape, " is too long to steer the node");
    return {};
  }
  const absl::StatusOr<TensorView<>> tensor = lowering_.ToHost(*datum.tensor);
  auto values = tensor.ok() ? ReadAs<T>(*tensor) : tensor.status();
  status_.Update(values.status());
  return std::move(values).value_or(std::vector<T>());
}
template Ints Call::Read(const Datum&);
template Floats Call::Read(const Datum&);

template <typename T>
T Call::ReadOne(const Datum& datum, T missing) {
  if (datum.is_nothing()) return missing;
  const std::vector<T> values = Read<T>(datum);
  if (values.size() == 1) return values[0];
  Fail("an input has ", values.size(), " elements where one is needed");
  return missing;
}

int64_t Call::ReadInt(int input, int64_t missing) {
  return ReadOne(DatumAt(input), missing);
}

double Call::ReadFloat(int input, double missing) {
  return ReadOne(DatumAt(input), missing);
}

bool Call::ReadBool(const Datum& datum) {
  if (datum.is_nothing()) Fail("a condition is missing");
  return ReadOne<int64_t>(datum, 0) != 0;
}

std::optional<double> Call::ConstantNumber(int input) {
  const std::shared_ptr<Cell>& cell = DatumAt(input).tensor;
  if (cell == nullptr || !cell->is_constant() ||
      cell->tensor().num_elements() != 1) {
    return {};
  }
  return ReadFloat(input);
}

bool Call::IsZero(int input) {
  const std::shared_ptr<Cell>& cell = DatumAt(input).tensor;
  if (cell == nullptr) return !Has(input);
  if (!cell->is_constant()) return false;
  const TensorView<>& tensor = cell->tensor();
  if (!IsInteger(tensor.dtype()) || tensor.rank() > 1) return false;
  std::vector<std::byte> bytes(tensor.num_bytes());
  return tensor.ReadBytes(absl::MakeSpan(bytes)).ok() &&
         std::ranges::count(bytes, std::byte{0}) == std::ssize(bytes);
}

const Attribute* Call::Find(std::string_view name) const {
  for (const auto& [key, value] : node_.attributes) {
    if (key == name) return &value;
  }
  return nullptr;
}

int Call::Choice(std::string_view name,
                 std::initializer_list<std::string_view> choices) {
  const auto given = Get(name, std::string(*choices.begin()));
  const auto* found = std::find(choices.begin(), choices.end(), given);
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  Fail("attribute '", name, "' is ", ::strida::internal::Quoted(given),
       ", not one of ", absl::StrJoin(choices, ", "));
  return 0;
}

DType Call::Type(std::string_view name, DType missing) {
  const int64_t code = Int(name);
  if (code == 0) return missing;
  const ElementType type(
      static_cast<int32_t>(std::clamp<int64_t>(code, INT32_MIN, INT32_MAX)));
  const std::optional<DType> dtype = type.dtype();
  if (!dtype) {
    status_.Update(absl::UnimplementedError(
        absl::StrCat("tensors of ", type, " are not supported")));
  }
  return dtype.value_or(missing);
}

bool Call::IsAttribute(std::string_view name, int input, int64_t moved) {
  const bool is_attribute = opset() < moved;
  if (is_attribute ? Has(input) : Has(name)) {
    Fail("'", name, "' is an ", is_attribute ? "attribute" : "input",
         " in opset ", opset());
  }
  return is_attribute;
}

int Call::Axis(int64_t axis, int rank) {
  const absl::StatusOr<int> result =
      ::strida::internal::NormalizeAxis(axis, rank);
  status_.Update(result.status());
  return result.value_or(0);
}

int64_t Call::Dim(const Expr& x, int64_t axis) {
  status_.Update(x.status());
  const int normalized = Axis(axis, x.rank());
  return status_.ok() ? x.shape()[normalized] : 1;
}

int64_t Call::Steps(int64_t count) {
  if (count > kMaxSteps) {
    Fail(count, " steps are over the limit of ", kMaxSteps);
  }
  status_.Update(CheckDeadline(lowering_.deadline()));
  return status_.ok() ? count : 0;
}

absl::StatusOr<Runner*> Call::RequireRunner() {
  return lowering_.RequireRunner();
}

absl::StatusOr<TensorView<>> Call::TensorOf(const Datum& datum) {
  if (datum.tensor == nullptr) return ExprOf(datum).status();
  return datum.tensor->TensorOn(device());
}

absl::StatusOr<TensorView<>> Call::OnHost(int input) {
  const Datum& datum = DatumAt(input);
  if (datum.tensor == nullptr) return ExprOf(datum).status();
  return lowering_.ToHost(*datum.tensor);
}

const SparseTensor* Call::Sparse(int input) const {
  const std::shared_ptr<Cell>& cell = DatumAt(input).tensor;
  return cell != nullptr && !on_host_ ? cell->sparse() : nullptr;
}

Expr Call::Hold(const TensorView<>& constant) {
  return ExprOf(lowering_.Keep(constant));
}

absl::StatusOr<uint64_t> Call::Seed() {
  STRIDA_ASSIGN_OR_RETURN(const Runner* runner, RequireRunner());
  if (const Attribute* seed = Find("seed")) {
    // Odd and large, so that the draws of nearby seeds do not meet.
    constexpr uint64_t kStep = 0x9E3779B97F4A7C15;
    const uint64_t first = std::holds_alternative<double>(*seed)
                               ? std::bit_cast<uint64_t>(Float("seed", 0))
                               : static_cast<uint64_t>(Int("seed"));
    return first + kStep * runner->DrawsBefore(node_);
  }
  // Not a generator of the process, which a forked child would repeat.
  std::random_device entropy;
  return uint64_t{entropy()} << 32 | entropy();
}

Datum Call::Keep(const Expr& expr) {
  absl::StatusOr<Datum> datum = lowering_.Keep(expr, node_, on_host_);
  status_.Update(datum.status());
  return std::move(datum).value_or(Datum{});
}

absl::StatusOr<std::vector<Datum>> Call::RunGraph(std::string_view name,
                                                  std::vector<Datum> inputs) {
  const auto graph = Get<std::shared_ptr<const Graph>>(name);
  STRIDA_RETURN_IF_ERROR(status_);
  if (graph->inputs.size() != inputs.size()) {
    return Invalid("'", name, "' takes ", graph->inputs.size(), " inputs, not ",
                   inputs.size());
  }
  return lowering_.RunGraph(*graph, std::move(inputs), frame_);
}

}  // namespace strida::onnx::internal
