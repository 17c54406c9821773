#include "strida/tools/cli/compare.h"

#include <algorithm>
#include <cmath>
#include <complex>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <limits>
#include <utility>
#include <vector>

#include "absl/numeric/int128.h"
#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/index.h"
#include "strida/tensor/core/shape.h"
#include "strida/tensor/core/status_macros.h"
#include "strida/tensor/eval.h"
#include "strida/tensor/memory.h"
#include "strida/tensor/ops.h"
#include "strida/tensor/print/print.h"
#include "strida/tensor/sparse/sparse_ops.h"
#include "strida/tensor/sparse/sparse_tensor.h"
#include "strida/tensor/tensor.h"
#include "strida/tools/cli/blocks.h"

namespace strida::cli {
namespace {

using Complex = std::complex<double>;

double Distance(double a, double b) {
  if (a == b || (std::isnan(a) && std::isnan(b))) return 0;
  const double distance = std::abs(a - b);
  return std::isnan(distance) ? std::numeric_limits<double>::infinity()
                              : distance;
}
double Distance(Complex a, Complex b) {
  return std::hypot(Distance(a.real(), b.real()), Distance(a.imag(), b.imag()));
}
double Distance(absl::int128 a, absl::int128 b) {
  return std::abs(static_cast<double>(a - b));
}

template <typename T>
absl::StatusOr<std::vector<T>> Read(const TensorView<>& flat, int64_t start) {
  return ReadBlock<T>(flat, start);
}
template <>
absl::StatusOr<std::vector<absl::int128>> Read(const TensorView<>& flat,
                                               int64_t start) {
  STRIDA_ASSIGN_OR_RETURN(const auto bits, ReadBlock<int64_t>(flat, start));
  std::vector<absl::int128> values(bits.begin(), bits.end());
  if (flat.dtype() == DType::kU64) {
    for (absl::int128& value : values) value = absl::Int128Low64(value);
  }
  return values;
}

// Fills in the count and the largest error, and returns where that is.
template <typename T>
absl::StatusOr<int64_t> Scan(const TensorView<>& a, const TensorView<>& b,
                             Allowance allowance, Comparison& result) {
  int64_t worst = 0;
  for (int64_t start = 0; start < a.num_elements(); start += kBlockElements) {
    STRIDA_ASSIGN_OR_RETURN(const std::vector<T> x, Read<T>(a, start));
    STRIDA_ASSIGN_OR_RETURN(const std::vector<T> y, Read<T>(b, start));
    for (size_t i = 0; i < x.size(); ++i) {
      const double error = Distance(x[i], y[i]);
      if (error == 0) continue;
      const double allowed =
          allowance.absolute + allowance.relative * Distance(y[i], T{});
      if (std::isinf(error) || !(error <= allowed)) ++result.num_outside;
      if (error > result.largest_error) {
        result.largest_error = error;
        worst = start + static_cast<int64_t>(i);
      }
    }
  }
  return worst;
}

absl::StatusOr<bool> SameBits(const TensorView<>& a, const TensorView<>& b) {
  if (a.dtype() != b.dtype()) return false;
  bool same = false;
  STRIDA_RETURN_IF_ERROR(WithBytes(a, [&](absl::Span<const std::byte> x) {
    return WithBytes(b, [&](absl::Span<const std::byte> y) {
      same = x.empty() || std::memcmp(x.data(), y.data(), x.size()) == 0;
      return absl::OkStatus();
    });
  }));
  return same;
}

// `own`, in canonical form, with a stored zero at each entry of `other`.
absl::StatusOr<SparseTensor> OverBoth(const SparseTensor& own,
                                      const SparseTensor& other) {
  const Expr values = own.values();
  const Expr zeros = Zeros({other.num_entries()}, own.dtype(), own.device());
  STRIDA_ASSIGN_OR_RETURN(auto parts,
                          Eval(Concat({own.indices(), other.indices()}, 1),
                               Concat({values, zeros}, 0)));
  STRIDA_ASSIGN_OR_RETURN(
      const SparseTensor both,
      SparseTensor::Coo(own.shape(), std::move(parts[0]), std::move(parts[1])));
  return Canonicalize(both);
}

}  // namespace

absl::StatusOr<Comparison> Compare(const TensorView<>& a, const TensorView<>& b,
                                   Allowance allowance) {
  STRIDA_ASSIGN_OR_RETURN(const TensorCow<> x, a.Reshape(a.num_elements()));
  STRIDA_ASSIGN_OR_RETURN(const TensorCow<> y, b.Reshape(b.num_elements()));
  Comparison result;
  STRIDA_ASSIGN_OR_RETURN(const bool same, SameBits(x, y));
  if (same) return result;

  const DTypeKind kind = std::max(KindOf(a.dtype()), KindOf(b.dtype()));
  const auto scan = kind == DTypeKind::kComplex ? Scan<Complex>
                    : kind == DTypeKind::kFloat ? Scan<double>
                                                : Scan<absl::int128>;
  STRIDA_ASSIGN_OR_RETURN(const int64_t worst, scan(x, y, allowance, result));
  if (result.largest_error == 0) return result;
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> x_worst, x.Slice({worst}));
  STRIDA_ASSIGN_OR_RETURN(const TensorView<> y_worst, y.Slice({worst}));
  result.where = Unravel(worst, a.shape());
  result.a = ToString(x_worst);
  result.b = ToString(y_worst);
  return result;
}

absl::StatusOr<Comparison> Compare(const SparseTensor& a, const SparseTensor& b,
                                   Allowance allowance) {
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor a_coo, ToCoo(a));
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor b_coo, ToCoo(b));
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor x, OverBoth(a_coo, b_coo));
  STRIDA_ASSIGN_OR_RETURN(const SparseTensor y, OverBoth(b_coo, a_coo));
  STRIDA_ASSIGN_OR_RETURN(Comparison result,
                          Compare(x.values(), y.values(), allowance));
  if (result.largest_error == 0) return result;
  STRIDA_ASSIGN_OR_RETURN(const TensorView<int64_t> entry,
                          x.indices().Slice({kAll, result.where[0]}));
  STRIDA_ASSIGN_OR_RETURN(const std::vector<int64_t> where, entry.ToVector());
  result.where.assign(where.begin(), where.end());
  return result;
}

Dims Unravel(int64_t position, const Shape& shape) {
  Dims where(shape.rank());
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    where[axis] = position % shape[axis];
    position /= shape[axis];
  }
  return where;
}

}  // namespace strida::cli
