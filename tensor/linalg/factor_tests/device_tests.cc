// What factor.h promises, on any device.

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/linalg/factor_tests/checks.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::linalg {
namespace {

using enum DType;
using ::testing::HasSubstr;
using Size = std::pair<int64_t, int64_t>;

Expr Here(const Expr& x) { return On(TestDevice(), x); }

template <typename T = double>
Expr Of(const std::vector<T>& values, const Shape& shape) {
  return Must(AsArray<T>(values, shape, TestDevice()));
}

// A GPU tells of an error when the result is read.
std::string Failure(const Expr& x) {
  const auto result = Eval(x);
  return result.ok() ? ErrorOf(result->To(CpuDevice())) : ErrorOf(result);
}

// The results of every function, for square `a` and definite `h`.
std::vector<Expr> Everything(const Expr& a, const Expr& h, const Expr& b) {
  const LuResult lu = Lu(b);
  const QrResult qr = Qr(b);
  const SlogDetResult det = SlogDet(a);
  return {Solve(a, b),
          SolveTriangular(h, b),
          Inv(a),
          Cholesky(h),
          Cholesky(h, {.upper = true}),
          lu.permutation,
          lu.l,
          lu.u,
          qr.q,
          qr.r,
          det.sign,
          det.logabsdet,
          Det(a / 4)};
}

class FactorTest : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(, FactorTest, testing::ValuesIn(kDTypes),
                         testing::PrintToStringParamName());

TEST_P(FactorTest, HasSmallResidualsAtEachSize) {
  for (const auto& [m, n] : {Size{1, 1},
                             {2, 3},
                             {5, 2},
                             {16, 1},
                             {17, 17},
                             {33, 70},
                             {64, 32},
                             {97, 65}}) {
    CheckAll(TestDevice(), {}, m, n, GetParam());
  }
}

TEST_P(FactorTest, HasSmallResidualsInBatches) {
  CheckAll(TestDevice(), {300}, 3, 2, GetParam());
  CheckAll(TestDevice(), {3, 7}, 4, 4, GetParam());
  CheckAll(TestDevice(), {17}, 9, 12, GetParam());
  CheckAll(TestDevice(), {2, 1, 2}, 66, 5, GetParam());
}

TEST_P(FactorTest, BearsIllConditionedAndBadlyScaledMatrices) {
  for (const Kind kind : kFullRankKinds) {
    if (kind == Kind::kNormal) continue;
    CheckAll(TestDevice(), {9}, 5, 4, GetParam(), kind);
    CheckAll(TestDevice(), {}, 70, 40, GetParam(), kind);
  }
}

TEST_P(FactorTest, FactorsRankDeficientMatrices) {
  for (const Shape& shape : {Shape{9, 6, 4}, {9, 4, 6}, {70, 45}, {45, 70}}) {
    for (const Expr& a :
         {Here(Matrices(shape, GetParam(), Kind::kRankDeficient)),
          Here(Zeros(shape, GetParam(), CpuDevice()))}) {
      CheckLu(a);
      CheckQr(a);
    }
  }
}

TEST_P(FactorTest, GivesKnownDeterminants) {
  const DType dtype = GetParam();
  for (const int64_t n : {1, 2, 3, 8, 70}) {
    const Expr values = Linspace(0.5, 1.5, n, kF64, CpuDevice());
    const Expr turn = IsComplex(dtype) ? Expr(std::complex(0.6, 0.8)) : -1.0;
    // Reversing the rows takes n / 2 exchanges.
    const Expr a = Here(AsType(
        turn * Flip(WithSingularValues(values, {5, n, n}, dtype), -2), dtype));
    const Expr sign =
        (n / 2 % 2 == 0 ? 1 : -1) * Pow(turn * Ones({5}, kF64, CpuDevice()), n);
    const double bound = 3 * kMaxRatio * n * Epsilon(dtype);
    EXPECT_EQ(Det(a).dtype(), dtype);
    EXPECT_THAT(Wide(Det(a)), TensorNear(sign * Prod(values), {bound})) << n;
    EXPECT_THAT(Wide(SlogDet(a).sign), TensorNear(sign, {bound})) << n;
    EXPECT_THAT(Wide(SlogDet(a).logabsdet),
                TensorNear(BroadcastTo(Sum(Log(values)), {5}), {0, bound}));
  }
}

TEST_P(FactorTest, OnlyTheWholeDeterminantOverflows) {
  const DType dtype = GetParam();
  const int exponent = Epsilon(dtype) > 1e-10 ? 100 : 900;
  for (const int64_t n : {4, 80}) {
    const Expr eye = Eye(n, kF64, CpuDevice());
    const Expr halves =
        Where(Arange(n, kI64, CpuDevice()) < n / 2, std::ldexp(1, exponent),
              std::ldexp(1, -exponent));
    EXPECT_THAT(Wide(Real(Det(Here(AsType(eye * halves, dtype))))),
                TensorNear(std::vector{1.0}, {}, {n * Epsilon(dtype)}));
    const Expr huge = Here(AsType(eye * std::ldexp(1, exponent), dtype));
    EXPECT_THAT(IsInf(Det(huge)), TensorEq<bool>({true}, {}));
    EXPECT_THAT(Wide(SlogDet(huge).logabsdet),
                TensorNear(std::vector{n * exponent * std::numbers::ln2}, {},
                           {n * Epsilon(dtype)}));
  }
}

TEST_P(FactorTest, NamesThePlaceOfASingularOrIndefiniteMatrix) {
  for (const int64_t n : {3, 70}) {
    const Expr place = Reshape(Arange(6, kI64, CpuDevice()), {2, 3, 1, 1});
    const Expr is_lost = (place == 5) & (Arange(n, kI64, CpuDevice()) == n - 2);
    const Expr a =
        Here(Where(is_lost, 0, DefiniteMatrices({2, 3, n, n}, GetParam())));
    const Expr b = Here(Matrices({n, 2}, GetParam()));
    EXPECT_EQ(Failure(Solve(a, b)), "Solve: the matrix at [1,2] is singular");
    EXPECT_EQ(Failure(Inv(a)), "Inv: the matrix at [1,2] is singular");
    EXPECT_EQ(Failure(SolveTriangular(a, b)),
              "SolveTriangular: the matrix at [1,2] is singular");
    EXPECT_EQ(Failure(Cholesky(a)),
              "Cholesky: the matrix at [1,2] is not positive definite");
    EXPECT_EQ(Failure(Cholesky(-Slice(a, {0, 0}), {.upper = true})),
              "Cholesky: the matrix is not positive definite");
    const auto last = [](const Expr& x) { return Slice(x, {1, 2}); };
    const Expr zero = Zeros({}, GetParam(), TestDevice());
    EXPECT_THAT(last(Det(a)), TensorEq(zero));
    EXPECT_THAT(last(SlogDet(a).sign), TensorEq(zero));
    EXPECT_THAT(last(SlogDet(a).logabsdet), TensorEq(Log(Abs(zero))));
  }
}

TEST_P(FactorTest, NanReachesItsOwnMatrixAlone) {
  for (const int64_t n : {3, 70}) {
    const Expr eye = Eye(n, kBool, CpuDevice());
    const Expr is_lost = Reshape(Arange(3, kI64, CpuDevice()), {3, 1, 1}) == 1;
    // The NaN has only zeros above it, which must not count as the pivot.
    const Expr first = Arange(n, kI64, CpuDevice()) == 0;
    const Expr column = Where(Flip(eye, 0), NAN, ZerosLike(eye, GetParam()));
    const Expr clean = DefiniteMatrices({3, n, n}, GetParam());
    const Expr a = Here(Where(is_lost & first, column, clean));
    const Expr h = Here(Where(is_lost & first & Flip(eye, 0), NAN, clean));
    for (const Expr& x : {Solve(a, Here(clean)), Inv(a), Det(a),
                          SlogDet(a).logabsdet, SolveTriangular(h, Here(clean)),
                          Cholesky(h), Lu(a).u, Qr(a).q, Qr(a).r}) {
      EXPECT_THAT(Any(Reshape(IsNan(Wide(x)), {3, -1}), 1),
                  TensorEq<bool>({false, true, false}));
    }
    const Expr infinite = Here(Where(is_lost, INFINITY, clean));
    EXPECT_EQ(Failure(Qr(infinite).q), "");
    EXPECT_EQ(Failure(Det(infinite)), "");
  }
}

TEST_P(FactorTest, TakesAnyStrides) {
  const DType dtype = GetParam();
  // Each gives the values of `x`, laid out in its own way.
  using Lay = Expr (*)(const Expr& x);
  const Lay layouts[] = {
      [](const Expr& x) { return Transpose(Here(Transpose(x))); },
      [](const Expr& x) { return MatrixTranspose(Here(MatrixTranspose(x))); },
      [](const Expr& x) { return Flip(Here(Flip(x))); },
      [](const Expr& x) {
        return Slice(Here(Stack({x, -x}, -1)), {kEllipsis, 0});
      },
      [](const Expr& x) { return -Here(-x); },
  };
  for (const int64_t n : {3, 67}) {
    const Expr a = Matrices({2, 3, n, n}, dtype);
    const Expr h = DefiniteMatrices({2, 3, n, n}, dtype);
    const Expr b = Matrices({2, 3, n, 5}, dtype);
    const auto expected = Must(EvalAll(Everything(Here(a), Here(h), Here(b))));
    for (const Lay& lay : layouts) {
      const std::vector<Expr> results = Everything(lay(a), lay(h), lay(b));
      std::vector<Assignment> assignments;
      std::vector<Tensor<>> outputs;
      for (const Expr& result : results) {
        outputs.push_back(Must(Empty(result.shape(), result.dtype(),
                                     TestDevice(), Order::kColumnMajor)));
        assignments.push_back({outputs.back(), result});
      }
      ASSERT_EQ(ErrorOf(Assign(assignments)), "");
      const double bound = n * Epsilon(dtype);
      for (size_t i = 0; i < outputs.size(); ++i) {
        EXPECT_THAT(outputs[i], TensorNear(expected[i], {bound, bound}))
            << n << ", layout " << &lay - layouts << ", result " << i;
      }
    }
  }
}

TEST_P(FactorTest, BroadcastsBatches) {
  for (const auto& [left, right] :
       {std::pair<Shape, Shape>{{5, 5}, {2, 3, 5, 2}},
        {{2, 3, 5, 5}, {5, 2}},
        {{2, 1, 5, 5}, {4, 1, 3, 5, 1}},
        {{1, 3, 40, 40}, {2, 1, 40, 3}}}) {
    const Expr a = Here(Matrices(left, GetParam()));
    const Expr b = Here(Matrices(right, GetParam()));
    EXPECT_EQ(Solve(a, b).shape(), MatMul(a, b).shape());
    CheckSolve(a, b);
    CheckSolveTriangular(a, b);
  }
}

TEST_P(FactorTest, RunsInPlansAndInPlace) {
  for (const int64_t n : {4, 70}) {
    const Expr in = Placeholder({2, n, n}, GetParam(), TestDevice());
    const Plan plan = Must(Compile({in}, Everything(in, in, in)));
    for (const Kind kind : {Kind::kNormal, Kind::kGraded}) {
      Tensor<> h =
          On(TestDevice(), DefiniteMatrices({2, n, n}, GetParam(), kind));
      const auto expected = Must(EvalAll(Everything(h, h, h)));
      const auto results = Must(plan.Run({h}));
      for (size_t i = 0; i < results.size(); ++i) {
        EXPECT_THAT(results[i], TensorEq(expected[i])) << i;
      }
      ASSERT_EQ(ErrorOf(Assign(h, Cholesky(h))), "");
      EXPECT_THAT(h, TensorEq(expected[3]));
    }
  }
}

// The expected values are NumPy's and SciPy's.
TEST(FactorValuesTest, AgreesWithLapack) {
  const Expr a = Of({12, -51, 4, 6, 167, -68, -4, 24, -41}, {3, 3});
  const MatchTolerance near = {1e-13, 1e-13};
  EXPECT_THAT(
      Qr(a).r,
      TensorNear<double>({-14, -21, 14, 0, -175, 70, 0, 0, -35}, {3, 3}, near));
  EXPECT_THAT(Det(a), TensorNear<double>({-85750}, {}, near));
  EXPECT_THAT(Solve(a, Of({-78, 136, -79}, {3})),
              TensorNear<double>({1, 2, 3}, {3}, near));
  EXPECT_THAT(Lu(Of({1, 2, 3, 4, 5, 6, 7, 8, 10}, {3, 3})).permutation,
              TensorEq<int64_t>({2, 0, 1}));
  EXPECT_THAT(Cholesky(Of({4, 12, -16, 12, 37, -43, -16, -43, 98}, {3, 3})),
              TensorNear<double>({2, 0, 0, 6, 1, 0, -8, 5, 3}, {3, 3}, near));
  // A column that is already reduced is not reflected.
  EXPECT_THAT(Qr(Triu(a)).r, TensorEq(Triu(a)));
}

TEST(FactorValuesTest, PromotesAsOtherFloatFunctionsDo) {
  const Expr a = Of<int32_t>({2, 0, 1, 4}, {2, 2});
  for (const DType dtype : {kU8, kI16, kI32, kF16, kBF16}) {
    const Expr x = AsType(a, dtype);
    const auto like = [&](const Expr& y) { return AsType(y, Sqrt(x).dtype()); };
    EXPECT_THAT(Inv(x), TensorEq(like(Of({0.5, 0, -0.125, 0.25}, {2, 2}))));
    EXPECT_THAT(Det(x), TensorEq(like(Of({8}, {}))));
    EXPECT_EQ(Qr(x).q.dtype(), Sqrt(x).dtype());
  }
  using C = std::complex<double>;
  EXPECT_THAT(Solve(a, Of<std::complex<float>>({{2, 4}, {1, 6}}, {2})),
              TensorEq<C>({{1, 2}, {0, 1}}));
}

TEST(FactorValuesTest, TakesEmptyMatricesAndBatches) {
  const auto zeros = [](const Shape& shape) {
    return Zeros(shape, kF32, TestDevice());
  };
  const Expr none = zeros({2, 0, 0});
  EXPECT_THAT(Det(none), TensorEq<float>({1, 1}));
  EXPECT_THAT(SlogDet(none).sign, TensorEq<float>({1, 1}));
  EXPECT_THAT(SlogDet(none).logabsdet, TensorEq<float>({0, 0}));
  EXPECT_THAT(Inv(none), TensorEq(none));
  EXPECT_THAT(Cholesky(none), TensorEq(none));
  EXPECT_THAT(Solve(none, zeros({0, 3})), TensorEq(zeros({2, 0, 3})));
  EXPECT_THAT(Solve(zeros({0, 3, 3}), zeros({3})), TensorEq(zeros({0, 3})));
  EXPECT_THAT(Det(zeros({0, 3, 3})), TensorEq(zeros({0})));
  EXPECT_THAT(Qr(zeros({3, 0})).q, TensorEq(zeros({3, 0})));
  EXPECT_THAT(Qr(zeros({0, 3})).r, TensorEq(zeros({0, 3})));
  EXPECT_THAT(Qr(zeros({3, 0}), QrMode::kComplete).q,
              TensorEq(Eye(3, kF32, TestDevice())));
  EXPECT_THAT(Lu(zeros({3, 0})).permutation, TensorEq<int64_t>({0, 1, 2}));
}

TEST(FactorValuesTest, RefusesWhatIsNoSystem) {
  const Expr wide = Counting({2, 3}), square = Counting({2, 3, 3});
  EXPECT_EQ(ErrorOf(Inv(wide)), "Inv: needs square matrices, not f32[2,3]");
  EXPECT_THAT(ErrorOf(SlogDet(wide).logabsdet), HasSubstr("SlogDet: needs"));
  EXPECT_THAT(ErrorOf(Qr(Counting({3})).r), HasSubstr("Qr: "));
  EXPECT_THAT(ErrorOf(Lu(2).u), HasSubstr("Lu: "));
  EXPECT_THAT(ErrorOf(Solve(square, wide)), HasSubstr("needs the 3 rows"));
  EXPECT_THAT(ErrorOf(Solve(square, 1)), HasSubstr("Solve: "));
  EXPECT_THAT(ErrorOf(Solve(square, Counting({3, 3, 1}))),
              HasSubstr("do not broadcast"));
  EXPECT_THAT(ErrorOf(Det(AsType(square, kC32))), HasSubstr("storage-only"));
  EXPECT_EQ(ErrorOf(Cholesky(Inv(wide))), ErrorOf(Inv(wide)));
}

}  // namespace
}  // namespace strida::linalg
