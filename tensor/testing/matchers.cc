#include "strida/tensor/testing/matchers.h"

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

#include "absl/status/statusor.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/print/element_format.h"
#include "strida/tensor/print/host_elements.h"
#include "strida/tensor/tensor.h"

namespace strida {
namespace {

using internal::HostElements;

struct Snapshot {
  DType dtype;
  Shape shape;
  HostElements elements;
};

// With `as_bits`, the elements are the tensor's bytes, as u8.
absl::StatusOr<Snapshot> TakeSnapshot(const Expr& expr, bool as_bits) {
  STRIDA_ASSIGN_OR_RETURN(const Tensor<> tensor, Eval(expr));
  if (as_bits) {
    std::vector<std::byte> bytes(tensor.num_bytes());
    STRIDA_RETURN_IF_ERROR(tensor.ReadBytes(absl::MakeSpan(bytes)));
    return Snapshot{tensor.dtype(), tensor.shape(),
                    HostElements(DType::kU8, std::move(bytes))};
  }
  STRIDA_ASSIGN_OR_RETURN(HostElements elements, HostElements::Read(tensor));
  return Snapshot{tensor.dtype(), tensor.shape(), std::move(elements)};
}

// 0 for equal values, two NaNs included, and infinite if only one is finite.
double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  return std::isfinite(a) && std::isfinite(b) ? std::abs(a - b) : INFINITY;
}

// Exact also for integers that a double would round.
double Distance(const Scalar& a, const Scalar& b) {
  if (a.kind() >= DTypeKind::kFloat || b.kind() >= DTypeKind::kFloat ||
      (a.real() < 0) != (b.real() < 0)) {
    return std::hypot(Distance(a.real(), b.real()),
                      Distance(a.imag(), b.imag()));
  }
  const uint64_t x = a.BitsAs(DType::kU64);
  const uint64_t y = b.BitsAs(DType::kU64);
  return static_cast<double>(std::max(x, y) - std::min(x, y));
}

bool IsWithin(const Scalar& actual, const Scalar& expected,
              const MatchTolerance& tolerance) {
  const double distance = Distance(actual, expected);
  return distance == 0 ||
         (std::isfinite(distance) &&
          distance <= tolerance.absolute +
                          tolerance.relative *
                              std::hypot(expected.real(), expected.imag()));
}

std::string Coordinates(int64_t position, const Shape& shape) {
  Dims index(shape.rank());
  for (int axis = shape.rank(); axis-- > 0; position /= shape[axis]) {
    index[axis] = position % shape[axis];
  }
  return absl::StrCat("[", absl::StrJoin(index, ","), "]");
}

}  // namespace

struct TensorMatcher::Expectation {
  // Why `actual` does not match, or nothing if it does.
  std::optional<std::string> Mismatch(const Expr& actual) const;
  std::optional<std::string> FirstDifference(const HostElements& got) const;
  std::string Describe() const;

  absl::StatusOr<Snapshot> expected;
  MatchTolerance tolerance;
  bool checks_dtype = true;
  bool as_bits = false;
};

std::optional<std::string> TensorMatcher::Expectation::Mismatch(
    const Expr& actual) const {
  if (!expected.ok()) return "but the expected value is an error";
  const absl::StatusOr<Snapshot> got = TakeSnapshot(actual, as_bits);
  if (!got.ok()) return "which is an error: " + got.status().ToString();
  if (got->shape != expected->shape ||
      (checks_dtype && got->dtype != expected->dtype)) {
    return "which is " + internal::TypeString(got->dtype, got->shape);
  }
  return FirstDifference(got->elements);
}

std::optional<std::string> TensorMatcher::Expectation::FirstDifference(
    const HostElements& got) const {
  const HostElements& wanted = expected->elements;
  int64_t first = 0;
  int64_t count = 0;
  for (int64_t i = 0; i < got.size(); ++i) {
    if (!IsWithin(got[i], wanted[i], tolerance) && count++ == 0) first = i;
  }
  if (count == 0) return std::nullopt;
  const int64_t per_element = as_bits ? SizeOf(expected->dtype) : 1;
  return absl::StrCat(
      "which differs at ", Coordinates(first / per_element, expected->shape),
      as_bits ? absl::StrCat(", byte ", first % per_element) : "", ": ",
      internal::FormatElement(got, first), " instead of ",
      internal::FormatElement(wanted, first), " (", count, " of ", got.size(),
      as_bits ? " bytes" : " elements", " differ)");
}

std::string TensorMatcher::Expectation::Describe() const {
  if (!expected.ok()) return "the error " + expected.status().ToString();
  constexpr int64_t kShown = 12;
  const HostElements& elements = expected->elements;
  std::vector<std::string> words;
  for (int64_t i = 0; i < std::min(elements.size(), kShown); ++i) {
    words.push_back(internal::FormatElement(elements, i));
  }
  if (elements.size() > kShown) words.emplace_back("...");
  std::string text = absl::StrCat(
      internal::TypeString(expected->dtype, expected->shape),
      as_bits ? " with the bytes {" : " {", absl::StrJoin(words, ", "), "}");
  if (tolerance.absolute != 0 || tolerance.relative != 0) {
    absl::StrAppend(&text, " within ", tolerance.absolute, " + ",
                    tolerance.relative, " * |expected|");
  }
  return text;
}

TensorMatcher::TensorMatcher(std::shared_ptr<const Expectation> expectation)
    : expectation_(std::move(expectation)) {}

bool TensorMatcher::MatchAndExplain(const Expr& actual,
                                    std::ostream* explanation) const {
  const std::optional<std::string> mismatch = expectation_->Mismatch(actual);
  if (mismatch && explanation != nullptr) *explanation << *mismatch;
  return !mismatch;
}

void TensorMatcher::DescribeTo(std::ostream* stream) const {
  *stream << "is " << expectation_->Describe();
}

void TensorMatcher::DescribeNegationTo(std::ostream* stream) const {
  *stream << "is not " << expectation_->Describe();
}

namespace {

TensorMatcher MakeMatcher(TensorMatcher::Expectation expectation) {
  return TensorMatcher(
      std::make_shared<TensorMatcher::Expectation>(std::move(expectation)));
}

}  // namespace

TensorMatcher TensorEq(const Expr& expected) {
  return MakeMatcher({.expected = TakeSnapshot(expected, /*as_bits=*/false)});
}

TensorMatcher TensorBitsEq(const Expr& expected) {
  return MakeMatcher(
      {.expected = TakeSnapshot(expected, /*as_bits=*/true), .as_bits = true});
}

TensorMatcher TensorNear(const Expr& expected, MatchTolerance tolerance) {
  return MakeMatcher({.expected = TakeSnapshot(expected, /*as_bits=*/false),
                      .tolerance = tolerance,
                      .checks_dtype = false});
}

TensorMatcher internal::MatchListed(absl::Span<const std::byte> bytes,
                                    DType dtype, const Shape& shape,
                                    MatchTolerance tolerance) {
  HostElements elements(dtype, {bytes.begin(), bytes.end()});
  const absl::StatusOr<Shape> inferred = shape.Infer(elements.size());
  if (!inferred.ok()) {
    return MakeMatcher(
        {.expected = Annotate("the listed values", inferred.status())});
  }
  return MakeMatcher(
      {.expected = Snapshot{dtype, *inferred, std::move(elements)},
       .tolerance = tolerance});
}

void PrintTo(const Expr& expr, std::ostream* stream) {
  if (expr.ok()) {
    *stream << "an expression of "
            << internal::TypeString(expr.dtype(), expr.shape());
  } else {
    *stream << expr.status();
  }
}

}  // namespace strida
