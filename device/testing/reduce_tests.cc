// The Reduce kernel.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/types/span.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

enum class Fold : uint8_t { kSum, kProd, kMin, kMax, kArgMin, kArgMax };
using enum Fold;
constexpr Fold kFolds[] = {kSum, kProd, kMin, kMax, kArgMin, kArgMax};
constexpr const char* kFoldNames[] = {"Sum", "Prod",   "Min",
                                      "Max", "ArgMin", "ArgMax"};

struct Geometry {
  Shape shape;
  Dims axes;
};

Expr Build(Fold fold, const Expr& x, const Dims& axes) {
  if (fold == kSum) return Sum(x, axes, false, x.dtype());
  if (fold == kProd) return Prod(x, axes, false, x.dtype());
  if (fold == kMin) return Min(x, axes);
  if (fold == kMax) return Max(x, axes);
  return fold == kArgMin ? ArgMin(x, axes) : ArgMax(x, axes);
}

double FoldLane(Fold fold, const Array& x, const std::vector<int64_t>& lane) {
  double total = fold == kProd ? 1 : 0;
  size_t best = 0;
  for (size_t i = 0; i < lane.size(); ++i) {
    const double value = x.values[lane[i]];
    const double leader = x.values[lane[best]];
    total = fold == kProd ? total * value : total + value;
    const bool beats =
        fold == kMin || fold == kArgMin ? value < leader : value > leader;
    if (beats || (std::isnan(value) && !std::isnan(leader))) best = i;
  }
  if (fold <= kProd) return total;
  return fold <= kMax ? x.values[lane[best]] : static_cast<double>(best);
}

Array Reference(Fold fold, const Array& x, const Dims& axes) {
  Dims kept;
  for (int axis = 0; axis < x.shape.rank(); ++axis) {
    if (std::ranges::count(axes, axis) == 0) kept.push_back(x.shape[axis]);
  }
  Array result{fold >= kArgMin ? kI64 : x.dtype, kept};
  for (const std::vector<int64_t>& lane : Lanes(x.shape, axes)) {
    result.values.push_back(FoldLane(fold, x, lane));
  }
  return result;
}

// Data on which the fold is exact in any order, and its extremes tie.
Array DataFor(Harness& h, Fold fold, DType dtype, const Geometry& geometry) {
  double count = 1;
  for (const int64_t axis : geometry.axes) {
    count *= static_cast<double>(geometry.shape[axis]);
  }
  if (fold == kProd) return h.Factors(dtype, geometry.shape, count);
  const double limit = fold == kSum ? 4 : std::ceil(std::min(count, 800.0) / 8);
  Array data = h.Whole(dtype, geometry.shape, -limit, limit);
  if (IsInteger(dtype) && SizeOf(dtype) >= 4) {
    // Reaches the top bits of an extreme, and the carry of a 64-bit sum.
    const int shift = fold == kSum ? 30 : BitWidth(dtype) - 8;
    const double bias = KindOf(dtype) == DTypeKind::kUnsigned && fold != kSum
                            ? 128 - std::ceil(limit / 2)
                            : 0;
    for (double& value : data.values) {
      value = Rounded(std::ldexp(value + bias, shift) + value * (fold == kSum),
                      dtype);
    }
  }
  return data;
}

void CheckFold(Harness& h, Fold fold, const Array& data, const Dims& axes,
               Arrangement arrangement = kContiguous) {
  const Operand x = h.Upload(data, arrangement);
  h.ExpectAssigned(absl::StrCat(Label(kFoldNames[static_cast<int>(fold)],
                                      x.host, arrangement),
                                " over ", absl::StrJoin(axes, ",")),
                   Build(fold, x.tensor, axes), Reference(fold, x.host, axes),
                   ForOutput(arrangement));
}

void CheckFolds(Harness& h, absl::Span<const Fold> folds, DType dtype,
                absl::Span<const Geometry> geometries,
                Arrangement arrangement = kContiguous) {
  for (const Geometry& geometry : geometries) {
    for (const Fold fold : folds) {
      CheckFold(h, fold, DataFor(h, fold, dtype, geometry), geometry.axes,
                arrangement);
    }
  }
}

void ReduceWideDTypes(Harness& h) {
  for (const DType dtype : h.Supported(kWide)) {
    CheckFolds(h, kFolds, dtype,
               {{{5, 301}, {1}}, {{301, 37}, {0}}, {70'001, {0}}});
  }
}

void ReduceNarrowDTypes(Harness& h) {
  for (const DType dtype : h.Supported({kI8, kU8, kI16, kU16, kF16, kBF16})) {
    CheckFolds(h, {kSum, kMin, kArgMax}, dtype, {{{7, 131}, {1}}});
  }
}

void ReduceSizes(Harness& h) {
  constexpr Fold kSome[] = {kSum, kMax, kArgMin};
  for (const int64_t size :
       {1, 2, 3, 8, 15, 17, 33, 64, 65, 255, 257, 1025, 4097, 16'385}) {
    CheckFolds(h, kSome, kF32, {{{3, size}, {1}}, {{size, 3}, {0}}});
    CheckFolds(h, kSome, kF32, {{{3, size}, {0}}, {{size, 3}, {1}}});
  }
  CheckFolds(h, kSome, kF32,
             {{700'001, {0}},
              {{2, 150'001}, {1}},
              {{40'001, 9}, {0}},
              {{530, 520}, {0}},
              {{530, 520}, {1}}});
}

void ReduceSeveralAxes(Harness& h) {
  const Shape shape = {6, 7, 9, 11};
  for (const Arrangement arrangement : {kContiguous, kPadded}) {
    CheckFolds(
        h, {kSum, kArgMax}, kF32,
        {{shape, {1}}, {shape, {0, 2}}, {shape, {1, 3}}, {shape, {0, 1, 2, 3}}},
        arrangement);
  }
}

void ReduceLayouts(Harness& h) {
  for (const Arrangement arrangement : kInputArrangements) {
    CheckFolds(h, {kSum, kArgMax}, kF32,
               {{{70, 131}, {0}}, {{70, 131}, {1}}, {{70, 131}, {0, 1}}},
               arrangement);
  }
}

// Lane i has its first NaN at position i, and the last lanes have none, with
// every element at the infinity that a careless identity would beat.
void NanAnywhereInAnExtreme(Harness& h) {
  constexpr int64_t kLength = 290;
  for (const DType dtype : h.Supported({kF32, kF64})) {
    for (const int64_t axis : {0, 1}) {
      Array data = h.Whole(dtype, {kLength, kLength}, -9, 9);
      const auto lanes = Lanes(data.shape, {axis});
      for (int64_t i = 0; i < kLength; ++i) {
        if (i < kLength - 2) data.values[lanes[i][i]] = NAN;
        if (i % 2 == 0) data.values[lanes[i].back()] = -NAN;
        data.values[lanes[kLength - 2][i]] = INFINITY;
        data.values[lanes[kLength - 1][i]] = -INFINITY;
      }
      data.values[lanes[kLength - 2].back()] = INFINITY;
      for (const Fold fold : kFolds) {
        if (fold != kProd) CheckFold(h, fold, data, {axis});
      }
    }
  }
  for (const int64_t position : {0, 40'000, 99'999}) {
    Array data = h.Whole(kF32, 100'000, -9, 9);
    data.values[position] = data.values.back() = NAN;
    for (const Fold fold : {kMin, kMax, kArgMin, kArgMax}) {
      CheckFold(h, fold, data, {0});
    }
  }
}

void ReduceAFusedProgram(Harness& h) {
  const Operand x = h.Upload(h.Whole(kF32, {67, 1100}, -9, 9));
  const Operand column = h.Upload(h.Whole(kI8, {67, 1}, -9, 9));
  Array distances = Broadcast(column.host, x.host.shape);
  distances.dtype = kF32;
  for (int64_t i = 0; i < distances.size(); ++i) {
    // Not 0 where the inputs are, so that lanes past the end would show.
    distances.values[i] = std::abs(x.host.values[i] - distances.values[i]) + 1;
  }
  const Expr fused = Abs(x.tensor - column.tensor) + 1;
  for (const Dims& axes : {Dims{0}, Dims{1}, Dims{0, 1}}) {
    for (const Fold fold : {kSum, kArgMax}) {
      h.Expect(absl::StrCat("fused over ", absl::StrJoin(axes, ",")),
               Build(fold, fused, axes), Reference(fold, distances, axes));
    }
  }
}

}  // namespace

std::vector<Test> ReduceTests() {
  return {
      {"ReduceWideDTypes", ReduceWideDTypes},
      {"ReduceNarrowDTypes", ReduceNarrowDTypes},
      {"ReduceSizes", ReduceSizes},
      {"ReduceSeveralAxes", ReduceSeveralAxes},
      {"ReduceLayouts", ReduceLayouts},
      {"NanAnywhereInAnExtreme", NanAnywhereInAnExtreme},
      {"ReduceAFusedProgram", ReduceAFusedProgram},
  };
}

}  // namespace strida::conformance
