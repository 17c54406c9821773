// Residuals and orthogonality as LAPACK's tests measure them: in the 1-norm,
// relative to the matrix, and in units of max(m, n) * epsilon.

#include <algorithm>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/device/cpu/plain_targets.h"
#include "strida/tensor/linalg/factor_tests/checks.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/linalg/spectral/tests/cases.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::linalg {
namespace {

using Size = std::pair<int64_t, int64_t>;

// docs/accuracy.md gives it. LAPACK allows 10 to 25, in these units.
constexpr double kBound = 8;
// Eig's holds for the balanced matrix. Undoing that scaling magnifies the
// residual of one whose rows differ by 2^40, in NumPy to 3,500.
constexpr double kGradedEigBound = 3500;

Expr Norm(const Expr& x) { return Max(Sum(Abs(x), -2), -1); }

// Checks one function's results for a batch, on the matrices' device.
class Checker {
 public:
  explicit Checker(const Cases& cases)
      : names_(cases.names),
        given_(cases.matrices),
        m_(given_.shape()[1]),
        n_(given_.shape()[2]) {
    const Expr peak = Max(Abs(Wide(given_)), {1, 2}, true);
    unit_ = Must(Eval(Where(peak == 0, 1, peak)));
    a_ = Must(Eval(Wide(given_) / unit_));
  }

  void CheckEigh() const {
    const auto [w, v] = Eigh(given_);
    const std::vector<Tensor<>> results = Must(EvalAll({w, v}));
    const Expr values = Values(results[0]), vectors = Wide(results[1]);
    ExpectSmall("Eigh", MatMul(a_, vectors) - vectors * values, Norm(a_));
    ExpectOrthonormal("Eigh's vectors", vectors);
    ExpectNone("falling values", Diff(values) < 0);
    EXPECT_THAT(EigValsh(given_), TensorEq(results[0]));
  }

  void CheckSvd(bool full) const {
    const int64_t k = std::min(m_, n_);
    const SvdResult svd = Svd(given_, {.full_matrices = full});
    const std::vector<Tensor<>> results = Must(EvalAll({svd.u, svd.s, svd.vh}));
    const Expr u = Wide(results[0]), v = Adjoint(Wide(results[2]));
    const Expr s = Values(results[1]);
    EXPECT_EQ(u.shape()[2], full ? m_ : k);
    EXPECT_EQ(v.shape()[2], full ? n_ : k);
    const auto reduced = [&](const Expr& x) {
      return Slice(x, {Range({}, {}), Range({}, {}), Range(0, k)});
    };
    ExpectSmall("Svd", MatMul(reduced(u) * s, Adjoint(reduced(v))) - a_,
                Norm(a_));
    ExpectOrthonormal("Svd's u", u);
    ExpectOrthonormal("Svd's vh", v);
    ExpectNone("rising or negative values", Diff(Concat({s, 0 * s}, -1)) > 0);
    EXPECT_THAT(SvdVals(given_), TensorEq(results[1]));
  }

  void CheckEig() const {
    const auto [w, v] = Eig(given_);
    const std::vector<Tensor<>> results = Must(EvalAll({w, v}));
    const Expr values = Values(results[0]), vectors = Wide(results[1]);
    ExpectSmall("Eig", MatMul(a_, vectors) - vectors * values,
                Norm(a_) * Norm(vectors));
    ExpectSmall("Eig's lengths", Sum(Square(Abs(vectors)), 1, true) - 1, 1);
    // No eigenvalue is found twice in place of another.
    ExpectSmall("the trace",
                Sum(values - ExpandDims(Diagonal(a_, 0, 1, 2), 1), 2, true),
                Norm(a_) * n_);
    EXPECT_THAT(EigVals(given_), TensorEq(results[0]));
  }

  // The residual is orthogonal to a's columns, as nearly as rounding allows.
  void CheckLstsq() const {
    const Expr b = Wide(Matrices({m_, 3}, given_.dtype()));
    const Expr scaled = On(given_.device(), AsType(b * unit_, given_.dtype()));
    const LstsqResult fit = Lstsq(given_, scaled);
    const Expr x = Wide(fit.x), target = Wide(scaled) / unit_;
    const Expr rest = target - MatMul(a_, x);
    ExpectSmall("Lstsq", MatMul(Adjoint(a_), rest),
                Norm(Adjoint(a_)) * (Norm(a_) * Norm(x) + Norm(target)));
  }

 private:
  Expr Values(const Expr& values) const {
    return ExpandDims(Wide(values), 1) / unit_;
  }

  void ExpectSmall(std::string_view what, const Expr& residual,
                   const Expr& scale) const {
    const Expr norm = Norm(residual);
    const double unit = std::max(m_, n_) * Epsilon(given_.dtype());
    const Tensor<double> ratios =
        Must(Eval<double>(Where(norm == 0, 0, norm / scale) / unit));
    for (size_t i = 0; i < names_.size(); ++i) {
      const bool is_magnified = what == "Eig" && names_[i] == "graded upwards";
      EXPECT_LE(Must(Must(Eval<double>(Slice(ratios, {i}))).Item()),
                is_magnified ? kGradedEigBound : kBound)
          << what << " of " << names_[i] << " " << Describe(given_);
    }
  }

  void ExpectOrthonormal(const char* what, const Expr& q) const {
    ExpectSmall(
        what, MatMul(Adjoint(q), q) - Eye(q.shape()[2], q.dtype(), q.device()),
        1);
  }

  void ExpectNone(const char* what, const Expr& faults) const {
    EXPECT_THAT(Any(faults), TensorEq<bool>({false}, {}))
        << what << " of " << Describe(given_);
  }

  std::vector<std::string> names_;
  Expr given_;
  int64_t m_, n_;
  Expr unit_ = 1;  // Each matrix's largest magnitude.
  Expr a_ = 0;     // In that unit, on the CPU and in double precision.
};

Cases Random(int64_t m, int64_t n, DType dtype, bool is_hermitian = false) {
  const Expr a = Matrices({1, m, n}, dtype);
  return {{"random"}, Must(Eval(is_hermitian ? a + Adjoint(a) : a))};
}

class ResidualsTest : public testing::TestWithParam<DType> {};

INSTANTIATE_TEST_SUITE_P(, ResidualsTest, testing::ValuesIn(kDTypes),
                         testing::PrintToStringParamName());

TEST_P(ResidualsTest, Eigh) {
  for (const int64_t n : {1, 2, 3, 4, 7, 16, 17, 21, 50, 105}) {
    Checker(HermitianCases(n, GetParam())).CheckEigh();
  }
  for (const int64_t n : {9, 12, 13}) {
    Checker(Random(n, n, GetParam(), true)).CheckEigh();
  }
}

TEST_P(ResidualsTest, Svd) {
  for (const auto& [m, n] : {Size{1, 1},
                             {2, 2},
                             {3, 3},
                             {1, 5},
                             {5, 3},
                             {4, 9},
                             {16, 16},
                             {17, 17},
                             {18, 1},
                             {2, 19},
                             {40, 3},
                             {30, 21},
                             {22, 50},
                             {84, 84}}) {
    const Checker checker(GeneralCases(m, n, GetParam()));
    checker.CheckSvd(/*full=*/true);
    if (m != n) checker.CheckSvd(/*full=*/false);
  }
  Checker(Random(9, 10, GetParam())).CheckSvd(/*full=*/true);
  Checker(Random(3000, 40, GetParam())).CheckSvd(/*full=*/false);
}

TEST_P(ResidualsTest, Eig) {
  for (const int64_t n : {1, 2, 3, 4, 8, 24, 25, 70}) {
    Checker(GeneralCases(n, n, GetParam())).CheckEig();
  }
}

TEST_P(ResidualsTest, Lstsq) {
  for (const auto& [m, n] :
       {Size{1, 1}, {3, 3}, {7, 2}, {2, 7}, {21, 21}, {90, 37}, {37, 50}}) {
    Checker(GeneralCases(m, n, GetParam())).CheckLstsq();
  }
}

TEST_P(ResidualsTest, HoldOnEachSimdTarget) {
  for (const std::string& target : PlainSimdTargets()) {
    SCOPED_TRACE(target);
    const Device device = Must(OpenCpuDevice({.simd_target = target}));
    for (const int64_t n : {5, 29}) {
      Cases cases = HermitianCases(n, GetParam());
      cases.matrices = On(device, cases.matrices);
      Checker(cases).CheckEigh();
      Checker(cases).CheckSvd(/*full=*/true);
    }
  }
}

// These are too large to be updated in each pass. c128 gets there soonest.
TEST(LargeResidualsTest, HoldWhereUpdatesAreDeferred) {
  constexpr DType kDType = DType::kC128;
  Checker(Random(790, 790, kDType, true)).CheckEigh();
  Checker(Random(680, 470, kDType)).CheckSvd(/*full=*/false);
  Checker(Random(560, 560, kDType)).CheckEig();
}

}  // namespace
}  // namespace strida::linalg
