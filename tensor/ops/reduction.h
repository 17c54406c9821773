#ifndef STRIDA_TENSOR_OPS_REDUCTION_H_
#define STRIDA_TENSOR_OPS_REDUCTION_H_

// Reductions remove `axes`, or with `keepdims` leave each with extent 1. f16
// and bf16 accumulate in f32 and round once.

#include <concepts>
#include <cstdint>
#include <optional>

#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"

namespace strida {

// The sum, after a cast to `dtype`. By default integers widen to i64 or u64.
Expr Sum(const Expr& x, const Axes& axes = {}, bool keepdims = false,
         std::optional<DType> dtype = {});
// The product, with Sum's dtypes.
Expr Prod(const Expr& x, const Axes& axes = {}, bool keepdims = false,
          std::optional<DType> dtype = {});
// The least element, or NaN if any is. An error over an empty axis.
Expr Min(const Expr& x, const Axes& axes = {}, bool keepdims = false);
// The greatest element, or NaN if any is. An error over an empty axis.
Expr Max(const Expr& x, const Axes& axes = {}, bool keepdims = false);
// The i64 row-major position within `axes` of the first NaN or least element.
Expr ArgMin(const Expr& x, const Axes& axes = {}, bool keepdims = false);
// The same for the first NaN or greatest element.
Expr ArgMax(const Expr& x, const Axes& axes = {}, bool keepdims = false);

// The mean, or NaN of no elements. Integers give f64, as in the next two.
Expr Mean(const Expr& x, const Axes& axes = {}, bool keepdims = false);
// The squared distances from the mean, summed, over count - `correction`.
Expr Var(const Expr& x, const Axes& axes = {}, bool keepdims = false,
         double correction = 0);
// The square root of Var.
Expr Std(const Expr& x, const Axes& axes = {}, bool keepdims = false,
         double correction = 0);
// A correction in the place of `keepdims` would silently be lost.
template <typename T>
  requires(!std::same_as<T, bool>)
Expr Var(const Expr& x, const Axes& axes, T keepdims) = delete;
template <typename T>
  requires(!std::same_as<T, bool>)
Expr Std(const Expr& x, const Axes& axes, T keepdims) = delete;

// Whether no element is 0.
Expr All(const Expr& x, const Axes& axes = {}, bool keepdims = false);
// Whether some element is not 0.
Expr Any(const Expr& x, const Axes& axes = {}, bool keepdims = false);
// How many elements are not 0, as i64.
Expr CountNonzero(const Expr& x, const Axes& axes = {}, bool keepdims = false);

struct CumulativeOptions {
  std::optional<DType> dtype = {};  // As for Sum.
  bool include_initial = false;     // Starts with the empty sum or product.
};
// The running sum along `axis`, which only a vector may leave out.
Expr CumulativeSum(const Expr& x, std::optional<int64_t> axis = {},
                   const CumulativeOptions& options = {});
// The running product, in the same way.
Expr CumulativeProd(const Expr& x, std::optional<int64_t> axis = {},
                    const CumulativeOptions& options = {});

struct DiffOptions {
  int64_t n = 1;  // How many times to take differences.
  // Joined to the ends first. One of rank 0 stands for a whole slice.
  std::optional<Expr> prepend = {};
  std::optional<Expr> append = {};
};
// Each element minus the one before it along `axis`; for bool, whether unequal.
Expr Diff(const Expr& x, int64_t axis = -1, const DiffOptions& options = {});

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_REDUCTION_H_
