// One line for each elementwise function. A rule gives the cotangent of an
// operand from the operands (x, and y), the result r and its cotangent g. For a
// holomorphic function that is g times the derivative, so the same line serves
// complex numbers, between two conjugations.

#include <cstddef>
#include <cstdint>
#include <numbers>
#include <optional>
#include <utility>

#include "absl/base/no_destructor.h"
#include "absl/container/flat_hash_map.h"
#include "strida/tensor/autograd/rules.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/backward.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/creation.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/logic.h"
#include "strida/tensor/ops/nn.h"
#include "strida/tensor/ops/reduction.h"
#include "strida/tensor/ops/transcendental.h"

namespace strida::autograd {
namespace {

using graph::Kind;
using graph::Node;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::sqrt2;

struct Values {
  Expr x, y, r, g;
};
using Rule = Expr (*)(const Values&);

// A missing rule is a gradient of zero.
struct Row {
  Expr (*function)(const Values&);
  Rule by_x = nullptr, by_y = nullptr;
};

// g, halved at a tie.
Expr Winning(const Expr& loses, const Values& v) {
  return Where(loses, 0, Where(v.x == v.y, v.g / 2, v.g));
}

Expr OfSilu(const Expr& x, const Expr& s) { return s * (1 + x * (1 - s)); }

Expr OfGelu(const Expr& x) {
  return 0.5 * (1 + Erf(x * (sqrt2 / 2))) +
         x * Exp(-0.5 * (x * x)) * (inv_sqrtpi / sqrt2);
}

Expr OfTanhGelu(const Expr& x) {
  constexpr double kSlope = 2 * sqrt2 * inv_sqrtpi, kCubic = kSlope * 0.044715;
  const Expr s = Sigmoid(x * (kSlope + kCubic * (x * x)));
  return s + x * (s * (1 - s)) * (kSlope + 3 * kCubic * (x * x));
}

Expr OfSign(const Values& v) {
  if (!IsComplex(v.x.dtype())) return ZerosLike(v.x);
  return Where(v.x == 0, 0, (v.g - Conj(v.g * v.r * v.r)) / (2 * Abs(v.x)));
}

// g / (x^2 + y^2), and 0 at the origin.
Expr OverSquares(const Values& v) {
  const Expr squares = v.x * v.x + v.y * v.y;
  return Where(squares == 0, 0, v.g / squares);
}

#define F(expression)                              \
  [](const Values& v) -> Expr {                    \
    [[maybe_unused]] const auto& [x, y, r, g] = v; \
    return expression;                             \
  }
// clang-format off
constexpr Row kRows[] = {
    {F(-x), F(-g)},
    {F(Abs(x)), F(g * Conj(Sign(x)))},
    {F(Sign(x)), OfSign},
    {F(Floor(x))},
    {F(Ceil(x))},
    {F(Round(x))},
    {F(Trunc(x))},
    {F(Square(x)), F(g * (x + x))},
    {F(Reciprocal(x)), F(-g * (r * r))},
    {F(Sqrt(x)), F(g / (r + r))},
    {F(Std(x)), F(Where(r == 0, 0, g / (r + r)))},  // Its square root.
    {F(Exp(x)), F(g * r)},
    {F(Expm1(x)), F(g * Exp(x))},
    {F(Log(x)), F(g / x)},
    {F(Log1p(x)), F(g / (1 + x))},
    {F(Log2(x)), F(g / (x * ln2))},
    {F(Log10(x)), F(g / (x * ln10))},
    {F(Sin(x)), F(g * Cos(x))},
    {F(Cos(x)), F(-g * Sin(x))},
    {F(Tan(x)), F(g * (1 + r * r))},
    {F(Asin(x)), F(g / Sqrt((1 - x) * (1 + x)))},
    {F(Acos(x)), F(-g / Sqrt((1 - x) * (1 + x)))},
    {F(Atan(x)), F(g / (1 + x * x))},
    {F(Sinh(x)), F(g * Cosh(x))},
    {F(Cosh(x)), F(g * Sinh(x))},
    {F(Tanh(x)), F(g * (1 - r * r))},
    {F(Asinh(x)), F(g / Sqrt(1 + x * x))},
    {F(Acosh(x)), F(g / (Sqrt(x - 1) * Sqrt(x + 1)))},
    {F(Atanh(x)), F(g / ((1 - x) * (1 + x)))},
    {F(Erf(x)), F(g * Exp(-(x * x)) * (2 * inv_sqrtpi))},
    {F(Relu(x)), F(Where(r <= 0, 0, g))},
    {F(Sigmoid(x)), F(g * (r * (1 - r)))},
    {F(Silu(x)), F(g * OfSilu(x, Sigmoid(x)))},
    {F(Softsign(x)), F(g / Square(1 + Abs(x)))},
    {F(Gelu(x)), F(g * OfGelu(x))},
    {F(Gelu(x, GeluApproximation::kTanh)), F(g * OfTanhGelu(x))},
    {F(x + y), F(g), F(g)},
    {F(x - y), F(g), F(-g)},
    {F(x * y), F(g * y), F(g * x)},
    {F(x / y), F(g / y), F(-g * (r / y))},
    {F(FloorDivide(x, y))},
    {F(Remainder(x, y)), F(g), F(-g * FloorDivide(x, y))},
    {F(Fmod(x, y)), F(g), F(-g * Round((x - r) / y))},
    {F(Pow(x, y)), F(Where(y == 0, 0, g * (y * Pow(x, y - 1)))),
                   F(Where((x == 0) & (Real(y) >= 0), 0, g * (r * Log(x))))},
    {F(Pow(x, 3)), F(g * (3 * (x * x)))},
    {F(Maximum(x, y)), F(Winning(x < y, v)), F(Winning(x > y, v))},
    {F(Minimum(x, y)), F(Winning(x > y, v)), F(Winning(x < y, v))},
    {F(Clip(x, y, {})), F(Where(x >= y, g, 0)), F(Where(x < y, g, 0))},
    {F(Clip(x, {}, y)), F(Where(x <= y, g, 0)), F(Where(x > y, g, 0))},
    {F(CopySign(x, y)), F(g * (Sign(x) * Sign(r)))},
    {F(NextAfter(x, y)), F(NoGradient("NextAfter")), F(NoGradient("NextAfter"))},
    {F(Atan2(x, y)), F(y * OverSquares(v)), F(-x * OverSquares(v))},
    {F(Hypot(x, y)), F(Where(r == 0, 0, g * (x / r))), F(Where(r == 0, 0, g * (y / r)))},
    {F(LogAddExp(x, y)), F(g * Sigmoid(x - y)), F(g * Sigmoid(y - x))},
};
// clang-format on
#undef F

// What tells one instruction or formula from another.
using Key = std::pair<const graph::Operation*, int64_t>;
Key KeyOf(const Node& node) {
  if (node.kind == Kind::kElementwise) {
    return {nullptr, static_cast<int64_t>(node.op)};
  }
  return {node.operation, node.attributes.empty() ? -1 : node.attributes[0]};
}

struct Entry {
  const Row* row;
  bool takes_complex, gives_complex;
};

// A row is known by the node that its function makes, so that the operations
// need not know of this table. Of two that make the same, the first counts.
absl::flat_hash_map<Key, Entry> MakeTable() {
  absl::flat_hash_map<Key, Entry> table;
  for (const DType dtype : {DType::kF32, DType::kC64}) {
    const Expr sample = graph::Broadcast(graph::Literal(1, dtype), 2);
    for (const Row& row : kRows) {
      const Expr made = row.function({sample, sample});
      if (!made.ok()) continue;
      const Node* node = &Node::Of(made);
      while (node->kind == Kind::kComplex || node->kind == Kind::kOutput) {
        node = &Node::Of(node->inputs[0]);
      }
      table.try_emplace(KeyOf(*node),
                        Entry{&row, IsComplex(dtype), IsComplex(made.dtype())});
    }
  }
  return table;
}

Values ComplexValues(const Backward& backward, bool gives_complex) {
  const Node& node = backward.node();
  const auto result = [&](int i) {
    return graph::Output(backward.value, i, node.dtype, node.shape);
  };
  const auto cotangent = [&](size_t i) {
    const Expr zeros = ZerosLike(backward.value);
    return i < backward.cotangents.size()
               ? backward.cotangents[i].value_or(zeros)
               : zeros;
  };
  const size_t last = node.inputs.size() - 2;
  return {
      graph::MakeComplex(node.inputs[0], node.inputs[1]),
      graph::MakeComplex(node.inputs[last], node.inputs[last + 1]),
      gives_complex ? graph::MakeComplex(result(0), result(1)) : backward.value,
      gives_complex ? graph::MakeComplex(cotangent(0), -cotangent(1))
                    : cotangent(0)};
}

}  // namespace

std::optional<Cotangents> OfElementwise(const Backward& backward) {
  const Node& node = backward.node();
  if (node.Is(graph::Op::kCast)) return Cotangents{backward.cotangent()};
  if (node.Is(graph::Op::kSelect)) {
    const Expr& g = backward.cotangent();
    return Cotangents{std::nullopt, Where(node.inputs[0], g, 0),
                      Where(node.inputs[0], 0, g)};
  }
  if (node.kind != Kind::kElementwise && node.kind != Kind::kCall)
    return std::nullopt;
  static const absl::NoDestructor kTable(MakeTable());
  const auto found = kTable->find(KeyOf(node));
  if (found == kTable->end()) return std::nullopt;
  const auto [row, takes_complex, gives_complex] = found->second;
  using internal::Widen;
  const Values values =
      takes_complex
          ? ComplexValues(backward, gives_complex)
          : Values{Widen(node.inputs.front()), Widen(node.inputs.back()),
                   Widen(backward.value), Widen(backward.cotangent())};
  Cotangents cotangents;
  for (const Rule rule : {row->by_x, row->by_y}) {
    if (rule == nullptr) break;
    const Expr g = rule(values);
    cotangents.emplace_back(Real(g));
    if (takes_complex) cotangents.emplace_back(-Imag(g));
  }
  return cotangents;
}

}  // namespace strida::autograd
