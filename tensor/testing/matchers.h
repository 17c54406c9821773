#ifndef STRIDA_TENSOR_TESTING_MATCHERS_H_
#define STRIDA_TENSOR_TESTING_MATCHERS_H_

// GoogleTest matchers for tensors. They take any tensor type, a StatusOr of
// one, or an Expr, which they evaluate, with any dtype, device and strides. An
// error matches nothing.
//
//   EXPECT_THAT(a + b, TensorEq<int32_t>({1, 2, 3, 4}, {2, 2}));
//   EXPECT_THAT(Eval(Exp(x)), TensorNear(reference, {.relative = 1e-6}));
//
// A failure reads "which differs at [1,0]: 5 instead of 3 (1 of 4 elements
// differ)".

#include <cstddef>
#include <iosfwd>
#include <memory>
#include <type_traits>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/print/print.h"  // IWYU pragma: export

namespace strida {

// Allows |actual - expected| <= absolute + relative * |expected|. NaN matches
// only NaN, and an infinity only itself.
struct MatchTolerance {
  double relative = 0;
  double absolute = 0;
};

// What the functions below return.
class TensorMatcher {
 public:
  using is_gtest_matcher = void;
  struct Expectation;

  explicit TensorMatcher(std::shared_ptr<const Expectation> expectation);

  bool MatchAndExplain(const Expr& actual, std::ostream* explanation) const;
  void DescribeTo(std::ostream* stream) const;
  void DescribeNegationTo(std::ostream* stream) const;

 private:
  std::shared_ptr<const Expectation> expectation_;
};

// The dtype, shape and values that `expected` has now. NaN equals NaN, and the
// two zeros are equal.
TensorMatcher TensorEq(const Expr& expected);

// The same dtype, shape and bytes, which tells apart zeros and NaN payloads.
TensorMatcher TensorBitsEq(const Expr& expected);

// The same shape, and values within `tolerance`. The dtypes may differ, so that
// `expected` can be a more precise reference.
TensorMatcher TensorNear(const Expr& expected, MatchTolerance tolerance);

namespace internal {

TensorMatcher MatchListed(absl::Span<const std::byte> bytes, DType dtype,
                          const Shape& shape, MatchTolerance tolerance);

template <typename T>
TensorMatcher MatchListed(const std::vector<T>& values, const Shape& shape,
                          MatchTolerance tolerance) {
  using Stored = std::conditional_t<std::is_same_v<T, bool>, unsigned char, T>;
  const std::vector<Stored> stored(values.begin(), values.end());
  return MatchListed({reinterpret_cast<const std::byte*>(stored.data()),
                      stored.size() * sizeof(Stored)},
                     kDTypeOf<T>, shape, tolerance);
}

}  // namespace internal

// The dtype of `T` and these values in row-major order. One -1 in `shape` is
// inferred, so the default is rank 1; `{}` is rank 0.
template <Element T>
TensorMatcher TensorEq(const std::vector<T>& values, const Shape& shape = -1) {
  return internal::MatchListed(values, shape, {});
}
template <Element T>
TensorMatcher TensorNear(const std::vector<T>& values, const Shape& shape,
                         MatchTolerance tolerance) {
  return internal::MatchListed(values, shape, tolerance);
}

// How GoogleTest shows an Expr: its type, or its error.
void PrintTo(const Expr& expr, std::ostream* stream);

}  // namespace strida

#endif  // STRIDA_TENSOR_TESTING_MATCHERS_H_
