// The determinant of each matrix from its LU, or its sign and logarithm. The
// product has an exponent of its own, so that no step overflows.

uint matrix = thread_number();

#include "number.glsl"
DEFINE_GET(diagonal)
DEFINE_SET(result)

#if USES_F64
const int kBias = 1023;
int exponent_in(double x) { return int(bits_of(x).y >> 20) - kBias; }
double two_to(int n) { return f64_from_bits(uvec2(0, (n + kBias) << 20)); }
#else
const int kBias = 127;
int exponent_in(float x) { return int(bits_of(x) >> 23) - kBias; }
float two_to(int n) { return f32_from_bits(uint(n + kBias) << 23); }
#endif

Number shifted(Number z, int n) {
  n = clamp(n, 2 - 2 * kBias, 2 * kBias);
  precise Number result = (z * two_to(n / 2)) * two_to(n - n / 2);
  return result;
}

int exponent = 0;

// Moves the size of `z` into `exponent`.
Number near_one(Number z) {
  Real size = largest_part(z);
  if (size == 0 || !is_finite(size)) return z;
  exponent += exponent_in(size);
  return shifted(z, -exponent_in(size));
}

void main() {
  if (matrix >= batch_count) return;
  Number fraction = number(1);
  for (uint k = 0; k < rows; ++k) {
    bool swapped = load_pivots(batch_pivots(matrix) + k * pivots_stride0) != k;
    Number pivot = near_one(get_diagonal(k, 0));
    fraction = near_one(times(fraction, swapped ? -pivot : pivot));
  }
  bool is_singular = is_zero(fraction);
#if GIVES_LOGARITHM
  Real size = IS_COMPLEX != 0 ? sqrt(squared_magnitude(fraction))
                              : largest_part(fraction);
  Number unit = IS_COMPLEX != 0 || is_nan(size)
                    ? over(fraction, size)
                    : number(copy_sign(Real(1), real_of(fraction)));
  set_result(0, 0, is_singular ? number(0) : unit);
  store_logarithm(batch_logarithm(matrix),
                  op_log(size) + Real(exponent) * ln2);
#else
  set_result(0, 0, is_singular ? number(0) : shifted(fraction, exponent));
#endif
}
