// Casts. One between real dtypes is a single node, whichever they are.

#include "strida/tensor/core/dtype.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/graph/build.h"
#include "strida/tensor/graph/node.h"
#include "strida/tensor/graph/primitives.h"

namespace strida::graph {
namespace {

using enum DType;

// A c32, which is two f16, as a c64.
Expr Unpacked(const Expr& x) {
  const Expr both = Bitcast(x, kU32);
  const auto half = [](const Expr& bits) {
    return Convert(Bitcast(Convert(bits, kU16), kF16), kF32);
  };
  return PairOf(half(both),
                half(Apply(Op::kShiftRight, both, Literal(16, kU32))));
}

Expr ToComplex(const Expr& x, DType dtype) {
  const DType part = dtype == kC32 ? kF16 : PartDType(dtype);
  const bool is_pair = IsPair(x.dtype());
  const Expr real = Convert(x, part);
  const Expr imag = is_pair ? Convert(ImagPart(x), part) : Literal(0, part);
  if (dtype != kC32) return MakeComplex(real, imag);
  const auto bits = [](const Expr& half) {
    return Convert(Bitcast(half, kU16), kU32);
  };
  return Bitcast(Apply(Op::kOr, bits(real),
                       Apply(Op::kShiftLeft, bits(imag), Literal(16, kU32))),
                 kC32);
}

}  // namespace

Expr Convert(const Expr& x, DType dtype) {
  const DType from = x.dtype();
  if (!x.ok()) return x;
  // A C++ number is cast on the host, so that a device needs no f64 or i64.
  if (const auto number = AsScalar(x)) {
    if (!IsStorageOnly(dtype)) return Constant(*number, dtype);
  }
  if (from == dtype) return x;
  if (from == kC32) return Convert(Unpacked(x), dtype);
  if (IsComplex(dtype)) return ToComplex(x, dtype);
  if (IsPair(from)) {
    Expr real = Convert(RealPart(x), dtype);
    if (dtype != kBool) return real;
    return Apply(Op::kOr, real, Convert(ImagPart(x), kBool));
  }
  return MakeElementwise(Op::kCast, dtype, x.shape(), {x});
}

}  // namespace strida::graph
