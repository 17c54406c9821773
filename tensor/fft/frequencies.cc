// The functions of fft.h that name and rearrange frequencies.

#include <cstdint>
#include <string_view>

#include "strida/tensor/backend/device.h"
#include "strida/tensor/core/annotate.h"
#include "strida/tensor/core/axes.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/expr.h"
#include "strida/tensor/fft/fft.h"
#include "strida/tensor/graph/formula.h"
#include "strida/tensor/graph/primitives.h"
#include "strida/tensor/ops/internal/operands.h"
#include "strida/tensor/ops/internal/promotion.h"
#include "strida/tensor/ops/manipulation.h"

namespace strida::fft {
namespace {

namespace ops = strida::internal;
using formula::Term;
using ops::Invalid;

Expr Frequencies(std::string_view name, int64_t n, double spacing,
                 bool is_one_sided, DType dtype, const Device& device) {
  return ops::Operation(name, {}, [&]() -> Expr {
    if (n < 1) return Invalid("the length must be positive, not ", n);
    if (spacing == 0) return Invalid("the spacing is 0");
    if (!IsFloat(dtype) || IsStorageOnly(dtype)) {
      return Invalid("needs a real float dtype, not ", dtype);
    }
    const int64_t count = is_one_sided ? n / 2 + 1 : n;
    STRIDA_RETURN_IF_ERROR(ops::CheckNewTensor(count, dtype, device));
    Term k(graph::Iota(count, DType::kI64, device));
    if (!is_one_sided) {
      const Term negative = k - Term(graph::Constant(n, DType::kI64));
      k = Select(k < -negative, k, negative);
    }
    const DType real = ops::ComputeDType(dtype);
    const Term step(
        graph::Constant(1 / (static_cast<double>(n) * spacing), real));
    return ops::Cast(As(k, real) * step, dtype);
  });
}

Expr Shifted(std::string_view name, const Expr& x, const Axes& axes, int sign) {
  return ops::Operation(name, {x}, [&]() -> Expr {
    STRIDA_ASSIGN_OR_RETURN(const Dims along, ops::AxesOf(x, axes));
    if (along.empty()) return x;
    Dims shifts;
    for (const int64_t axis : along) {
      shifts.push_back(sign * (x.shape()[axis] / 2));
    }
    return Roll(x, shifts, along);
  });
}

}  // namespace

Expr FftFreq(int64_t n, double spacing, DType dtype, const Device& device) {
  return Frequencies("FftFreq", n, spacing, false, dtype, device);
}

Expr RfftFreq(int64_t n, double spacing, DType dtype, const Device& device) {
  return Frequencies("RfftFreq", n, spacing, true, dtype, device);
}

Expr FftShift(const Expr& x, const Axes& axes) {
  return Shifted("FftShift", x, axes, 1);
}

Expr IfftShift(const Expr& x, const Axes& axes) {
  return Shifted("IfftShift", x, axes, -1);
}

}  // namespace strida::fft
