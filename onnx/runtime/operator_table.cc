#include "strida/onnx/runtime/operator_table.h"

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/onnx/runtime/call.h"
#include "strida/onnx/runtime/custom_operator.h"
#include "strida/onnx/runtime/datum.h"
#include "strida/onnx/runtime/microsoft/table.h"
#include "strida/onnx/runtime/operator.h"
#include "strida/onnx/runtime/operators/table.h"
#include "strida/serde/bytes/text.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/tensor.h"

namespace strida::onnx::internal {
namespace {

Outputs LowerCustom(Call& call) {
  OperatorCall seen(call);
  return call.node().op->custom->lower(seen);
}

Outputs RunCustom(Call& call) {
  // So that it is not folded: it may give something else in each run.
  STRIDA_RETURN_IF_ERROR(call.RequireRunner().status());
  std::vector<TensorView<>> inputs(call.num_inputs());
  for (int i = 0; i < call.num_inputs(); ++i) {
    if (!call.Has(i)) continue;
    STRIDA_ASSIGN_OR_RETURN(inputs[i], call.OnHost(i));
  }
  OperatorCall seen(call);
  STRIDA_ASSIGN_OR_RETURN(const std::vector<Tensor<>> results,
                          call.node().op->custom->run_on_host(seen, inputs));
  std::vector<Datum> outputs;
  for (const Tensor<>& result : results) {
    if (!result.has_value() && call.Wants(static_cast<int>(outputs.size()))) {
      return Invalid("its output ", outputs.size(), " has no value");
    }
    outputs.push_back(result.has_value() ? Datum::OfData(result) : Datum{});
  }
  return outputs;
}

absl::Status Check(const CustomOperator& op) {
  const auto refuse = [&](std::string_view fault) {
    return Invalid("the custom operator ", strida::internal::Quoted(op.name),
                   " ", fault);
  };
  if (op.name.empty()) return refuse("needs a name");
  if ((op.lower == nullptr) == (op.run_on_host == nullptr))
    return refuse("needs one of lower and run_on_host");
  if (op.first_version < 0 ||
      op.first_version > std::min<int64_t>(op.last_version, INT32_MAX)) {
    return refuse("has no versions");
  }
  for (const int input : op.steered_by) {
    if (input < 0 || input >= 8)
      return refuse("is steered by an input outside 0 to 7");
  }
  for (const std::string& name : op.attributes) {
    if (name.find_first_of(" !") != std::string::npos)
      return refuse("has ' ' or '!' in an attribute's name");
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<std::shared_ptr<const OperatorTable>> OperatorTable::Create(
    absl::Span<const CustomOperator> own) {
  auto table = std::make_shared<OperatorTable>();
  for (const CustomOperator& op : own) {
    STRIDA_RETURN_IF_ERROR(Check(op));
    table->AddCustom(op);
  }
  for (const Operator* op : AllOperators())
    table->entries_[{"", op->name}].push_back({op, op->since, kMaxOpset});
  for (const Operator* op : MicrosoftOperators())
    table->entries_[{"com.microsoft", op->name}].push_back({op, 1, 1});
  // These are the default domain's, for models of an opset that lacks a dtype.
  for (const std::string_view name : {"QuantizeLinear", "DequantizeLinear"}) {
    table->entries_[{"com.microsoft", name}].push_back(
        {table->Find("", name, kMaxOpset), 1, 1});
  }
  return table;
}

void OperatorTable::AddCustom(const CustomOperator& definition) {
  Custom& custom = customs_.emplace_back(Custom{definition});
  const std::string_view domain = DomainOf(custom.definition.domain);
  // The loader knows the built-in operators by their bare names.
  custom.name =
      absl::StrCat(domain.empty() ? "ai.onnx" : domain, ".", definition.name);
  custom.attributes = absl::StrJoin(definition.attributes, " ");
  custom.row = {.name = custom.name,
                .since = static_cast<int>(definition.first_version),
                .min_inputs = 0,
                .max_inputs = kAnyCount,
                .attributes = custom.attributes,
                .lower = definition.lower ? LowerCustom : RunCustom,
                .traits = definition.lower ? Traits() : kRunsAlone,
                .custom = &custom.definition};
  for (const int input : definition.steered_by)
    custom.row.traits.steering |= 1 << input;
  entries_[{domain, custom.definition.name}].push_back(
      {&custom.row, definition.first_version, definition.last_version});
}

const Operator* OperatorTable::Find(std::string_view domain,
                                    std::string_view name,
                                    int64_t version) const {
  const auto found = entries_.find({domain, name});
  if (found == entries_.end()) return nullptr;
  for (const auto [op, first_version, last_version] : found->second) {
    if (first_version <= version && version <= last_version) return op;
  }
  return nullptr;
}

}  // namespace strida::onnx::internal
