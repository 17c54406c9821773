#include "strida/tensor/linalg/spectral/tests/cases.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "strida/device/cpu/cpu_device.h"
#include "strida/tensor/linalg/factor_tests/checks.h"
#include "strida/tensor/linalg/linalg.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/tests/test_util.h"

namespace strida::linalg {
namespace {

using Named = std::vector<std::pair<std::string, Expr>>;

Expr Counted(int64_t n) { return Arange(n, DType::kF64, CpuDevice()); }

// With `is_hermitian`, the lower triangle of each is what counts.
Named AllCases(int64_t m, int64_t n, DType dtype, bool is_hermitian) {
  const int64_t k = std::min(m, n);
  const DType wide = IsComplex(dtype) ? DType::kC128 : DType::kF64;
  const bool is_single = Epsilon(dtype) > 1e-10;
  const double epsilon = Epsilon(dtype);
  const Expr i = ExpandDims(Counted(m), 1), j = Counted(n), index = Counted(k);
  const Expr random = Matrices({m, n}, wide);
  const Expr left = Must(Eval(Qr(Matrices({m, k}, wide, Kind::kNormal, 2)).q));
  const Expr right = Must(Eval(Qr(Matrices({n, k}, wide, Kind::kNormal, 3)).q));
  const auto with_values = [&](const Expr& values) {
    return MatMul(left * values, Adjoint(is_hermitian ? left : right));
  };
  const auto band = [&](int offset, const Expr& values) {
    return Where(j - i == offset, values, 0.0);
  };
  const auto tridiagonal = [&](const Expr& diagonal, const Expr& beside) {
    return band(0, diagonal) + band(1, beside) + band(-1, beside);
  };
  const Expr lower = Minimum(i, j);
  const Expr grading = Pow(2.0, -40.0 * index / k);
  const Expr row_grading = Pow(2.0, -40.0 * i / m);
  const double range = is_single ? 0x1p116 : 0x1p1010;
  return {
      {"random", random},
      {"zero", 0 * random},
      {"identity", band(0, 1.0)},
      {"ones", 0 * (i + j) + 1},
      {"huge", random * range},
      {"tiny", random / range},
      {"diagonal", band(0, (j % 3 - 1) * row_grading)},
      {"ill-conditioned", with_values(Exp(std::log(epsilon) * index / k))},
      {"rank one", with_values(Where(index == 0, 1.0, 0.0))},
      {"half rank", with_values(index % 2 * (index + 1))},
      {"repeated", with_values(index % 3 - 1)},
      {"clustered", with_values(1 + 4 * epsilon * index)},
      {"two clusters", with_values(index % 2 + std::sqrt(epsilon) * grading)},
      {"graded", random * row_grading * Pow(2.0, -40.0 * j / n)},
      {"graded upwards", random * Flip(row_grading)},
      {"zero rows", random * (i % 3) * (j % 3)},
      {"Hilbert", 1 / (i + j + 1)},
      {"Laplacian", tridiagonal(2.0, -1.0)},
      {"zero diagonal",
       tridiagonal(0.0, Sqrt((lower + 1) * Abs(k - lower - 1)))},
      {"Wilkinson", tridiagonal(Abs(i - (k - 1) / 2.0), 1.0)},
      {"glued Wilkinson",
       tridiagonal(Abs(i % 21 - 10),
                   Where(lower % 21 == 20, std::sqrt(epsilon), 1.0))},
      {"Jordan", band(0, 3.0) + band(1, 1.0)},
      {"nilpotent", band(-1, 1.0)},
      {"hidden Jordan", MatMul(MatMul(left, Eye(k, k, 1, wide, CpuDevice())),
                               Adjoint(m == n ? left : right))},
      {"cyclic", Where((j + 1) % n == i, 1.0, 0.0)},
      {"weak cycle of swaps", Where(Floor(i / 2) == Floor(j / 2), Abs(i - j),
                                    Where((j + 1) % n == i, 1e-9, 0.0))},
      {"Frank", Where(i <= j + 1, std::max(m, n) - Maximum(i, j), 0.0)},
      {"Grcar", Where(Abs(j - i - 1.5) < 2, 1.0, 0.0) - band(-1, 1.0)},
      {"skew", band(1, 1.0) - band(-1, 1.0)},
      {"Kahan", Pow(2.0, -i / 4) * (band(0, 1.0) - Where(j > i, 0.5, 0.0))},
      {"singular bidiagonal", band(0, j % 4) + band(1, 1.0)},
  };
}

Cases Gather(int64_t m, int64_t n, DType dtype, bool is_hermitian) {
  std::vector<std::string> names;
  std::vector<Expr> matrices;
  for (const auto& [name, matrix] : AllCases(m, n, dtype, is_hermitian)) {
    names.push_back(name);
    matrices.emplace_back(Must(Eval(AsType(matrix, dtype))));
  }
  Expr all = Stack(matrices);
  if (is_hermitian) {
    const Expr below = Tril(all, -1);
    all = below + Adjoint(below) + Real(Triu(Tril(all)));
  }
  return {names, Must(Eval(all))};
}

}  // namespace

Cases GeneralCases(int64_t m, int64_t n, DType dtype) {
  return Gather(m, n, dtype, /*is_hermitian=*/false);
}

Cases HermitianCases(int64_t n, DType dtype) {
  return Gather(n, n, dtype, /*is_hermitian=*/true);
}

}  // namespace strida::linalg
