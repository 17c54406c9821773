#include "strida/device/testing/array.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/types/span.h"
#include "strida/tensor/core/dtype.h"
#include "strida/tensor/core/layout.h"
#include "strida/tensor/core/narrow_float.h"
#include "strida/tensor/core/scalar.h"
#include "strida/tensor/core/shape.h"

namespace strida::conformance {
namespace {

struct FloatFormat {
  int fraction_bits;
  int max_exponent;
};

FloatFormat FormatOf(DType dtype) {
  if (dtype == DType::kF16) return {10, 15};
  if (dtype == DType::kBF16) return {7, 127};
  return dtype == DType::kF32 ? FloatFormat{23, 127} : FloatFormat{52, 1023};
}

}  // namespace

Array Array::Zeros(DType dtype, const Shape& shape) {
  return {dtype, shape, std::vector<double>(shape.num_elements())};
}

uint64_t Encode(double value, DType dtype) {
  if (IsInteger(dtype) && std::abs(value) < 0x1p63) {
    return Scalar(static_cast<int64_t>(value)).BitsAs(dtype);
  }
  return Scalar(value).BitsAs(dtype);
}

Scalar Decode(uint64_t bits, DType dtype) {
  switch (dtype) {
    case DType::kF16:
      return Half::FromBits(static_cast<uint16_t>(bits));
    case DType::kBF16:
      return BFloat16::FromBits(static_cast<uint16_t>(bits));
    case DType::kF32:
      return std::bit_cast<float>(static_cast<uint32_t>(bits));
    case DType::kF64:
      return std::bit_cast<double>(bits);
    default:
      if (KindOf(dtype) != DTypeKind::kSigned) return bits;
      const int64_t unused = 64 - 8 * SizeOf(dtype);
      return static_cast<int64_t>(bits << unused) >> unused;
  }
}

double Rounded(double value, DType dtype) {
  return Decode(Encode(value, dtype), dtype).real();
}

double Epsilon(DType dtype) {
  return std::ldexp(1.0, -FormatOf(dtype).fraction_bits);
}

double SmallestNormal(DType dtype) {
  return std::ldexp(1.0, 1 - FormatOf(dtype).max_exponent);
}

double Largest(DType dtype) {
  return std::ldexp(2 - Epsilon(dtype), FormatOf(dtype).max_exponent);
}

double Ulp(double value, DType dtype) {
  if (std::isnan(value)) return 0;
  const double magnitude =
      std::clamp(std::abs(value), SmallestNormal(dtype), Largest(dtype));
  return std::ldexp(Epsilon(dtype), std::ilogb(magnitude));
}

std::vector<int64_t> Offsets(const Layout& layout) {
  std::vector<int64_t> offsets = {layout.offset};
  for (int axis = 0; axis < layout.rank(); ++axis) {
    std::vector<int64_t> longer;
    longer.reserve(offsets.size() * layout.shape[axis]);
    for (const int64_t offset : offsets) {
      for (int64_t i = 0; i < layout.shape[axis]; ++i) {
        longer.push_back(offset + i * layout.strides[axis]);
      }
    }
    offsets.swap(longer);
  }
  return offsets;
}

Array Broadcast(const Array& array, const Shape& shape) {
  const Layout source = Layout::Contiguous(array.shape);
  Layout view{shape, Dims(shape.rank())};
  for (int axis = 0; axis < source.rank(); ++axis) {
    if (source.shape[axis] == 1) continue;
    view.strides[shape.rank() - source.rank() + axis] = source.strides[axis];
  }
  Array result{array.dtype, shape};
  for (const int64_t offset : Offsets(view)) {
    result.values.push_back(array.values[offset]);
  }
  return result;
}

Array Product(const Array& a, const Array& b) {
  const int64_t m = a.shape.end()[-2];
  const int64_t k = a.shape.end()[-1];
  const int64_t n = b.shape.end()[-1];
  const Shape batch = BroadcastShapes(Dims(a.shape.begin(), a.shape.end() - 2),
                                      Dims(b.shape.begin(), b.shape.end() - 2))
                          .value();
  const auto batched = [&](int64_t rows, int64_t columns) {
    Dims dims = batch.dims();
    dims.insert(dims.end(), {rows, columns});
    return dims;
  };
  const Array left = Broadcast(a, batched(m, k));
  const Array right = Broadcast(b, batched(k, n));
  Array result = Array::Zeros(a.dtype, batched(m, n));
  for (int64_t row = 0; row < batch.num_elements() * m; ++row) {
    double* sums = &result.values[row * n];
    for (int64_t i = 0; i < k; ++i) {
      const double factor = left.values[row * k + i];
      const double* terms = &right.values[(row / m * k + i) * n];
      for (int64_t j = 0; j < n; ++j) sums[j] += factor * terms[j];
    }
  }
  return result;
}

std::vector<std::vector<int64_t>> Lanes(const Shape& shape,
                                        absl::Span<const int64_t> axes) {
  Dims along(shape.rank(), 1);
  Dims across = shape.dims();
  for (const int64_t axis : axes) std::swap(along[axis], across[axis]);
  const Dims strides = Layout::Contiguous(shape).strides;
  std::vector<std::vector<int64_t>> lanes;
  for (const int64_t start : Offsets({across, strides})) {
    lanes.push_back(Offsets({along, strides, start}));
  }
  return lanes;
}

}  // namespace strida::conformance
