// Each value is spelled as its kind and then its text or the digest of its
// parts, so that no spelling is the start of another.

#include "strida/serde/pytorch/pickle_fingerprint.h"

#include <algorithm>
#include <cstddef>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "strida/serde/encoding/digest.h"
#include "strida/serde/pytorch/torch_call.h"

namespace strida::internal {
namespace {

using Kind = PickleNode::Kind;

constexpr size_t kMaxDepth = 128;
// In bytes.
constexpr int64_t kBaseBudget = int64_t{4} << 20;
constexpr int64_t kBudgetPerPickleByte = 64;
constexpr int64_t kCostOfValue = 32;

// Before protocol 4 a set is a call on a list.
const PickleNode* SetItems(const PickleNode& node) {
  if (node.kind == Kind::kSet) return &node;
  const bool is_set =
      (node.IsCallOfBuiltin("set") || node.IsCallOfBuiltin("frozenset")) &&
      node.args->items.size() == 1 && node.args->items[0]->kind == Kind::kList;
  return is_set ? node.args->items[0] : nullptr;
}

// Keeps `spelling` short, and its end plain to see.
void AppendText(std::string_view text, std::string& spelling) {
  if (text.size() > 64) {
    absl::StrAppend(&spelling, "#", Digest(text));
  } else {
    absl::StrAppend(&spelling, "=", text.size(), ":", text);
  }
}

}  // namespace

PickleFingerprinter::PickleFingerprinter(const Pickle& pickle)
    : budget_(kBaseBudget +
              (kBudgetPerPickleByte * static_cast<int64_t>(pickle.size))) {}

std::string PickleFingerprinter::Of(
    absl::Span<const PickleNode* const> values) {
  std::string spelling;
  for (const PickleNode* value : values) {
    if (!Append(value, spelling)) return "";
  }
  return Digest(spelling);
}

bool PickleFingerprinter::Append(const PickleNode* node, std::string& out) {
  if (node == nullptr) {
    out += '-';
    return true;
  }
  node = WithoutSource(node);
  budget_ -= kCostOfValue + std::ssize(node->text);
  if (budget_ < 0 || path_.size() == kMaxDepth) return false;
  // A storage's key says nothing of its bytes.
  if (node->kind == Kind::kPersistent) return false;
  const Kind kind = SetItems(*node) != nullptr ? Kind::kSet : node->kind;
  out += static_cast<char>('A' + static_cast<int>(kind));
  if (kind == Kind::kBool || kind == Kind::kInt || kind == Kind::kFloat) {
    absl::StrAppend(&out, node->integer, ";");
    return true;
  }
  if (kind < Kind::kTuple || kind == Kind::kGlobal) {
    const bool is_builtin =
        kind == Kind::kGlobal && node->text == "__builtin__";
    AppendText(is_builtin ? "builtins" : node->text, out);
    return kind != Kind::kGlobal || Append(node->first, out);
  }
  if (const auto outer = std::ranges::find(path_, node); outer != path_.end()) {
    absl::StrAppend(&out, "^", path_.end() - outer, ";");
    return true;
  }
  std::string parts;
  path_.push_back(node);
  const bool is_whole = AppendParts(*node, parts);
  path_.pop_back();
  AppendText(parts, out);
  return is_whole;
}

bool PickleFingerprinter::AppendUnordered(
    absl::Span<const PickleNode* const> items, size_t group, std::string& out) {
  std::vector<std::string> groups;
  for (size_t i = 0; i < items.size(); ++i) {
    if (i % group == 0) groups.emplace_back();
    if (!Append(items[i], groups.back())) return false;
  }
  std::ranges::sort(groups);
  for (const std::string& spelling : groups) out += spelling;
  return true;
}

bool PickleFingerprinter::AppendParts(const PickleNode& node,
                                      std::string& out) {
  if (const PickleNode* set = SetItems(node)) {
    return AppendUnordered(set->items, 1, out);
  }
  if (node.kind == Kind::kDict) return AppendUnordered(node.items, 2, out);
  const auto append = [&](const PickleNode* part) { return Append(part, out); };
  if (node.IsObject()) {
    out += node.has_keys ? '{' : '[';
    if (!append(node.first) || !append(node.args) || !append(node.state)) {
      return false;
    }
  }
  return std::ranges::all_of(node.items, append);
}

}  // namespace strida::internal
