#include "strida/tensor/ops/internal/einsum_equation.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string>
#include <string_view>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/strings/ascii.h"
#include "absl/strings/escaping.h"
#include "absl/strings/str_split.h"
#include "absl/strings/strip.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::internal {
namespace {

// The axes under an ellipsis line up at their ends, so their labels run up to
// the last one.
constexpr int64_t kNumLetters = 128;
constexpr int64_t kNumLabels = kNumLetters + kMaxRank;

Dims EllipsisLabels(int64_t count) {
  return AxisRange(kNumLabels - count, kNumLabels);
}

// "ab...c".
struct Subscript {
  int64_t num_letters() const { return std::ssize(before) + std::ssize(after); }
  Dims Labels(int64_t ellipsis_rank) const {
    return Chain({before, EllipsisLabels(ellipsis_rank), after});
  }

  Dims before;
  bool has_ellipsis = false;
  Dims after;
};

absl::StatusOr<Subscript> ParseSubscript(std::string_view text) {
  Subscript subscript;
  for (std::string_view rest = text; !rest.empty();) {
    if (!subscript.has_ellipsis && absl::ConsumePrefix(&rest, "...")) {
      subscript.has_ellipsis = true;
      continue;
    }
    if (absl::ascii_isalpha(rest[0])) {
      (subscript.has_ellipsis ? subscript.after : subscript.before)
          .push_back(rest[0]);
    } else if (rest[0] != ' ') {
      return Invalid("\"", absl::CEscape(text),
                     "\" is not letters with at most one \"...\"");
    }
    rest.remove_prefix(1);
  }
  if (subscript.num_letters() > kMaxRank) {
    return Invalid("a subscript has over ", kMaxRank, " letters");
  }
  return subscript;
}

std::string LabelName(int64_t label) {
  if (label >= kNumLetters) return "an axis under \"...\"";
  return {'\'', static_cast<char>(label), '\''};
}

absl::Status BroadcastExtents(const Expr& operand, const Dims& labels,
                              std::vector<int64_t>& extents) {
  for (int axis = 0; axis < operand.rank(); ++axis) {
    const int64_t own = operand.shape()[axis];
    const int64_t first =
        operand.shape()[absl::c_find(labels, labels[axis]) - labels.begin()];
    int64_t& common = extents[labels[axis]];
    if (common == 1) common = own;
    if (own != first || (own != common && own != 1)) {
      return Invalid(LabelName(labels[axis]), " is ", own, " in ",
                     Describe(operand), " but ", own != first ? first : common,
                     " before");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Dims> ParseOutput(std::string_view text, int64_t ellipsis_rank,
                                 const std::vector<int64_t>& uses) {
  STRIDA_ASSIGN_OR_RETURN(const Subscript subscript, ParseSubscript(text));
  if (ellipsis_rank > 0 && !subscript.has_ellipsis) {
    return Invalid("the output leaves out the operands' \"...\"");
  }
  Dims labels = subscript.Labels(ellipsis_rank);
  for (const int64_t label : labels) {
    if (uses[label] == 0) {
      return Invalid("the output's ", LabelName(label), " is in no operand");
    }
    if (absl::c_count(labels, label) > 1) {
      return Invalid("the output repeats ", LabelName(label));
    }
  }
  return labels;
}

}  // namespace

absl::StatusOr<EinsumEquation> ParseEinsum(std::string_view text,
                                           absl::Span<const Expr> operands) {
  const size_t arrow = text.find("->");
  const std::vector<std::string_view> inputs =
      absl::StrSplit(text.substr(0, arrow), ',');
  if (inputs.size() != operands.size()) {
    return Invalid("the equation has ", inputs.size(), " subscripts for ",
                   operands.size(), " operands");
  }
  EinsumEquation equation{.extents = std::vector<int64_t>(kNumLabels, 1)};
  std::vector<int64_t> uses(kNumLabels);
  int64_t ellipsis_rank = 0;
  for (size_t i = 0; i < inputs.size(); ++i) {
    STRIDA_ASSIGN_OR_RETURN(const Subscript subscript,
                            ParseSubscript(inputs[i]));
    const int64_t spare = operands[i].rank() - subscript.num_letters();
    if (spare < 0 || (spare > 0 && !subscript.has_ellipsis)) {
      return Invalid("\"", inputs[i], "\" does not match the axes of ",
                     Describe(operands[i]));
    }
    ellipsis_rank = std::max(ellipsis_rank, spare);
    const Dims& labels = equation.inputs.emplace_back(subscript.Labels(spare));
    STRIDA_RETURN_IF_ERROR(
        BroadcastExtents(operands[i], labels, equation.extents));
    for (const int64_t label : labels) ++uses[label];
  }
  if (arrow != std::string_view::npos) {
    STRIDA_ASSIGN_OR_RETURN(equation.output, ParseOutput(text.substr(arrow + 2),
                                                         ellipsis_rank, uses));
    return equation;
  }
  equation.output = EllipsisLabels(ellipsis_rank);
  for (int64_t letter = 0; letter < kNumLetters; ++letter) {
    if (uses[letter] == 1) equation.output.push_back(letter);
  }
  return equation;
}

}  // namespace strida::internal
