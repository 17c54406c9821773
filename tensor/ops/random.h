#ifndef STRIDA_TENSOR_OPS_RANDOM_H_
#define STRIDA_TENSOR_OPS_RANDOM_H_

// Seeded random numbers, not for cryptography. An element depends only on the
// seed and its row-major position, through Threefry-2x32-20, so every device
// gives the same stream and a shorter tensor is a prefix of a longer one. Use
// another seed for each independent tensor. A seed is one integer: a C++
// number, or else an expression, which lets each run of a plan draw anew.

#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/expr.h"

namespace strida {

// Real floats uniform in [0, 1), bit for bit the same on every device.
Expr RandomUniform(const Shape& shape, DType dtype, const Device& device,
                   const Expr& seed);
// Real floats of mean 0 and variance 1. Devices may differ in the last bits.
Expr RandomNormal(const Shape& shape, DType dtype, const Device& device,
                  const Expr& seed);
// Integers uniform in [low, high), the same on every device.
Expr RandomIntegers(const Scalar& low, const Scalar& high, const Shape& shape,
                    DType dtype, const Device& device, const Expr& seed);

// For training: zeroes each of the real floats `x` with `probability`, and
// divides the rest by 1 - probability.
Expr Dropout(const Expr& x, double probability, const Expr& seed);

}  // namespace strida

#endif  // STRIDA_TENSOR_OPS_RANDOM_H_
