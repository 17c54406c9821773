// Known answers, shapes, strides, errors and threads.

#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <numbers>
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
using testing::HasSubstr;

constexpr MatchTolerance kClose = {.relative = 1e-13, .absolute = 1e-13};

Expr Listed(const std::vector<double>& values, const Shape& shape) {
  return Must(AsArray(values, shape, CpuDevice()));
}

Expr Band(int64_t n, int64_t k) { return Eye(n, n, k, kF64, CpuDevice()); }
Expr Counted(int64_t n) { return Arange(n, kF64, CpuDevice()); }

// Every result of every function.
std::vector<Expr> AllResults(const Expr& a) {
  const EigResult eig = Eig(a), eigh = Eigh(a);
  const SvdResult svd = Svd(a);
  const LstsqResult fit = Lstsq(a, a);
  return {eig.eigenvalues,
          eig.eigenvectors,
          eigh.eigenvalues,
          eigh.eigenvectors,
          svd.u,
          svd.s,
          svd.vh,
          EigVals(a),
          EigValsh(a),
          SvdVals(a),
          Pinv(a),
          MatrixRank(a),
          fit.x,
          fit.residuals,
          fit.rank,
          fit.s};
}

void ExpectSameBits(const std::vector<Expr>& actual,
                    const std::vector<Expr>& expected) {
  const std::vector<Tensor<>> x = Must(EvalAll(actual));
  const std::vector<Tensor<>> y = Must(EvalAll(expected));
  for (size_t i = 0; i < x.size(); ++i) {
    EXPECT_THAT(On(CpuDevice(), x[i]), TensorBitsEq(On(CpuDevice(), y[i])))
        << "result " << i;
  }
}

TEST(SpectralTest, FindsTheLaplaciansSpectrum) {
  for (const int64_t n : {3, 11, 200}) {
    const Expr a = 2 * Band(n, 0) - Band(n, 1) - Band(n, -1);
    const Expr exact =
        2 - 2 * Cos((Counted(n) + 1) * (std::numbers::pi / (n + 1)));
    EXPECT_THAT(EigValsh(a), TensorNear(exact, kClose));
    EXPECT_THAT(SvdVals(a), TensorNear(Flip(exact), kClose));
    EXPECT_THAT(Sort(Real(EigVals(a))), TensorNear(exact, kClose));
  }
}

TEST(SpectralTest, KeepsTheSmallValuesOfADiagonal) {
  for (const int64_t n : {4, 30}) {
    const Expr values = Pow(2.0, -200 * Counted(n) / n);
    EXPECT_THAT(SvdVals(Band(n, 0) * Flip(values)),
                TensorNear(values, {.relative = 1e-15}));
    EXPECT_THAT(EigValsh(Band(n, 0) * values), TensorEq(Flip(values)));
  }
}

TEST(EigTest, ReadsATrianglesEigenvaluesExactly) {
  const Expr lower = Tril(Matrices({40, 40}, kF64));
  for (const Expr& a : {lower, Transpose(lower)}) {
    EXPECT_THAT(Sort(Real(EigVals(a))), TensorEq(Sort(linalg::Diagonal(a))));
  }
}

TEST(EigTest, BalancesRowsAgainstColumns) {
  const Expr a = Matrices({30, 30}, kF64), units = Pow(2.0, 5 * Counted(30));
  EXPECT_THAT(Sort(Abs(EigVals(a * units / ExpandDims(units, 1)))),
              TensorNear(Sort(Abs(EigVals(a))), {.absolute = 1e-12}));
}

TEST(EigTest, GivesARealMatrixConjugatePairs) {
  const auto [w, v] = Eig(Listed({0, -2, 0, 2, 0, 0, 0, 0, 5}, {3, 3}));
  EXPECT_THAT(w, TensorNear<std::complex<double>>({{0, 2}, {0, -2}, {5, 0}},
                                                  {3}, kClose));
  EXPECT_THAT(Slice(v, {Range({}, {}), 1}),
              TensorEq(Conj(Slice(v, {Range({}, {}), 0}))));
  EXPECT_THAT(Slice(v, {Range({}, {}), 2}),
              TensorEq<std::complex<double>>({0, 0, 1}));
}

TEST(EighTest, ReadsOneTriangle) {
  for (const int64_t n : {3, 40}) {
    const Expr random = Matrices({n, n}, kC128), a = random + Adjoint(random);
    const Expr below = Tril(OnesLike(a, kBool));
    const Expr stray = Complex(0 * Band(n, 0), 7 * Band(n, 0));
    const EigResult whole = Eigh(a);
    for (const bool upper : {false, true}) {
      const auto [w, v] =
          Eigh(Where(upper ? Transpose(below) : below, a + stray, NAN),
               {.upper = upper});
      EXPECT_THAT(w, TensorEq(whole.eigenvalues));
      EXPECT_THAT(v, TensorEq(whole.eigenvectors));
    }
  }
}

TEST(RankTest, CountsValuesAboveTheTolerance) {
  for (const DType dtype : kDTypes) {
    for (const int64_t n : {4, 9, 40}) {
      const Expr a = MatMul(Matrices({5, n + 3, n / 2}, dtype),
                            Matrices({n / 2, n}, dtype, Kind::kNormal, 2));
      EXPECT_THAT(MatrixRank(a), TensorEq(std::vector<int64_t>(5, n / 2)));
      EXPECT_THAT(MatrixRank(OnesLike(a)),
                  TensorEq(std::vector<int64_t>(5, 1)));
      EXPECT_THAT(MatrixRank(0 * a), TensorEq(std::vector<int64_t>(5, 0)));
    }
  }
  const Expr a = BroadcastTo(Band(3, 0) * Listed({8, 4, 1}, {3}), {3, 3, 3});
  EXPECT_THAT(MatrixRank(a, {.rtol = 0.2}), TensorEq<int64_t>({2, 2, 2}));
  EXPECT_THAT(MatrixRank(a, {.rtol = Listed({-1, 0.5, 1}, {3})}),
              TensorEq<int64_t>({3, 1, 0}));
  EXPECT_THAT(linalg::Diagonal(Slice(Pinv(a, {.rtol = 0.2}), {0})),
              TensorEq<double>({0.125, 0.25, 0}));
}

TEST(LstsqTest, FitsALine) {
  const LstsqResult fit = Lstsq(Listed({0, 1, 1, 1, 2, 1, 3, 1}, {4, 2}),
                                Listed({-1, 0.2, 0.9, 2.1}, {4}));
  EXPECT_THAT(fit.x, TensorNear<double>({1, -0.95}, {2}, kClose));
  EXPECT_THAT(fit.residuals, TensorNear<double>({0.05}, {}, kClose));
  EXPECT_THAT(fit.rank, TensorEq<int64_t>({2}, {}));
  EXPECT_THAT(
      Square(fit.s),
      TensorNear<double>({9 + std::sqrt(61), 9 - std::sqrt(61)}, {2}, kClose));
}

// If a = p q, both of full rank, then pinv(a) = q^H (p^H a q^H)^-1 p^H.
TEST(LstsqTest, GivesTheShortestSolutionAsPinvDoes) {
  struct Sizes {
    int64_t m, n, rank;
  };
  for (const DType dtype : {kF64, kC128}) {
    for (const auto [m, n, rank] : {Sizes{6, 4, 2},
                                    {3, 8, 3},
                                    {60, 25, 25},
                                    {60, 25, 9},
                                    {20, 70, 20},
                                    {30, 40, 7}}) {
      const Expr p = Matrices({2, 1, m, rank}, dtype);
      const Expr q = Matrices({rank, n}, dtype, Kind::kNormal, 2);
      const Expr a = MatMul(p, q),
                 b = Matrices({3, m, 2}, dtype, Kind::kNormal, 3);
      const Expr left = Qr(p).q, right = Qr(Adjoint(q)).q;
      const Expr inverse = MatMul(
          right, Solve(MatMul(MatMul(Adjoint(left), a), right), Adjoint(left)));
      const Expr x = MatMul(inverse, b);
      const MatchTolerance near = {.relative = 1e-9, .absolute = 1e-9};
      const LstsqResult fit = Lstsq(a, b);
      EXPECT_THAT(Pinv(a), TensorNear(inverse, near));
      EXPECT_THAT(fit.x, TensorNear(x, near));
      EXPECT_THAT(fit.rank, TensorEq(std::vector<int64_t>(6, rank), {2, 3}));
      EXPECT_THAT(fit.residuals,
                  TensorNear(Sum(Square(Abs(b - MatMul(a, x))), -2), near));
    }
  }
}

TEST(SpectralTest, TakesEmptyMatricesAndBatches) {
  const auto zeros = [](const Shape& shape) {
    return Zeros(shape, kF64, CpuDevice());
  };
  for (const Shape& shape : {Shape{0, 0}, {2, 0, 0}, {0, 3, 3}}) {
    const std::vector<Tensor<>> results =
        Must(EvalAll(AllResults(zeros(shape))));
    EXPECT_EQ(results[1].shape(), shape);
    EXPECT_EQ(results[1].dtype(), kC128);
  }
  const SvdResult svd = Svd(zeros({3, 0}));
  EXPECT_THAT(svd.u, TensorEq(Band(3, 0)));
  EXPECT_THAT(svd.s, TensorEq(zeros({0})));
  EXPECT_THAT(Svd(zeros({0, 3})).vh, TensorEq(Band(3, 0)));
  EXPECT_THAT(Pinv(zeros({3, 0})), TensorEq(zeros({0, 3})));
  EXPECT_THAT(MatrixRank(zeros({2, 0, 3})), TensorEq<int64_t>({0, 0}));
  EXPECT_THAT(Lstsq(zeros({0, 3}), zeros({0})).x, TensorEq(zeros({3})));
  EXPECT_THAT(Lstsq(zeros({3, 0}), Counted(3)).residuals,
              TensorEq<double>({5}, {}));
  EXPECT_THAT(Lstsq(Band(3, 0), zeros({3, 0})).rank,
              TensorEq<int64_t>({3}, {}));
}

TEST(SpectralTest, PromotesIntegersAndRoundsHalvesOnce) {
  const Expr a = Listed({2, 1, 1, 2}, {2, 2});
  EXPECT_THAT(EigValsh(AsType(a, kI64)),
              TensorNear<double>({1, 3}, {2}, kClose));
  const Expr half = AsType(a, kF16);
  EXPECT_THAT(SvdVals(half), TensorEq(AsType(Listed({3, 1}, {2}), kF16)));
  EXPECT_THAT(Pinv(half), TensorEq(AsType(Inv(a), kF16)));
  EXPECT_THAT(Lstsq(half, half).x, TensorNear(Band(2, 0), {.absolute = 1e-6}));
  EXPECT_EQ(EigVals(half).dtype(), kC64);
}

TEST(SpectralTest, TakesAnyStrides) {
  for (const DType dtype : {kF32, kC128}) {
    for (const int64_t n : {3, 20}) {
      const Tensor<> big = Matrices({2 * n, 5, n}, dtype);
      const Expr view = PermuteDims(
          Slice(big, {Range({}, {}, 2), Range({}, {}), Range({}, {}, -1)}),
          {1, 2, 0});
      ExpectSameBits(AllResults(view), AllResults(Must(Eval(view * 1))));
    }
  }
}

TEST(SpectralTest, GivesTheSameBitsOnAnyThreads) {
  const auto on = [](int threads, const Tensor<>& a) {
    return AllResults(On(Must(OpenCpuDevice({.num_threads = threads})), a));
  };
  for (const Tensor<>& a :
       {Matrices({300, 300}, kF64), Matrices({2, 70, 70}, kC64),
        Matrices({500, 4, 4}, kF32)}) {
    ExpectSameBits(on(3, a), on(1, a));
  }
}

TEST(SpectralTest, NamesAMatrixThatIsNotFinite) {
  for (const int64_t n : {1, 3, 30}) {
    for (const double bad : {NAN, INFINITY, -INFINITY}) {
      const Expr place = Reshape(Counted(40), {2, 20, 1, 1}) == 37;
      const Expr corner = Band(n, 1 - n) == 1;
      const Expr a =
          Where(LogicalAnd(place, corner), bad, Matrices({2, 20, n, n}, kC64));
      for (const Expr& result : AllResults(a)) {
        EXPECT_THAT(ErrorOf(Eval(result)),
                    HasSubstr("the matrix at [1,17] has a NaN or an infinity"));
      }
    }
  }
  EXPECT_THAT(All(IsNan(Lstsq(Band(3, 0), Counted(3) * NAN).x)),
              TensorEq<bool>({true}, {}));
}

TEST(SpectralTest, FitsEachColumnAtItsOwnScale) {
  const Expr b = Listed({1e200, 1e-150, 2e200, 3e-150}, {2, 2});
  EXPECT_THAT(Lstsq(Band(2, 0), b).x, TensorEq(b));
}

TEST(SpectralTest, RefusesAHugeBroadcastAtOnce) {
  const Expr huge = BroadcastTo(Listed({1}, {}), {1 << 22, 1 << 22});
  EXPECT_TRUE(absl::IsResourceExhausted(Eval(SvdVals(huge)).status()));
}

TEST(SpectralTest, NamesBadArguments) {
  const Expr tall = Matrices({4, 3}, kF32);
  EXPECT_THAT(ErrorOf(Eig(tall).eigenvectors), HasSubstr("Eig: needs square"));
  EXPECT_THAT(ErrorOf(EigValsh(tall)), HasSubstr("EigValsh: needs square"));
  EXPECT_THAT(ErrorOf(Svd(Counted(3)).vh), HasSubstr("Svd: "));
  EXPECT_THAT(ErrorOf(Pinv(2.0)), HasSubstr("Pinv: "));
  EXPECT_THAT(ErrorOf(MatrixRank(tall, {.rtol = Counted(2)})),
              HasSubstr("rtol"));
  EXPECT_THAT(ErrorOf(Lstsq(tall, Counted(3)).rank),
              HasSubstr("differ in their rows"));
  EXPECT_THAT(
      ErrorOf(Lstsq(Matrices({2, 4, 3}, kF32), Matrices({3, 4, 1}, kF32)).x),
      HasSubstr("do not broadcast"));
  EXPECT_THAT(ErrorOf(Svd(Zeros({int64_t{1} << 40, 1}, kF32, CpuDevice())).u),
              HasSubstr("Svd: "));
}

}  // namespace
}  // namespace strida::linalg
