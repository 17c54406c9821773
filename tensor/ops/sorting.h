#ifndef STRIDA_TENSOR_OPS_SORTING_H_
#define STRIDA_TENSOR_OPS_SORTING_H_

// Ordering real numbers. NaN is the greatest, and the two zeros are equal.

#include <concepts>
#include <cstdint>
#include <optional>

#include "strida/tensor/expr.h"

namespace strida {

// The elements in order along `axis`.
Expr Sort(const Expr& x, int64_t axis = -1, bool descending = false);
// The i64 indices that sort `x`. Equal elements always keep their order.
Expr ArgSort(const Expr& x, int64_t axis = -1, bool descending = false);

struct TopKResult {
  Expr values;
  Expr indices;  // i64; among equal values the lowest comes first.
};
// The `k` greatest elements along `axis`, or the least, the most extreme first.
TopKResult TopK(const Expr& x, int64_t k, int64_t axis = -1,
                bool largest = true);

// A bool in the place of `axis` would silently name axis 0 or 1.
Expr Sort(const Expr& x, std::same_as<bool> auto axis) = delete;
Expr ArgSort(const Expr& x, std::same_as<bool> auto axis) = delete;
TopKResult TopK(const Expr& x, int64_t k,
                std::same_as<bool> auto axis) = delete;

// Whether a value goes before or after the elements that equal it.
enum class Side : uint8_t { kLeft, kRight };
// The i64 position of each of `values` in the ascending vector `sorted`, or in
// the order that the indices `sorter` give it.
Expr SearchSorted(const Expr& sorted, const Expr& values,
                  Side side = Side::kLeft,
                  const std::optional<Expr>& sorter = {});
// Whether each of `x` equals any of `candidates`, or with `invert` none.
// Complex numbers are allowed.
Expr IsIn(const Expr& x, const Expr& candidates, bool invert = false);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_SORTING_H_
