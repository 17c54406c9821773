#include "strida/tensor/linalg/factor_tests/checks.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>

#include "gmock/gmock.h"
#include "gtest/gtest.h"
#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/testing/matchers.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::linalg {
namespace {

using enum DType;

int64_t Rows(const Shape& shape) { return shape[shape.rank() - 2]; }
int64_t Columns(const Shape& shape) { return shape[shape.rank() - 1]; }

Shape Resized(const Shape& shape, int64_t rows, int64_t columns) {
  Dims dims(shape.begin(), shape.end() - 2);
  dims.insert(dims.end(), {rows, columns});
  return dims;
}

Expr Normal(const Shape& shape, DType dtype, uint64_t seed) {
  Expr real = RandomNormal(shape, kF64, CpuDevice(), 2 * seed);
  if (!IsComplex(dtype)) return real;
  return Complex(real, RandomNormal(shape, kF64, CpuDevice(), 2 * seed + 1));
}

Expr Identity(int64_t n) { return Eye(n, kF64, CpuDevice()); }

// From 1 down to `last`, in equal ratios.
Expr Falling(int64_t count, double last) {
  return Exp(Linspace(0, std::log(last), count, kF64, CpuDevice()));
}

// A reflection of each column of `x`.
Expr Reflected(const Expr& x, DType dtype, uint64_t seed) {
  const Expr v = Normal({Rows(x.shape()), 1}, dtype, seed);
  return x - v * (2 * MatMul(Adjoint(v), x) / Sum(Abs(v) * Abs(v)));
}

double Scale(DType dtype, Kind kind) {
  const int exponent = Epsilon(dtype) > 1e-10 ? 100 : 960;
  if (kind == Kind::kHuge) return std::ldexp(1, exponent);
  return kind == Kind::kTiny ? std::ldexp(1, -exponent) : 1;
}

Expr Norm(const Expr& x) { return Max(Sum(Abs(x), -2), -1); }

// `scale` has a number for each matrix.
void ExpectSmall(const char* what, const Expr& residual, const Expr& scale,
                 const Expr& a) {
  const double size = std::max(Rows(a.shape()), Columns(a.shape()));
  const Expr norm = Norm(residual);
  const Expr worst = Max(Where(norm == 0, 0, norm / scale));
  EXPECT_LE(Must(Must(Eval<double>(worst)).Item()) / size / Epsilon(a.dtype()),
            kMaxRatio)
      << what << " of " << Describe(a);
}

void ExpectSolves(const char* what, const Expr& wide_a, const Expr& x,
                  const Expr& wide_b, const Expr& a) {
  ASSERT_TRUE(x.ok()) << x.status();
  EXPECT_EQ(x.dtype(), a.dtype());
  const Expr wide_x = Wide(x);
  ExpectSmall(what, MatMul(wide_a, wide_x) - wide_b,
              Norm(wide_a) * Norm(wide_x), a);
}

// `a` in one triangle, from diagonal `k` on, and NaN in the rest.
Expr Poisoned(const Expr& a, bool upper, int64_t k) {
  const Expr all = OnesLike(a, kBool);
  return Where(upper ? Triu(all, k) : Tril(all, -k), a, NAN);
}

}  // namespace

Expr Adjoint(const Expr& x) { return Conj(MatrixTranspose(x)); }

double Epsilon(DType dtype) { return Must(FInfo(dtype)).eps; }

Tensor<> On(const Device& device, const Expr& x) {
  return Must(Must(Eval(x)).To(device));
}

Expr Wide(const Expr& x) {
  return AsType(On(CpuDevice(), x), IsComplex(x.dtype()) ? kC128 : kF64);
}

std::string Describe(const Expr& x) {
  return internal::TypeString(x.dtype(), x.shape());
}

Expr WithSingularValues(const Expr& values, const Shape& shape, DType dtype) {
  const int64_t m = Rows(shape), n = Columns(shape), k = std::min(m, n);
  const Expr diagonal = MatMul(Eye(m, k, 0, kF64, CpuDevice()) * values,
                               Eye(k, n, 0, kF64, CpuDevice()));
  return BroadcastTo(
      Reflected(Adjoint(Reflected(Adjoint(diagonal), dtype, 7)), dtype, 8),
      shape);
}

Tensor<> Matrices(const Shape& shape, DType dtype, Kind kind, uint64_t seed) {
  const int64_t m = Rows(shape), n = Columns(shape), k = std::min(m, n);
  Expr x = Normal(shape, dtype, seed) * Scale(dtype, kind);
  if (kind == Kind::kIllConditioned) {
    x = WithSingularValues(Falling(k, 1000 * Epsilon(dtype)), shape, dtype);
  } else if (kind == Kind::kGraded) {
    x = x * ExpandDims(Flip(Falling(m, 0x1p-40)), 1);
  } else if (kind == Kind::kRankDeficient) {
    const Expr has_values = Arange(n, kI64, CpuDevice()) % 5 != 1;
    x = MatMul(Normal(Resized(shape, m, k / 2), dtype, seed),
               Normal({k / 2, n}, dtype, seed + 1)) *
        has_values;
  }
  return Must(Eval(AsType(x, dtype)));
}

Tensor<> DefiniteMatrices(const Shape& shape, DType dtype, Kind kind) {
  const int64_t n = Rows(shape);
  Expr root = Normal(Resized(shape, n, 2 * n + 4), dtype, 3);
  if (kind == Kind::kIllConditioned) {
    root = WithSingularValues(Sqrt(Falling(n, 1000 * Epsilon(dtype))), shape,
                              dtype);
  } else if (kind == Kind::kGraded) {
    root = root * ExpandDims(Falling(n, 0x1p-20), 1);
  }
  const Expr a = MatMul(root, Adjoint(root));
  return Must(Eval(AsType((a + Adjoint(a)) * Scale(dtype, kind), dtype)));
}

void CheckSolve(const Expr& a, const Expr& b) {
  ExpectSolves("Solve", Wide(a), Solve(a, b), Wide(b), a);
}

void CheckSolveTriangular(const Expr& a, const Expr& b) {
  const int64_t n = Rows(a.shape());
  const Expr given = Wide(a), largest = Max(Abs(given), {-2, -1}, true);
  for (const bool upper : {false, true}) {
    for (const bool unit : {false, true}) {
      const Expr full = AsType(
          unit ? given / largest / n : given + largest * (n + 1) * Identity(n),
          a.dtype());
      const Expr stored = On(a.device(), Poisoned(full, upper, unit ? 1 : 0));
      const Expr rest = Wide(upper ? Triu(full, unit) : Tril(full, -unit));
      ExpectSolves("SolveTriangular", unit ? rest + Identity(n) : rest,
                   SolveTriangular(stored, b, {upper, unit}), Wide(b), a);
    }
  }
}

void CheckInv(const Expr& a) {
  EXPECT_EQ(Inv(a).shape(), a.shape());
  ExpectSolves("Inv", Wide(a), Inv(a), Identity(Rows(a.shape())), a);
}

void CheckCholesky(const Expr& a) {
  const Expr given = On(CpuDevice(), a), wide = Wide(a);
  for (const bool upper : {false, true}) {
    const Expr factor =
        Cholesky(On(a.device(), Poisoned(given, upper, 0)), {.upper = upper});
    EXPECT_EQ(Describe(factor), Describe(a));
    const Expr l = upper ? Adjoint(Wide(factor)) : Wide(factor);
    EXPECT_THAT(l, TensorEq(Tril(l)));
    const Expr diagonal = strida::Diagonal(l, 0, -2, -1);
    EXPECT_THAT(diagonal, TensorEq(AsType(Abs(diagonal), l.dtype())));
    ExpectSmall("Cholesky", MatMul(l, Adjoint(l)) - wide, Norm(wide), a);
  }
}

void CheckLu(const Expr& a) {
  const int64_t m = Rows(a.shape()), n = Columns(a.shape());
  const LuResult lu = Lu(a);
  EXPECT_EQ(lu.l.shape(), Resized(a.shape(), m, std::min(m, n)));
  EXPECT_EQ(lu.u.dtype(), a.dtype());
  const auto all = Must(Eval(lu.permutation, lu.l, lu.u));
  const Expr rows = On(CpuDevice(), all[0]), l = Wide(all[1]), u = Wide(all[2]);
  ASSERT_THAT(Sort(rows), TensorEq(BroadcastTo(Arange(m, kI64, CpuDevice()),
                                               rows.shape())));
  EXPECT_THAT(
      l, TensorEq(Tril(l, -1) + Eye(m, std::min(m, n), 0, kF64, CpuDevice())));
  EXPECT_THAT(u, TensorEq(Triu(u)));
  // Pivots are compared by |real| + |imag|. A GPU's division may be inexact.
  EXPECT_LE(Must(Must(Eval<double>(Max(Abs(l)))).Item()),
            IsComplex(a.dtype()) ? 1.4143 : 1.000001);
  const Expr wide = Wide(a);
  ExpectSmall("Lu",
              MatMul(l, u) - TakeAlongAxis(wide, ExpandDims(rows, -1), -2),
              Norm(wide), a);
}

void CheckQr(const Expr& a) {
  const int64_t m = Rows(a.shape()), n = Columns(a.shape());
  const Expr wide = Wide(a);
  for (const QrMode mode : {QrMode::kReduced, QrMode::kComplete}) {
    if (mode == QrMode::kComplete && (m <= n || m > 300)) continue;
    const int64_t k = mode == QrMode::kComplete ? m : std::min(m, n);
    const QrResult qr = Qr(a, mode);
    EXPECT_EQ(qr.q.shape(), Resized(a.shape(), m, k));
    EXPECT_EQ(qr.r.dtype(), a.dtype());
    const auto both = Must(Eval(qr.q, qr.r));
    const Expr q = Wide(both[0]), r = Wide(both[1]);
    EXPECT_THAT(r, TensorEq(Triu(r)));
    const Expr diagonal = strida::Diagonal(r, 0, -2, -1);
    EXPECT_THAT(diagonal, TensorEq(Conj(diagonal)));
    ExpectSmall("Qr", MatMul(q, r) - wide, Norm(wide), a);
    ExpectSmall("Q^H Q", MatMul(Adjoint(q), q) - Identity(k), 1.0, a);
  }
}

void CheckAll(const Device& device, const Dims& batch, int64_t m, int64_t n,
              DType dtype, Kind kind) {
  SCOPED_TRACE(testing::Message() << "kind " << static_cast<int>(kind) << ", "
                                  << m << " by " << n);
  Dims shape = batch;
  shape.insert(shape.end(), {m, n});
  const Shape square = Resized(shape, m, m);
  const Expr a = On(device, Matrices(square, dtype, kind));
  const Expr b = On(device, Matrices(shape, dtype, kind, 5));
  CheckSolve(a, b);
  CheckSolveTriangular(a, b);
  CheckInv(a);
  CheckCholesky(On(device, DefiniteMatrices(square, dtype, kind)));
  CheckLu(b);
  CheckQr(b);
}

}  // namespace strida::linalg
