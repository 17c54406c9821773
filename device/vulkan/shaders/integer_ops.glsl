// The ops of a Program on bool and the integers, as overloads of op_<name>. The
// host wraps a narrow integer's result to its width.

#define DEFINE_EQUALITY(T)                       \
  bool op_equal(T a, T b) { return a == b; }     \
  bool op_not_equal(T a, T b) { return a != b; }

DEFINE_EQUALITY(bool)
bool op_not(bool a) { return !a; }
bool op_and(bool a, bool b) { return a && b; }
bool op_or(bool a, bool b) { return a || b; }
bool op_xor(bool a, bool b) { return a != b; }
bool op_less(bool a, bool b) { return !a && b; }
bool op_less_equal(bool a, bool b) { return !a || b; }

#define DEFINE_WORD_OPS(T)                     \
  T op_add(T a, T b) { return a + b; }         \
  T op_subtract(T a, T b) { return a - b; }    \
  T op_multiply(T a, T b) { return a * b; }    \
  bool op_less(T a, T b) { return a < b; }     \
  T op_shift_left(T a, T n) { return uint(n) < 32 ? a << n : T(0); }

DEFINE_WORD_OPS(int)
DEFINE_WORD_OPS(uint)

#define DEFINE_PAIR_OPS(T)                                                  \
  T op_add(T a, T b) { return T(add64(uvec2(a), uvec2(b))); }               \
  T op_subtract(T a, T b) { return T(subtract64(uvec2(a), uvec2(b))); }     \
  T op_multiply(T a, T b) { return T(multiply64(uvec2(a), uvec2(b))); }     \
  bool op_less(T a, T b) {                                                  \
    return a.y == b.y ? uint(a.x) < uint(b.x) : a.y < b.y;                  \
  }                                                                         \
  T op_shift_left(T a, T n) {                                               \
    return n.y == 0 && uint(n.x) < 64 ? T(shift_left64(uvec2(a), n.x))      \
                                      : T(0);                               \
  }

DEFINE_PAIR_OPS(ivec2)
DEFINE_PAIR_OPS(uvec2)

#define DEFINE_COMMON_OPS(T)                                   \
  DEFINE_EQUALITY(T)                                           \
  T op_not(T a) { return ~a; }                                 \
  T op_and(T a, T b) { return a & b; }                         \
  T op_or(T a, T b) { return a | b; }                          \
  T op_xor(T a, T b) { return a ^ b; }                         \
  T op_negate(T a) { return op_subtract(T(0), a); }            \
  T op_minimum(T a, T b) { return op_less(b, a) ? b : a; }     \
  T op_maximum(T a, T b) { return op_less(a, b) ? b : a; }     \
  bool op_less_equal(T a, T b) { return !op_less(b, a); }      \
  T multiply_add(T a, T b, T c) { return op_add(op_multiply(a, b), c); }

DEFINE_COMMON_OPS(int)
DEFINE_COMMON_OPS(uint)
DEFINE_COMMON_OPS(ivec2)
DEFINE_COMMON_OPS(uvec2)

uint op_abs(uint a) { return a; }
int op_abs(int a) { return a < 0 ? -a : a; }
uvec2 op_abs(uvec2 a) { return a; }
ivec2 op_abs(ivec2 a) { return ivec2(magnitude64(a)); }

uint op_shift_right(uint a, uint n) { return n < 32 ? a >> n : 0; }
int op_shift_right(int a, int n) { return a >> min(uint(n), 31); }
uvec2 op_shift_right(uvec2 a, uvec2 n) {
  return n.y == 0 && n.x < 64 ? shift_right64(a, n.x) : uvec2(0);
}
ivec2 op_shift_right(ivec2 a, ivec2 n) {
  ivec2 fill = ivec2(a.y >> 31);
  return ivec2(op_shift_right(uvec2(a ^ fill), uvec2(n))) ^ fill;
}

uint op_divide(uint a, uint b) { return b == 0 ? 0 : a / max(b, 1); }
uint op_remainder(uint a, uint b) { return a % max(b, 1); }
uvec2 op_divide(uvec2 a, uvec2 b) { return divide64(a, b).xy; }
uvec2 op_remainder(uvec2 a, uvec2 b) { return divide64(a, b).zw; }

#define DEFINE_UNSIGNED_POW(T, one)                             \
  T op_pow(T base, T exponent) {                                \
    T result = one;                                             \
    for (; exponent != T(0); base = op_multiply(base, base)) {  \
      if ((exponent & one) == one) {                            \
        result = op_multiply(result, base);                     \
      }                                                         \
      exponent = op_shift_right(exponent, one);                 \
    }                                                           \
    return result;                                              \
  }

DEFINE_UNSIGNED_POW(uint, 1u)
DEFINE_UNSIGNED_POW(uvec2, uvec2(1, 0))

// Vulkan leaves the remainder of negative operands undefined, so the signed ops
// work on magnitudes.
#define DEFINE_SIGNED_OPS(T, Unsigned, one)                                \
  T op_divide(T a, T b) {                                                  \
    T result = T(op_divide(Unsigned(op_abs(a)), Unsigned(op_abs(b))));     \
    return op_less(a ^ b, T(0)) ? op_negate(result) : result;              \
  }                                                                        \
  T op_remainder(T a, T b) {                                               \
    T result = T(op_remainder(Unsigned(op_abs(a)), Unsigned(op_abs(b))));  \
    return op_less(a, T(0)) ? op_negate(result) : result;                  \
  }                                                                        \
  T op_pow(T base, T exponent) {                                           \
    if (op_less(exponent, T(0)) && op_abs(base) != one) return T(0);       \
    return T(op_pow(Unsigned(base), Unsigned(op_abs(exponent))));          \
  }

DEFINE_SIGNED_OPS(int, uint, 1)
DEFINE_SIGNED_OPS(ivec2, uvec2, ivec2(1, 0))
