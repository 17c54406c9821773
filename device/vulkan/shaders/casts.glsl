// Op::kCast, as overloads of to_<dtype>. Integers wrap; floats truncate and
// saturate, and NaN gives 0. The host narrows the 32-bit results further.

// Drivers take a cast to f32 and back for no change.
float rounded(float x) { return f32_from_bits(hidden(bits_of(x))); }

#define DEFINE_WORD_CASTS(T, high_word)                             \
  bool to_bool(T x) { return x != T(0); }                           \
  int to_i32(T x) { return int(x); }                                \
  uint to_u32(T x) { return uint(x); }                              \
  ivec2 to_i64(T x) { return ivec2(int(x), high_word); }            \
  uvec2 to_u64(T x) { return uvec2(to_i64(x)); }                    \
  float to_f32(T x) { return rounded(float(x)); }

DEFINE_WORD_CASTS(bool, 0)
DEFINE_WORD_CASTS(uint, 0)
DEFINE_WORD_CASTS(int, x >> 31)

#define DEFINE_PAIR_CASTS(T)                  \
  bool to_bool(T x) { return x != T(0); }     \
  int to_i32(T x) { return int(x.x); }        \
  uint to_u32(T x) { return uint(x.x); }      \
  ivec2 to_i64(T x) { return ivec2(x); }      \
  uvec2 to_u64(T x) { return uvec2(x); }

DEFINE_PAIR_CASTS(ivec2)
DEFINE_PAIR_CASTS(uvec2)

// Rounds once: whether any bit was shifted out is kept in the lowest one.
float to_f32(uvec2 x) {
  uint shift = findMSB(x.y) + 1;
  uvec2 top = shift_right64(x, shift);
  uint sticky = uint(shift_left64(top, shift) != x);
  return float(top.x | sticky) * f32_from_bits((127 + shift) << 23);
}
float to_f32(ivec2 x) { return flip_sign(to_f32(magnitude64(x)), x.y < 0); }

#define DEFINE_FLOAT_CASTS(T)                                             \
  bool to_bool(T x) { return is_nan(x) || x != 0; }                       \
  uint to_u32(T x) {                                                      \
    return is_nan(x) || x <= 0 ? 0 : x >= 4294967296.0 ? ~0u : uint(x);   \
  }                                                                       \
  int to_i32(T x) {                                                       \
    return is_nan(x)            ? 0                                       \
           : x >= 2147483648.0  ? 0x7fffffff                              \
           : x <= -2147483648.0 ? ~0x7fffffff                             \
                                : int(x);                                 \
  }                                                                       \
  uvec2 to_u64(T x) {                                                     \
    if (is_nan(x) || x <= 0) return uvec2(0);                             \
    precise T high = floor(x * (1.0 / 4294967296.0));                     \
    if (high >= 4294967296.0) return uvec2(~0u);                          \
    precise T low = x - high * 4294967296.0;                              \
    return uvec2(uint(low), uint(high));                                  \
  }                                                                       \
  ivec2 to_i64(T x) {                                                     \
    uvec2 magnitude = to_u64(abs(x));                                     \
    bool negative = sign_bit(x);                                          \
    if (int(magnitude.y) < 0) return ivec2(-1, 0x7fffffff) ^ -int(negative); \
    return ivec2(negative ? negate64(magnitude) : magnitude);             \
  }

DEFINE_FLOAT_CASTS(float)

#if USES_F64
DEFINE_FLOAT_CASTS(double)
float to_f32(double x) { return rounded(float(x)); }
double to_f64(bool x) { return double(x); }
double to_f64(int x) { return double(x); }
double to_f64(uint x) { return double(x); }
double to_f64(float x) { return double(x); }
double to_f64(double x) { return x; }
double to_f64(ivec2 x) {
  precise double sum = double(x.y) * 4294967296.0 + double(uint(x.x));
  return sum;
}
double to_f64(uvec2 x) {
  precise double sum = double(x.y) * 4294967296.0 + double(x.x);
  return sum;
}
#endif
