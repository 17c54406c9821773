// The parts of a float, and arithmetic on a `pair`: a number held as the sum of
// two reals, the larger first, for twice the precision.

// Of an integer that `real` holds exactly.
#define to_real(n) (real((n).y) * 4294967296.0 + real((n).x))

// |x| is the result times 2^(exponent - FRACTION_BITS), and the result's top
// bit is number FRACTION_BITS. For a finite x other than 0.
uvec2 significand_of(real x, out int exponent) {
  uvec2 bits = wide_bits_of(op_abs(x));
  int field = int(shift_right64(bits, FRACTION_BITS).x);
  int shift = field == 0 ? FRACTION_BITS - top_bit64(bits) : 0;
  exponent = max(field, 1) - EXPONENT_BIAS - shift;
  uvec2 excess = shift_left64(uvec2(max(field - 1, 0), 0), FRACTION_BITS);
  return shift_left64(subtract64(bits, excess), shift);
}

// x * 2^n, in two steps so that n may be up to twice the largest exponent.
real scale(real x, int n) {
  precise real result = x * power_of_two(n >> 1) * power_of_two(n - (n >> 1));
  return result;
}

pair exact_sum(real a, real b) {
  precise real sum = a + b;
  precise real b_part = sum - a;
  precise real error = (a - (sum - b_part)) + (b - b_part);
  return pair(sum, error);
}

pair exact_product(real a, real b) {
  real a_high = upper_half(a), b_high = upper_half(b);
  precise real a_low = a - a_high, b_low = b - b_high, product = a * b;
  precise real error = a_high * b_high - product + a_high * b_low +
                       a_low * b_high + a_low * b_low;
  return pair(product, error);
}

pair pair_sum(pair a, pair b) {
  pair sum = exact_sum(a.x, b.x);
  return exact_sum(sum.x, sum.y + a.y + b.y);
}

pair pair_product(pair a, pair b) {
  pair product = exact_product(a.x, b.x);
  return pair(product.x, product.y + (a.x * b.y + a.y * b.x));
}
