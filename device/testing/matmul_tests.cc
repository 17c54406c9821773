// The MatMul kernel and its epilogues.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "absl/strings/str_cat.h"
#include "strida/device/testing/arrangement.h"
#include "strida/device/testing/array.h"
#include "strida/device/testing/harness.h"
#include "strida/device/testing/special_values.h"
#include "strida/device/testing/tests.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/ops.h"

namespace strida::conformance {
namespace {

using enum Arrangement;
using enum DType;

struct Size {
  int64_t m, n, k;
};

void CheckProduct(Harness& h, DType dtype, const Shape& a_shape,
                  const Shape& b_shape, Arrangement first = kContiguous,
                  Arrangement second = kContiguous,
                  Arrangement out = kContiguous) {
  // i32 sums wrap, and i64 ones need the upper half.
  const double limit = IsInteger(dtype) && SizeOf(dtype) >= 4 ? 1 << 20 : 4;
  const Operand a = h.Upload(h.Whole(dtype, a_shape, -limit, limit), first);
  const Operand b = h.Upload(h.Whole(dtype, b_shape, -limit, limit), second);
  h.ExpectAssigned(absl::StrCat(Label("MatMul", a.host, first),
                                Label(" by", b.host, second)),
                   MatMul(a.tensor, b.tensor), Product(a.host, b.host), out);
}

void MatMulSizes(Harness& h) {
  for (const auto [m, n, k] : std::vector<Size>{
           {1, 1, 1},    {1, 1, 1000},   {2, 3, 4},      {4, 4, 4},
           {5, 7, 1},    {6, 16, 8},     {7, 17, 9},     {13, 33, 31},
           {15, 47, 17}, {16, 64, 16},   {64, 64, 64},   {65, 63, 67},
           {1, 130, 77}, {130, 1, 77},   {1, 1030, 530}, {1030, 1, 530},
           {3, 200, 90}, {200, 3, 90},   {9, 10, 4100},  {129, 131, 260},
           {520, 35, 9}, {20, 4200, 11}, {2100, 20, 11}, {257, 258, 515}}) {
    CheckProduct(h, kF32, {m, k}, {k, n});
    CheckProduct(h, kF32, {m, k}, {k, n}, kOffset, kTransposed);
  }
}

void MatMulDTypes(Harness& h) {
  for (const DType dtype : h.Supported({kF16, kBF16, kF64, kI32, kI64, kI8})) {
    for (const auto [m, n, k] :
         {Size{3, 5, 7}, Size{1, 70, 90}, Size{70, 1, 90}, Size{67, 70, 530}}) {
      CheckProduct(h, dtype, {m, k}, {k, n});
    }
    CheckProduct(h, dtype, {35, 40}, {40, 37}, kTransposed, kTransposed);
  }
}

void MatMulLayouts(Harness& h) {
  for (const Arrangement arrangement : kInputArrangements) {
    for (const auto [m, n, k] :
         {Size{37, 70, 45}, Size{1, 70, 45}, Size{70, 1, 45}}) {
      CheckProduct(h, kF32, {m, k}, {k, n}, arrangement, kContiguous,
                   ForOutput(arrangement));
      CheckProduct(h, kF32, {m, k}, {k, n}, kContiguous, arrangement);
    }
  }
}

void MatMulBatches(Harness& h) {
  CheckProduct(h, kF32, {300, 3, 4}, {300, 4, 5});
  CheckProduct(h, kF32, {3, 40, 33}, {3, 33, 70});
  CheckProduct(h, kF32, {3, 40, 33}, {33, 70}, kPadded);
  CheckProduct(h, kF32, {40, 33}, {3, 33, 70}, kContiguous, kReversed);
  CheckProduct(h, kF32, {2, 1, 3, 9, 8}, {4, 1, 8, 7}, kContiguous, kTransposed,
               kPadded);
  CheckProduct(h, kF32, {70'000, 1, 2}, {70'000, 2, 2});
}

// Whole numbers would let a product in a lower precision pass.
void MatMulKeepsItsPrecision(Harness& h) {
  constexpr int64_t kDepth = 700;
  for (const DType dtype : h.Supported(kFloats)) {
    const Operand a = h.Upload(h.Uniform(dtype, {20, kDepth}, 0, 1));
    const Operand b = h.Upload(h.Uniform(dtype, {kDepth, 35}, 0, 1));
    Array expected = Product(a.host, b.host);
    const double epsilon = Epsilon(dtype == kF64 ? kF64 : kF32);
    for (const double value : expected.values) {
      expected.bounds.push_back(std::sqrt(kDepth) * epsilon * value +
                                Ulp(value, dtype) / 2);
    }
    h.Expect(Label("MatMul", a.host), MatMul(a.tensor, b.tensor), expected);
  }
}

// Zero times infinity is NaN, and neither may leak into another row or column.
void MatMulOfSpecialValues(Harness& h) {
  Array a = h.Whole(kF32, {19, 21}, -2, 2);
  Array b = h.Whole(kF32, {21, 37}, -2, 2);
  a.values[3 * 21 + 20] = INFINITY;
  b.values[5 * 37 + 36] = NAN;
  b.values[0] = -INFINITY;
  h.Expect("MatMul", MatMul(h.Upload(a).tensor, h.Upload(b).tensor),
           Product(a, b));
}

void CheckEpilogues(Harness& h, DType dtype, const Size& size) {
  const auto [m, n, k] = size;
  const Operand a = h.Upload(h.Whole(dtype, {m, k}, -2, 2));
  const Operand b = h.Upload(h.Whole(dtype, {k, n}, -2, 2));
  const Operand bias = h.Upload(h.Whole(dtype, n, -9, 9));
  const Expr product = MatMul(a.tensor, b.tensor);
  const Array sums = Product(a.host, b.host);

  Array rectified = sums;
  Array positive = sums;
  positive.dtype = kBool;
  for (int64_t i = 0; i < sums.size(); ++i) {
    rectified.values[i] =
        std::max(sums.values[i] + bias.host.values[i % n], 0.0);
    positive.values[i] = sums.values[i] > 0 ? 1 : 0;
  }
  h.ExpectAssigned(Label("bias and relu", sums),
                   Maximum(product + bias.tensor, 0), rectified, kContiguous);
  h.ExpectAssigned(Label("comparison", sums), product > 0, positive, kPadded);

  for (const Arrangement arrangement : {kContiguous, kTransposed}) {
    const Operand c = h.Upload(h.Whole(dtype, {m, n}, -9, 9), arrangement);
    Array updated = sums;
    for (int64_t i = 0; i < sums.size(); ++i) {
      updated.values[i] = 2 * sums.values[i] - 3 * c.host.values[i];
    }
    h.ExpectOk("Assign", Assign(c.tensor, 2 * product - 3 * c.tensor));
    h.ExpectHolds(Label("in place", sums, arrangement), c, updated);
  }
}

void MatMulEpilogues(Harness& h) {
  for (const Size& size : {Size{3, 5, 7}, Size{1, 90, 600}, Size{90, 1, 600},
                           Size{70, 67, 1100}}) {
    CheckEpilogues(h, kF32, size);
  }
  for (const DType dtype : h.Supported({kF16, kF64, kI32})) {
    CheckEpilogues(h, dtype, {33, 35, 600});
  }
}

void MatMulIntoItsOwnOperand(Harness& h) {
  const Operand a = h.Upload(h.Whole(kF32, {70, 70}, -4, 4));
  h.ExpectOk("Assign", Assign(a.tensor, MatMul(a.tensor, a.tensor)));
  h.ExpectHolds("a = a @ a", a, Product(a.host, a.host));
}

}  // namespace

std::vector<Test> MatMulTests() {
  return {
      {"MatMulSizes", MatMulSizes},
      {"MatMulDTypes", MatMulDTypes},
      {"MatMulLayouts", MatMulLayouts},
      {"MatMulBatches", MatMulBatches},
      {"MatMulKeepsItsPrecision", MatMulKeepsItsPrecision},
      {"MatMulOfSpecialValues", MatMulOfSpecialValues},
      {"MatMulEpilogues", MatMulEpilogues},
      {"MatMulIntoItsOwnOperand", MatMulIntoItsOwnOperand},
  };
}

}  // namespace strida::conformance
