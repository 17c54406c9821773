#include <array>
#include <cmath>
#include <cstddef>
#include <numbers>
#include <optional>

#include "absl/algorithm/container.h"
#include "absl/functional/function_ref.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/composites.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/passes/assumptions.h"
#include "strida/tensor/passes/match.h"
#include "strida/tensor/passes/recognize.h"

namespace strida::graph {
namespace {

// The coefficients of x^0 to x^3.
using Cubic = std::array<double, 4>;
// A number's value. Matching the structure alone takes each for 1.
using Reader = absl::FunctionRef<double(const Node&)>;

// `u` as a polynomial in `x`, if it is one within `depth` operations.
std::optional<Cubic> Polynomial(const Expr& u, const Expr& x, Reader read,
                                int depth) {
  if (AreSame(u, x)) return Cubic{0, 1};
  if (const Node* number = NumberIn(u)) return Cubic{read(*number)};
  const bool divides = Is(u, Op::kDivide) && NumberIn(Input(u, 1)) != nullptr;
  if (depth == 0 || !(divides || Is(u, Op::kAdd) || Is(u, Op::kMultiply))) {
    return std::nullopt;
  }
  const std::optional<Cubic> a = Polynomial(Input(u, 0), x, read, depth - 1);
  if (!a) return std::nullopt;
  const std::optional<Cubic> b = Polynomial(Input(u, 1), x, read, depth - 1);
  if (!b) return std::nullopt;
  Cubic result = {};
  for (size_t i = 0; i < result.size(); ++i) {
    if (!Is(u, Op::kMultiply)) {
      result[i] = divides ? (*a)[i] / (*b)[0] : (*a)[i] + (*b)[i];
      continue;
    }
    for (size_t j = 0; j < result.size(); ++j) {
      const double term = (*a)[i] * (*b)[j];
      if (i + j < result.size()) {
        result[i + j] += term;
      } else if (term != 0) {
        return std::nullopt;
      }
    }
  }
  return result;
}

// number * x * (one + function(argument)), with the factors in any order.
struct Spelling {
  const Expr& x;
  const Expr& function;
  const Node& one;
  const Node& number;
  bool divides;  // By `number`.
};

std::optional<Spelling> Match(const Expr& product) {
  const auto is_scaled = [](const Expr& y) {
    return SplitNumber(y, Op::kMultiply) ||
           (Is(y, Op::kDivide) && NumberIn(Input(y, 1)) != nullptr);
  };
  const auto rest = [](const Expr& scaled) -> const Expr& {
    return Input(scaled, NumberIn(Input(scaled, 1)) != nullptr ? 0 : 1);
  };
  const auto match = [&](const Expr& x, const Expr& gate,
                         const Expr& scaled) -> std::optional<Spelling> {
    const std::optional<WithNumber> sum = SplitNumber(gate, Op::kAdd);
    if (!sum || !(Is(sum->rest, Op::kErf) || Is(sum->rest, Op::kTanh))) {
      return std::nullopt;
    }
    const Node* number = NumberIn(Input(scaled, 1));
    if (number == nullptr) number = NumberIn(Input(scaled, 0));
    return Spelling{x, sum->rest, sum->number, *number,
                    Is(scaled, Op::kDivide)};
  };
  const Expr& pair = is_scaled(product) ? rest(product) : product;
  if (!Is(pair, Op::kMultiply)) return std::nullopt;
  for (const int side : {0, 1}) {
    const Expr& x = Input(pair, side);
    const Expr& gate = Input(pair, 1 - side);
    if (is_scaled(product)) {
      if (auto found = match(x, gate, product)) return found;
    } else if (is_scaled(gate)) {
      if (auto found = match(x, rest(gate), gate)) return found;
    } else if (is_scaled(x)) {
      if (auto found = match(rest(x), gate, x)) return found;
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Expr> RecognizeGelu(const Expr& x, Assumptions& assumptions) {
  constexpr int kMaxDepth = 6;
  constexpr double kSlope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  constexpr Cubic kOfErf = {0, std::numbers::sqrt2 / 2};
  constexpr Cubic kOfTanh = {0, kSlope, 0, kSlope * 0.044715};

  const std::optional<Spelling> spelling = Match(x);
  if (!spelling || spelling->x.shape() != x.shape()) return std::nullopt;
  const auto argument = [&](Reader read) {
    return Polynomial(Input(spelling->function, 0), spelling->x, read,
                      kMaxDepth);
  };
  const bool is_exact = Is(spelling->function, Op::kErf);
  const Cubic& wanted = is_exact ? kOfErf : kOfTanh;
  const std::optional<Cubic> terms = argument([](const Node&) { return 1.0; });
  const auto are_alike = [](double a, double b) {
    return (a == 0) == (b == 0);
  };
  if (!terms || !absl::c_equal(*terms, wanted, are_alike)) return std::nullopt;
  const std::optional<Cubic> given =
      argument([&](const Node& number) { return assumptions.Read(number); });
  // As near as constants that were rounded to the dtype can be.
  const double tolerance = x.dtype() == DType::kF32 ? 0x1p-22 : 0x1p-51;
  const auto is_near = [&](double a, double b) {
    return std::abs(a - b) <= tolerance * b;
  };
  if (!given || !absl::c_equal(*given, wanted, is_near) ||
      assumptions.Read(spelling->one) != 1 ||
      assumptions.Read(spelling->number) != (spelling->divides ? 2 : 0.5)) {
    return std::nullopt;
  }
  return (is_exact ? ExactGelu : TanhGelu)(formula::Term(spelling->x));
}

}  // namespace strida::graph
