#ifndef STRIDA_TENSOR_LINALG_SPECTRAL_SECULAR_H_
#define STRIDA_TENSOR_LINALG_SPECTRAL_SECULAR_H_

// The eigenproblem of diag(p) + z z^T, to which divide and conquer reduces both
// tridiagonal and bidiagonal matrices. Its eigenvalues are the roots x of the
// secular equation 1 + sum(z[j]^2 / (p[j] - x)) = 0.

#include <cstdint>

namespace strida::internal::linalg {

// Loops start at a multiple of this, and arrays have room for as many more.
inline constexpr int64_t kSecularBlock = 8;

struct SecularEquation {
  int64_t size;
  // Whether p is the square of `poles`, as it is for singular values.
  bool squared;
  const double* poles;    // Strictly rising.
  const double* weights;  // z, with no zero.
  // Root i is offsets[i] beyond the p of the pole origins[i], the nearer of the
  // two around it, so that its distance from every pole is accurate.
  double* origins;
  double* offsets;
};

// The poles in the order that an eigenvector's elements should take. The first
// three arrays are 0 beyond `size`.
struct SecularBasis {
  const double* weights;  // From `reweigh`.
  const double* firsts;
  const double* lasts;
  const double* poles;
  int64_t zero_pole;  // Where the first pole went, if the equation is squared.
};

// One normalized eigenvector.
template <typename R>
struct SecularVector {
  R* right;  // The vector. May be null.
  R* left;   // The left singular vector that goes with it. May be null.
  double first, last;  // Its products with the basis's `firsts` and `lasts`.
};

struct SecularLoops {
  // Sets the origins and offsets from `begin` to `end`, if they converge.
  bool (*find_roots)(const SecularEquation& equation, int64_t begin,
                     int64_t end);
  // Gives the weights for which the roots that were found are exact. Vectors
  // made from those are orthogonal (Gu and Eisenstat, 1994).
  void (*reweigh)(const SecularEquation& equation, int64_t begin, int64_t end,
                  double* weights);
  // `scratch` has room for one array.
  void (*vector_f32)(const SecularEquation& equation, const SecularBasis& basis,
                     int64_t root, double* scratch,
                     SecularVector<float>& vector);
  void (*vector_f64)(const SecularEquation& equation, const SecularBasis& basis,
                     int64_t root, double* scratch,
                     SecularVector<double>& vector);
};

const SecularLoops& SecularLoopsFor(int64_t targets);

}  // namespace strida::internal::linalg

#endif  // STRIDA_TENSOR_LINALG_SPECTRAL_SECULAR_H_
