// Einsum of linalg.h, as a sequence of sums and matrix products.

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/algorithm/container.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/core/view_map.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/arithmetic.h"
#include "strida/tensor/ops/internal/einsum_equation.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/internal/views.h"
#include "strida/tensor/ops/linalg.h"
#include "strida/tensor/ops/manipulation.h"
#include "strida/tensor/ops/reduction.h"

namespace strida {
namespace {

using internal::ArithmeticDType;
using internal::Arrange;
using internal::AxisRange;
using internal::Cast;
using internal::Chain;
using internal::Invalid;
using internal::kUnitAxis;
using internal::Operation;
using internal::Widen;

// As in NumPy. Choosing the order takes time cubic in this.
constexpr size_t kMaxOperands = 64;

// An operand or a partial result, with a distinct label for each axis.
struct Term {
  bool Has(int64_t label) const { return absl::c_linear_search(labels, label); }

  // `value` with the axes of `order`; a label that it lacks gets a unit axis.
  Expr As(const Dims& order) const {
    Dims axes;
    for (const int64_t label : order) {
      axes.push_back(Has(label) ? absl::c_find(labels, label) - labels.begin()
                                : kUnitAxis);
    }
    return Arrange(value, axes);
  }

  Expr value;
  Dims labels;
};

// Takes the diagonal of a repeated label, and drops the axes of extent 1, so
// that every label left has its full extent.
Term MakeTerm(const Expr& operand, const Dims& labels) {
  Term term;
  internal::ViewMap map{.start = Dims(operand.rank())};
  Dims dims;
  for (int axis = 0; axis < operand.rank(); ++axis) {
    if (operand.shape()[axis] == 1) continue;
    if (!term.Has(labels[axis])) {
      term.labels.push_back(labels[axis]);
      dims.push_back(operand.shape()[axis]);
    }
    map.terms.push_back(
        {absl::c_find(term.labels, labels[axis]) - term.labels.begin(), axis,
         1});
  }
  map.shape = std::move(dims);
  term.value = graph::View(operand, map);
  return term;
}

class Contractor {
 public:
  Contractor(const internal::EinsumEquation& equation, std::vector<Term> terms)
      : equation_(equation),
        terms_(std::move(terms)),
        uses_(equation.extents.size()) {
    for (const int64_t label : equation.output) ++uses_[label];
    for (const Term& term : terms_) Count(term, 1);
  }

  Expr Run() && {
    for (Term& term : terms_) SumUnshared(term);
    while (terms_.size() > 1) {
      const auto [i, j] = CheapestPair();
      Term product =
          Multiply(Split(terms_[i], terms_[j]), terms_[i], terms_[j]);
      STRIDA_RETURN_IF_ERROR(product.value.status());
      Count(terms_[i], -1);
      Count(terms_[j], -1);
      Count(product, 1);
      terms_[i] = std::move(product);
      terms_.erase(terms_.begin() + j);
    }
    return terms_[0].As(equation_.output);
  }

 private:
  // The labels of a product of two terms, by their part in it.
  struct Roles {
    Dims kept() const { return Chain({batch, rows, columns}); }
    Dims batch, rows, columns, summed;
  };

  void Count(const Term& term, int change) {
    for (const int64_t label : term.labels) uses_[label] += change;
  }

  Dims ExtentsOf(const Dims& labels) const {
    Dims extents;
    for (const int64_t label : labels)
      extents.push_back(equation_.extents[label]);
    return extents;
  }

  void SumUnshared(Term& term) const {
    Dims axes;
    Dims kept;
    for (size_t axis = 0; axis < term.labels.size(); ++axis) {
      if (uses_[term.labels[axis]] == 1) {
        axes.push_back(static_cast<int64_t>(axis));
      } else {
        kept.push_back(term.labels[axis]);
      }
    }
    term = {Sum(term.value, axes, /*keepdims=*/false, term.value.dtype()),
            kept};
  }

  Roles Split(const Term& a, const Term& b) const {
    Roles roles;
    for (const int64_t label : a.labels) {
      Dims& shared = uses_[label] > 2 ? roles.batch : roles.summed;
      (b.Has(label) ? shared : roles.rows).push_back(label);
    }
    for (const int64_t label : b.labels) {
      if (!a.Has(label)) roles.columns.push_back(label);
    }
    return roles;
  }

  std::pair<int64_t, int64_t> CheapestPair() const {
    std::pair<int64_t, int64_t> best = {0, 1};
    double least = std::numeric_limits<double>::infinity();
    for (int64_t j = 1; j < std::ssize(terms_); ++j) {
      for (int64_t i = 0; i < j; ++i) {
        double size = 1;
        for (const int64_t extent :
             ExtentsOf(Split(terms_[i], terms_[j]).kept())) {
          size *= static_cast<double>(extent);
        }
        if (size < least) {
          least = size;
          best = {i, j};
        }
      }
    }
    return best;
  }

  Term Multiply(const Roles& roles, const Term& a, const Term& b) const {
    const Dims kept = roles.kept();
    // With nothing to sum or no matrix, a fused elementwise kernel does better.
    if (roles.summed.empty() || kept == roles.batch) {
      const Dims all = Chain({kept, roles.summed});
      return {Sum(a.As(all) * b.As(all),
                  AxisRange(std::ssize(kept), std::ssize(all)),
                  /*keepdims=*/false, a.value.dtype()),
              kept};
    }
    const auto matrices = [&](const Term& term, const Dims& rows,
                              const Dims& columns) {
      return graph::Reshape(
          term.As(Chain({roles.batch, rows, columns})),
          Chain({ExtentsOf(roles.batch),
                 {Shape(ExtentsOf(rows)).num_elements(),
                  Shape(ExtentsOf(columns)).num_elements()}}));
    };
    return {graph::Reshape(MatMul(matrices(a, roles.rows, roles.summed),
                                  matrices(b, roles.summed, roles.columns)),
                           ExtentsOf(kept)),
            kept};
  }

  const internal::EinsumEquation& equation_;
  std::vector<Term> terms_;
  std::vector<int> uses_;  // By label, among the terms and the output.
};

}  // namespace

Expr Einsum(std::string_view equation, absl::Span<const Expr> operands) {
  return Operation("Einsum", operands, [&]() -> Expr {
    if (operands.size() > kMaxOperands) {
      return Invalid(operands.size(), " operands are over the limit of ",
                     kMaxOperands);
    }
    STRIDA_ASSIGN_OR_RETURN(const DType dtype, ArithmeticDType(operands));
    STRIDA_ASSIGN_OR_RETURN(const internal::EinsumEquation parsed,
                            internal::ParseEinsum(equation, operands));
    std::vector<Term> terms;
    for (size_t i = 0; i < operands.size(); ++i) {
      Term term = MakeTerm(Cast(operands[i], dtype), parsed.inputs[i]);
      if (IsNarrowFloat(dtype)) term.value = Widen(term.value);
      STRIDA_RETURN_IF_ERROR(term.value.status());
      terms.push_back(std::move(term));
    }
    return Cast(Contractor(parsed, std::move(terms)).Run(), dtype);
  });
}

}  // namespace strida
