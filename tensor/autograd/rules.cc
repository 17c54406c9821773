#include "strida/tensor/autograd/rules.h"

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/attributes.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/views.h"

namespace strida::autograd {
namespace {

using graph::Kind;
using graph::Node;

Cotangents OfJoin(const Backward& backward) {
  const int axis = backward.node().Get<graph::JoinAttributes>().axis;
  Cotangents parts;
  int64_t start = 0;
  for (const Expr& input : backward.node().inputs) {
    const int64_t end = start + input.shape()[axis];
    parts.emplace_back(
        internal::SliceAxis(backward.cotangent(), axis, Range(start, end)));
    start = end;
  }
  return parts;
}

Cotangents OfReshape(const Backward& backward) {
  return {graph::Reshape(backward.cotangent(), backward.input(0).shape())};
}

Cotangents StraightThrough(const Backward& backward) {
  return {backward.cotangent()};
}

using Rule = Cotangents (*)(const Backward&);

// Other views never get here: see Assemble.
constexpr std::pair<Kind, Rule> kPrimitives[] = {
    {Kind::kReshape, OfReshape}, {Kind::kJoin, OfJoin},
    {Kind::kGather, OfGather},   {Kind::kScatter, OfScatter},
    {Kind::kReduce, OfReduce},   {Kind::kScan, OfScan},
    {Kind::kSort, OfSort},       {Kind::kProduct, OfProduct},
};

// By the name of their Operation.
constexpr std::pair<std::string_view, Rule> kCalls[] = {
    {"Softmax", OfSoftmax},     {"normalization", OfNormalization},
    {"attention", OfAttention}, {"Conv", OfConvolution},
    {"MaxPool", OfMaxPool},     {"RoundToInt8", StraightThrough},
};

}  // namespace

std::optional<Cotangents> ApplyRule(const Backward& backward) {
  const Node& node = backward.node();
  if (std::optional<Cotangents> found = OfElementwise(backward)) return found;
  if (node.operation == nullptr) {
    for (const auto& [kind, rule] : kPrimitives) {
      if (kind == node.kind) return rule(backward);
    }
    return Cotangents(node.inputs.size(), Expr(NoGradient(Origin(node))));
  }
  if (node.operation->gradient) return node.operation->gradient(backward);
  for (const auto& [name, rule] : kCalls) {
    if (name == node.operation->name) return rule(backward);
  }
  return std::nullopt;
}

std::string Origin(const Node& node) {
  if (node.kind == Kind::kOutput) return Origin(Node::Of(node.inputs[0]));
  if (node.kind == Kind::kSort) return "ArgSort";
  if (node.kind == Kind::kReduce) {
    const graph::Reduction which =
        node.Get<graph::ReduceAttributes>().reduction;
    return which == graph::Reduction::kArgMinimum ? "ArgMin" : "ArgMax";
  }
  if (node.Is(graph::Op::kCast)) return absl::StrCat("AsType to ", node.dtype);
  if (node.dtype == DType::kBool) return "a comparison";
  return node.operation ? std::string(node.operation->name) : "Reinterpret";
}

absl::Status NoGradient(std::string_view operation) {
  return absl::UnimplementedError(absl::StrCat(
      operation, " has no gradient: use StopGradient or CustomGradient"));
}

}  // namespace strida::autograd
