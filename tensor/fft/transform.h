#ifndef STRIDA_TENSOR_FFT_TRANSFORM_H_
#define STRIDA_TENSOR_FFT_TRANSFORM_H_

// The one routine behind every Fourier transform.

#include <cstdint>
#include <tuple>

namespace strida::fft::internal {

// A complex operand is two arrays: its real parts, and then its imaginary ones.
// The extents below are along the axis.
enum class Form : uint8_t {
  // At most `length` numbers, which zeros follow, give `length`.
  kComplex,
  // At most `length` reals give `length` numbers, or the first length / 2 + 1.
  kFromReal,
  // The first length / 2 + 1 of a Hermitian sequence give `length` reals. The
  // imaginary parts that would be 0 in such a sequence are ignored.
  kToReal,
};

// The routine's attributes. Along `axis`, in f32 or f64, it computes
//   y[k] = scale * sum(x[j] * exp(-2 pi i j k / length)),
// or for the inverse the same without the minus sign.
struct Transform {
  auto Fields() { return std::tie(form, axis, length, is_inverse, scale); }
  Form form;
  int axis;
  int64_t length;
  bool is_inverse;
  double scale;
};

// Keeps the planning of a length, which no memory could hold, short and exact.
inline constexpr int64_t kMaxLength = int64_t{1} << 36;

}  // namespace strida::fft::internal

#endif  // STRIDA_TENSOR_FFT_TRANSFORM_H_
