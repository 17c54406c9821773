// The transcendental ops, written once for the `real` that math_f32.glsl or
// math_f64.glsl defines. GLSL has none for f64, and Vulkan bounds its f32 ones
// too loosely. Nothing here relies on a fused multiply-add.

// Declares `result` as the polynomial of `terms` at `x`.
#define POLYNOMIAL(result, terms, x)                        \
  real result = terms[0];                                   \
  [[unroll]] for (int i = 1; i < terms.length(); ++i) {     \
    result = result * (x) + terms[i];                       \
  }

#include "math_extended.glsl"
#include "math_exp_log.glsl"
#include "math_trigonometry.glsl"

// C's fmod, exactly, by long division of the significands.
real op_remainder(real a, real b) {
  if (!is_finite(a) || is_nan(b) || b == 0) return NAN;
  if (abs(a) < abs(b)) return a;
  int a_exponent, b_exponent;
  uvec2 rest = significand_of(a, a_exponent);
  uvec2 divisor = significand_of(b, b_exponent);
  for (int steps = a_exponent - b_exponent; steps >= 0; --steps) {
    if (!less64(rest, divisor)) rest = subtract64(rest, divisor);
    if (steps > 0) rest = shift_left64(rest, 1);
  }
  real fraction = to_real(rest) * power_of_two(-FRACTION_BITS);
  return copy_sign(scale(fraction, b_exponent), a);
}

#undef real
#undef pair
#undef FRACTION_BITS
#undef EXPONENT_BIAS
#undef INFINITY
#undef NAN
#undef power_of_two
#undef to_real
#undef EXP_LIMIT
#undef LN2
#undef LN2_PARTS
#undef LOG2_E
#undef LOG10_E
#undef TWO_THIRDS
#undef HALF_PI
#undef HALF_PI_PARTS
#undef MAX_QUADRANTS
#undef ERROR_PER_QUADRANT
#undef REDUCTION_WORDS
#undef EXP_TERMS
#undef LOG_TERMS
#undef SIN_TERMS
#undef COS_TERMS
#undef ATAN_TERMS
#undef ERF_TERMS
#undef ERFC_TERMS
