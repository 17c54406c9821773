#ifndef STRIDA_TENSOR_LINALG_FACTOR_TESTS_CHECKS_H_
#define STRIDA_TENSOR_LINALG_FACTOR_TESTS_CHECKS_H_

// Test matrices, and checks of residuals as LAPACK's tests make them: in the
// 1-norm, relative to the operands, and in units of size * epsilon. Matrices
// are made, and residuals computed, on the CPU in double precision.

#include <cstdint>
#include <string>

#include "strida/tensor/ops.h"

namespace strida::linalg {

// The most that any such ratio may be. LAPACK allows 30 of half this epsilon.
inline constexpr double kMaxRatio = 3;

inline constexpr DType kDTypes[] = {DType::kF32, DType::kF64, DType::kC64,
                                    DType::kC128};

enum class Kind : uint8_t {
  kNormal,
  kIllConditioned,  // Singular values fall from 1 to 1000 epsilon.
  kHuge,            // Squares overflow.
  kTiny,            // Squares underflow.
  kGraded,          // Rows differ in scale by up to 2^40.
  kRankDeficient,
};
inline constexpr Kind kFullRankKinds[] = {Kind::kNormal, Kind::kIllConditioned,
                                          Kind::kHuge, Kind::kTiny,
                                          Kind::kGraded};

// These give values on the CPU, the same on every call.
Tensor<> Matrices(const Shape& shape, DType dtype, Kind kind = Kind::kNormal,
                  uint64_t seed = 1);
Tensor<> DefiniteMatrices(const Shape& shape, DType dtype,
                          Kind kind = Kind::kNormal);
// `values` on a diagonal, between two reflections.
Expr WithSingularValues(const Expr& values, const Shape& shape, DType dtype);

Expr Adjoint(const Expr& x);
double Epsilon(DType dtype);
// The values of `x`, on that device.
Tensor<> On(const Device& device, const Expr& x);
// The values of `x` on the CPU, as f64 or c128.
Expr Wide(const Expr& x);
std::string Describe(const Expr& x);

// Each runs the function on the operands' device, and checks all that it says.
void CheckSolve(const Expr& a, const Expr& b);
// `a` is made to have a heavy diagonal, and NaN where it is not to be read.
void CheckSolveTriangular(const Expr& a, const Expr& b);
void CheckInv(const Expr& a);
void CheckCholesky(const Expr& a);
void CheckLu(const Expr& a);
void CheckQr(const Expr& a);
// All those, for a batch of m by n and of m by m, with n right-hand sides.
void CheckAll(const Device& device, const Dims& batch, int64_t m, int64_t n,
              DType dtype, Kind kind = Kind::kNormal);

}  // namespace strida::linalg

#endif  // STRIDA_TENSOR_LINALG_FACTOR_TESTS_CHECKS_H_
