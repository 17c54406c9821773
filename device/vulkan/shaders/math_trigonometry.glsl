// Trigonometric functions, accurate for arguments of any size. See math.glsl.

#ifndef HAS_TWO_OVER_PI
#define HAS_TWO_OVER_PI
// The bits of 2 / pi, of which the first two words lie before the point.
const uint two_over_pi[] = uint[](
    0, 0, 0xa2f9836eu, 0x4e441529u, 0xfc2757d1u, 0xf534ddc0u, 0xdb629599u,
    0x3c439041u, 0xfe5163abu, 0xdebbc561u, 0xb7246e3au, 0x424dd2e0u,
    0x06492eeau, 0x09d1921cu, 0xfe1deb1cu, 0xb129a73eu, 0xe88235f5u,
    0x2ebb4484u, 0xe99c7026u, 0xb45f7e41u, 0x3991d639u, 0x835339f4u,
    0x9c845f8bu, 0xbdf9283bu, 0x1ff897ffu, 0xde05980fu, 0xef2f118bu,
    0x5a0a6d1fu, 0x6d367ecfu, 0x27cb09b7u, 0x4f463f66u, 0x9e5fea2du,
    0x7527bac7u, 0xebe5f17bu, 0x3d0739f7u, 0x8a5292eau, 0x6bfb5fb1u,
    0x1f8d5d08u, 0x56033046u, 0xfc7b6babu);
#endif

// Payne and Hanek's reduction of a finite x >= 1/2: the significand times the
// window of 2 / pi whose product has two bits before the point.
pair reduce_exactly(real x, out uint quadrant) {
  int exponent;
  uvec2 significand = significand_of(x, exponent);
  uint first_bit = exponent - FRACTION_BITS + 62;
  uvec2 carry = uvec2(0);
  // The fraction and its complement, so that neither is found by cancellation.
  pair above = pair(0), below = pair(0);
  uint word;
  [[dont_unroll]] for (int i = REDUCTION_WORDS - 1; i >= 0; --i) {
    uint at = first_bit / 32 + i;
    uvec2 bits = uvec2(two_over_pi[at + 1], two_over_pi[at]);
    uint window = shift_left64(bits, first_bit % 32).y;
    uvec2 low = add64(wide_product(significand.x, window), uvec2(carry.x, 0));
    carry = add64(add64(wide_product(significand.y, window), uvec2(low.y, 0)),
                  uvec2(carry.y, 0));
    word = low.x;
    uvec2 parts = uvec2(word, ~word) & (i == 0 ? 0x3fffffffu : ~0u);
    pair high = pair(parts & 0xffff0000u), rest = pair(parts & 0xffffu);
    above = pair_sum(above * power_of_two(-32), pair(high.x, rest.x));
    below = pair_sum(below * power_of_two(-32), pair(high.y, rest.y));
  }
  quadrant = (word + (1u << 29)) >> 30;
  pair fraction = (word & 1u << 29) == 0 ? above : -below;
  return pair_product(fraction * power_of_two(-30), HALF_PI);
}

// The r for which |x| = quadrant pi / 2 + r and |r| <= pi / 4.
pair reduce_by_half_pi(real x, out uint quadrant) {
  x = abs(x);
  real n = floor(min(x * (1 / HALF_PI.x) + 0.5, real(MAX_QUADRANTS)));
  quadrant = uint(n);
  precise real high = x - n * HALF_PI_PARTS.x;
  pair r = exact_sum(high, -n * HALF_PI_PARTS.y);
  r.y -= n * HALF_PI_PARTS.z;
  bool is_accurate = n < MAX_QUADRANTS && abs(r.x) >= n * ERROR_PER_QUADRANT;
  if (!is_accurate && is_finite(x)) r = reduce_exactly(x, quadrant);
  return exact_sum(r.x, r.y);
}

// The sine and the cosine of x, or NaN if it is not finite.
pair sine_and_cosine(real x) {
  uint quadrant;
  pair r = reduce_by_half_pi(x, quadrant);
  real z = r.x * r.x;
  POLYNOMIAL(s, SIN_TERMS, z)
  POLYNOMIAL(c, COS_TERMS, z)
  pair result = pair(op_add(r.x, r.y + z * (r.x * s - 0.5 * r.y)),
                     op_add(real(1), z * (z * c - 0.5) - r.x * r.y));
  if ((quadrant & 1) != 0) result = result.yx;
  result.x = flip_sign(result.x, ((quadrant & 2) != 0) != sign_bit(x));
  result.y = flip_sign(result.y, (quadrant + 1 & 2) != 0);
  return is_finite(x) ? result : pair(NAN);
}

real op_sin(real x) { return sine_and_cosine(x).x; }
real op_cos(real x) { return sine_and_cosine(x).y; }
real op_tan(real x) {
  pair both = sine_and_cosine(x);
  return op_divide(both.x, both.y);
}

real op_atan2(real y, real x) {
  if (is_nan(x) || is_nan(y)) return NAN;
  real small = min(abs(x), abs(y)), large = max(abs(x), abs(y));
  if (!is_finite(large) || large == 0) {
    small = real(!is_finite(small));
    large = 1;
  }
  // Keeps the sum and the difference below within the normal numbers.
  real factor = large > 1e30 ? 0.125 : large < 1e-20 ? 1073741824.0 : 1;
  small *= factor;
  large *= factor;
  // The angle is a number of eighths of a turn, plus atan(q).
  bool past_half = 2 * small > large;
  precise real q = past_half ? (small - large) / (small + large)
                             : small / large;
  real eighths = real(past_half);
  if (abs(y) > abs(x)) {
    eighths = 2 - eighths;
    q = -q;
  }
  if (sign_bit(x)) {
    eighths = 4 - eighths;
    q = -q;
  }
  POLYNOMIAL(p, ATAN_TERMS, q * q)
  pair base = pair_product(pair(eighths * 0.5, 0), HALF_PI);
  return copy_sign(op_add(base.x, op_add(q, base.y + q * q * q * p)), y);
}
