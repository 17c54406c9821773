// The ops of a Program that hardware has for floats. `precise` keeps a driver
// from contracting or reassociating them.
//
// Hardware divides by way of the reciprocal, so Vulkan bounds the error only for
// divisors from the `least` normal number to its reciprocal. Others are scaled.

#define TWO_TO_54 18014398509481984.0
#define DEFINE_FLOAT_OPS(T, nan, least)                                   \
  T op_negate(T a) { return flip_sign(a, true); }                         \
  T op_abs(T a) { return flip_sign(a, sign_bit(a)); }                     \
  T copy_sign(T a, T b) { return flip_sign(op_abs(a), sign_bit(b)); }     \
  T op_floor(T a) { return copy_sign(floor(a), a); }                      \
  T op_ceil(T a) { return copy_sign(ceil(a), a); }                        \
  T op_trunc(T a) { return copy_sign(floor(abs(a)), a); }                 \
  T op_sqrt(T a) { precise T r = sqrt(a); return a < 0 ? nan : r; }       \
  T op_add(T a, T b) { precise T r = a + b; return r; }                   \
  T op_subtract(T a, T b) { precise T r = a - b; return r; }              \
  T op_multiply(T a, T b) { precise T r = a * b; return r; }              \
  T op_divide(T a, T b) {                                                 \
    T scale = abs(b) > 1 / least ? 0.25 : abs(b) < least ? TWO_TO_54 : 1; \
    precise T r = (a * scale) / (b * scale);                              \
    return r;                                                             \
  }                                                                       \
  T op_minimum(T a, T b) { return is_nan(b) || b < a ? b : a; }           \
  T op_maximum(T a, T b) { return is_nan(b) || a < b ? b : a; }           \
  bool op_equal(T a, T b) { return a == b; }                              \
  bool op_not_equal(T a, T b) { return !(a == b); }                       \
  bool op_less(T a, T b) { return a < b; }                                \
  bool op_less_equal(T a, T b) { return a <= b; }                         \
  T multiply_add(T a, T b, T c) { return a * b + c; }

DEFINE_FLOAT_OPS(float, f32_from_bits(0x7fc00000u), f32_from_bits(0x800000u))
float op_round(float a) { return copy_sign(roundEven(a), a); }

#if USES_F64
DEFINE_FLOAT_OPS(double, f64_from_bits(uvec2(0, 0x7ff80000)),
                 f64_from_bits(uvec2(0, 0x100000)))
// Mesa's roundEven() and trunc() of a double are wrong for some values.
double op_round(double a) {
  double below = floor(abs(a)), fraction = op_subtract(abs(a), below);
  bool is_odd = floor(below * 0.5) != below * 0.5;
  bool up = fraction > 0.5 || fraction == 0.5 && is_odd;
  return copy_sign(below + double(up), a);
}
#endif
