#include "strida/tensor/passes/passes.h"

#include <cstdint>
#include <map>
#include <string>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"
#include "absl/strings/str_cat.h"
#include "gtest/gtest.h"
#include "strida/tensor/backend/program.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/graph.h"
#include "strida/tensor/graph/matrices.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/graph/quantized.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/rewrite.h"

namespace strida::graph {
namespace {

using enum DType;
using formula::Term;

Expr Leaf(int32_t slot, const Shape& shape, DType dtype = kF32) {
  return SlotLeaf(slot, dtype, Layout::Contiguous(shape));
}

// A number that is bound late.
Term Number(int32_t slot, double value) {
  return Term(ConstantLeaf(Kind::kScalar, Scalar(value).BitsAs(kF32), kF32, {},
                           nullptr, slot));
}

// The graph's root as nested calls, such as "add(#0,view(#1))".
std::string Spell(const Expr& x) {
  static const auto* const kNames = new std::map<Kind, std::string>{
      {Kind::kView, "view"},           {Kind::kReshape, "reshape"},
      {Kind::kReduce, "reduce"},       {Kind::kProduct, "product"},
      {Kind::kSoftmax, "softmax"},     {Kind::kNormalize, "normalize"},
      {Kind::kAttention, "attention"}, {Kind::kFoldedProduct, "folded"},
      {Kind::kCall, "call"},           {Kind::kOutput, "output"},
      {Kind::kFoldable, "foldable"},   {Kind::kQuantizedProduct, "quantized"}};
  const Node& node = Node::Of(x);
  if (node.kind == Kind::kTensor) return absl::StrCat("#", node.slot);
  if (node.is_constant()) return "c";
  std::string text = node.Is(Op::kCast) ? std::string(DTypeName(node.dtype))
                     : node.kind == Kind::kElementwise
                         ? std::string(OpName(node.op))
                         : kNames->at(node.kind);
  for (const Expr& input : node.inputs) {
    absl::StrAppend(&text, &input == node.inputs.data() ? "(" : ",",
                    Spell(input));
  }
  return text + ")";
}

std::string After(absl::FunctionRef<absl::Status(Graph&)> pass, const Expr& x) {
  Graph graph({x});
  const absl::Status status = pass(graph);
  return status.ok() ? Spell(graph.vertices[graph.roots[0]].expr)
                     : std::string(status.message());
}

absl::Status DecomposeCalls(Graph& graph) { return Decompose(graph); }
Term Squared(const Term& x) { return x * x; }
Term Swapped(const Term& z) {
  return Term(MakeComplex(ImagPart(z), RealPart(z)));
}

TEST(Graph, MergesEqualValuesAndCountsUses) {
  const Term x(Leaf(0, 4));
  const Graph graph(
      {Exp(x) * Exp(Term(Leaf(0, 4))), x + Number(0, 1), x + Number(1, 1)});
  ASSERT_EQ(graph.vertices.size(), 7);
  EXPECT_EQ(graph.vertices[0].uses, 3);
  EXPECT_EQ(graph.vertices[1].uses, 2);
  EXPECT_NE(graph.roots[1], graph.roots[2]);
}

TEST(Rewrite, RefusesAReplacementOfAnotherType) {
  const auto widen = [](Graph& graph) {
    return Rewrite(graph, [](const Expr& x) { return Convert(x, kF64); });
  };
  EXPECT_EQ(After(widen, Leaf(0, 2)), "a rewrite turned f32[2] into f64[2]");
}

TEST(Decompose, ExpandsCallsWithOneOrManyOutputs) {
  const Expr half = formula::Call(Squared, kF16, true, Leaf(0, 2, kF16));
  EXPECT_EQ(Spell(half), "call(#0)");
  EXPECT_EQ(After(DecomposeCalls, half), "f16(multiply(f32(#0),f32(#0)))");
  const Expr z =
      formula::Call(Swapped, kC64, true, MakeComplex(Leaf(0, 2), Leaf(1, 2)));
  EXPECT_EQ(Spell(RealPart(z)), "output(call(#0,#1))");
  EXPECT_EQ(
      After(DecomposeCalls, Apply(Op::kSubtract, RealPart(z), ImagPart(z))),
      "subtract(#1,#0)");
}

TEST(Decompose, KeepsAKernelUnlessItIsDeclined) {
  const Expr rows = NormalizeRows(Leaf(0, 8), {}, {}, 0.5, /*centered=*/false);
  EXPECT_EQ(After(DecomposeCalls, rows), "normalize(#0)");
  EXPECT_EQ(After([](Graph& g) { return Decompose(g, g.roots); }, rows),
            "divide(#0,view(sqrt(add(divide(reshape(reduce(multiply(#0,#0))),c)"
            ",c))))");
}

TEST(FoldOperands, FeedsTilesToAProductAlone) {
  const Expr matrix = Untile(Leaf(1, {1, 2, 4, 2, 1}), {4, 4});
  EXPECT_EQ(After(FoldOperands, Product(Leaf(0, {3, 5, 4}), matrix)),
            "folded(#0,#1)");
  EXPECT_EQ(After(FoldOperands, Product(Leaf(0, {5, 4}), Transposed(matrix))),
            "product(#0,view(foldable(#1)))");
}

TEST(FoldOperands, DropsCastsThatWidenFloats) {
  const Expr half = Convert(Leaf(0, {4, 4}, kF16), kF32);
  EXPECT_EQ(After(FoldOperands, Product(half, half)), "product(#0,#0)");
  EXPECT_EQ(After(FoldOperands, Product(half, Leaf(1, {4, 4}))),
            "folded(#0,#1)");
  EXPECT_EQ(After(FoldOperands, Product(Leaf(1, {4, 4}), Transposed(half))),
            "folded(#1,#0)");
}

TEST(FoldOperands, TakesBytesWithZeroPointsThatDoNotVaryAlongTheSum) {
  const Term a(Convert(Leaf(0, {3, 4}, kU8), kI32));
  const Term b(Convert(Leaf(1, {4, 4}, kI8), kI32));
  const Term zeros(Leaf(2, 4, kI32));
  EXPECT_EQ(After(FoldOperands, Product(a, b)), "folded(#0,#1)");
  EXPECT_EQ(After(FoldOperands, Product(a - 7, b - zeros)),
            "folded(#0,#1,c,#2)");
  EXPECT_EQ(After(FoldOperands, Product(a - zeros, b)),
            "product(subtract(i32(#0),#2),i32(#1))");
}

TEST(FoldOperands, RoundsInTheKernelOnlyAlongTheSum) {
  const Expr b = Transposed(
      Dequantize({{{.bits = 4}, kF16, false, false},
                  {Leaf(1, {1, 1, 4, 16}, kU32), Leaf(2, {1, 1, 16}, kF16)},
                  16,
                  32}));
  const Expr rounded = RoundToInt8(Leaf(0, {32, 32}));
  EXPECT_EQ(After(FoldOperands, Product(rounded, b)), "quantized(#0,#1,#2)");
  EXPECT_EQ(After(FoldOperands, Product(Transposed(rounded), b)),
            "quantized(view(foldable(#0)),#1,#2)");
}

TEST(FoldNormalizations, TakesAFewWholeRowsAndCanBeUndone) {
  const auto normalized = [](int64_t rows, bool centered = false) {
    return NormalizeRows(Leaf(0, {rows, 4}), Leaf(1, 4), {}, 0.5, centered);
  };
  const Expr b = Leaf(2, {4, 4});
  EXPECT_EQ(After(FoldNormalizations, Product(normalized(8), b)),
            "folded(#0,#2,#1)");
  constexpr const char* kApart = "product(normalize(#0,#1),#2)";
  EXPECT_EQ(After(FoldNormalizations, Product(normalized(9), b)), kApart);
  EXPECT_EQ(After(FoldNormalizations, Product(normalized(1, true), b)), kApart);
  EXPECT_EQ(After(FoldNormalizations, Product(Transposed(normalized(4)), b)),
            "product(view(normalize(#0,#1)),#2)");
  const auto declined = [](Graph& graph) {
    FoldNormalizations(graph).IgnoreError();
    return Decompose(graph, graph.roots);
  };
  EXPECT_EQ(After(declined, Product(normalized(1), b)), kApart);
}

TEST(Recognize, AssumesOnlyTheNumbersThatItRead) {
  const Term scores(Product(Leaf(0, {3, 4}), Leaf(1, {4, 5})));
  const Expr weights = Softmax(scores * Number(1, 0.5), 1, false);
  Assumptions assumptions;
  const auto recognize = [&](Graph& g) { return Recognize(g, assumptions); };
  EXPECT_EQ(After(recognize, weights), "softmax(multiply(product(#0,#1),c))");
  EXPECT_TRUE(assumptions.entries().empty());
  EXPECT_EQ(
      After(recognize, Term(Product(weights, Leaf(2, {5, 2}))) + Number(0, 7)),
      "add(attention(#0,#1,#2),c)");
  EXPECT_TRUE(assumptions.HoldFor({0, Scalar(0.5).BitsAs(kF32)}));
  EXPECT_FALSE(assumptions.HoldFor({0, Scalar(0.25).BitsAs(kF32)}));
}

TEST(LegalizeDTypes, ComputesNarrowFloatsInF32) {
  const Term x(Leaf(0, 2, kF16));
  EXPECT_EQ(After(LegalizeDTypes, Exp(x)), "f16(exp(f32(#0)))");
  EXPECT_EQ(After(LegalizeDTypes, x < x), "less(f32(#0),f32(#0))");
  EXPECT_EQ(After(LegalizeDTypes, Convert(x, kBF16)), "bf16(f32(#0))");
  EXPECT_EQ(After(LegalizeDTypes, Convert(Leaf(0, 2, kI4), kF32)), "f32(#0)");
}

TEST(SinkViews, LeavesNoMovementWhereItWouldStopFusion) {
  const Term x(Leaf(0, {2, 3}));
  EXPECT_EQ(After(SinkViews, x + Exp(Number(0, 1))), "add(#0,exp(c))");
  EXPECT_EQ(After(SinkViews, x + Term(Convert(Leaf(1, 3, kU8), kF32))),
            "add(#0,f32(#1))");
  const Term flat(Reshape(Product(x, Leaf(1, {3, 4})), 8));
  EXPECT_EQ(After(SinkViews, flat + Term(Leaf(2, 8))),
            "reshape(add(product(#0,#1),#2))");
  EXPECT_EQ(After(SinkViews, Transposed(Exp(x))), "view(exp(#0))");
  EXPECT_EQ(After(SinkViews, Convert(Reshape(Exp(x), 6), kF16)),
            "reshape(f16(exp(#0)))");
}

}  // namespace

}  // namespace strida::graph
