// Exponentials, logarithms and what is built on them. See math.glsl.

// The r for which x = n ln 2 + r and |r| <= ln 2 / 2.
pair reduce_by_ln2(real x, out int n) {
  x = clamp(x, real(-EXP_LIMIT), real(EXP_LIMIT));
  real multiple = floor(x * LOG2_E.x + 0.5);
  n = int(multiple);
  precise real high = x - multiple * LN2_PARTS.x;
  precise real low = -multiple * LN2_PARTS.y;
  return pair(high, low);
}

// exp(r) - 1 - r.
real exp_tail(real r) {
  POLYNOMIAL(p, EXP_TERMS, r)
  return r * r * p;
}

// exp(x) is 2^n (1 + the result).
real exp_fraction(real x, out int n) {
  pair r = reduce_by_ln2(x, n);
  precise real result = r.x + (r.y + exp_tail(op_add(r.x, r.y)));
  return result;
}

real op_exp(real x) {
  int n;
  real fraction = exp_fraction(x, n);
  return is_nan(x) ? x : scale(op_add(real(1), fraction), n);
}

real op_expm1(real x) {
  int n;
  real fraction = exp_fraction(x, n);
  // The 1 that is subtracted is lost beyond 2^60.
  int near = clamp(n, -60, 60);
  real unit = power_of_two(near);
  precise real result = unit * fraction + (unit - 1);
  return is_nan(x) || x == 0 ? x : scale(result, max(n - near, 0));
}

real op_tanh(real x) {
  int n;
  real fraction = exp_fraction(2 * min(abs(x), real(20)), n);
  real unit = power_of_two(n);
  precise real t = unit * fraction + (unit - 1);
  // For a large t the quotient's own error would be as large as 1 - tanh(x).
  precise real part = (t > 2 ? 2 : t) / (t + 2);
  precise real result = t > 2 ? 1 - part : part;
  return is_nan(x) ? x : copy_sign(result, x);
}

real op_erf(real x) {
  real a = min(abs(x), real(6));
  POLYNOMIAL(near, ERF_TERMS, a * a)
  real u = (a - 2) / (a + 2);
  POLYNOMIAL(far, ERFC_TERMS, u)
  // For a tiny argument, a * near could be flushed to zero.
  near = a < 1e-30 ? a * op_add(real(1), near) : op_add(a, a * near);
  real result = a < 1 ? near : 1 - op_exp(-a * a) * far;
  return is_nan(x) ? x : copy_sign(result, x);
}

// The f for which x = 2^k (1 + f) and 1 + f lies between sqrt(1/2) and sqrt(2).
real reduce_by_two(real x, out real k) {
  int exponent;
  uvec2 significand = significand_of(x, exponent);
  real m = to_real(significand) * power_of_two(-FRACTION_BITS);
  bool halve = m > 1.41421356;
  k = real(exponent + int(halve));
  return op_subtract(halve ? m * 0.5 : m, real(1));
}

// `result` for a positive finite x, and otherwise what every logarithm gives.
real log_special_cases(real x, real result) {
  if (wide_bits_of(op_abs(x)) == uvec2(0)) return -INFINITY;
  return sign_bit(x) ? NAN : is_finite(x) ? result : x;
}

// log(x) + extra, from log(1 + f) = 2 atanh(s) with s = f / (2 + f).
real log_plus(real x, real extra) {
  real k;
  real f = reduce_by_two(x, k);
  real s = f / (2 + f), z = s * s;
  POLYNOMIAL(p, LOG_TERMS, z)
  real tail = z * (TWO_THIRDS.x + z * p);
  precise real result =
      k * LN2_PARTS.x + (f - (s * (f - tail) - (k * LN2_PARTS.y + extra)));
  return log_special_cases(x, result);
}

real op_log(real x) { return log_plus(x, real(0)); }

real op_log1p(real x) {
  pair sum = exact_sum(real(1), x);
  return sum.x == 1 ? x : log_plus(sum.x, sum.y / min(sum.x, real(1e30)));
}

// log|x| with some 12 bits more than a real has.
pair precise_log(real x) {
  real k;
  real f = reduce_by_two(x, k);
  pair divisor = exact_sum(real(2), f);
  pair s = pair(f / divisor.x, 0);
  pair back = pair_product(s, divisor);
  s.y = op_subtract(op_subtract(f, back.x), back.y) / divisor.x;
  pair z = pair_product(s, s);
  POLYNOMIAL(p, LOG_TERMS, z.x)
  pair series = pair_sum(TWO_THIRDS, pair(z.x * p, 0));
  pair tail = pair_product(pair_product(z, s), series);
  return pair_sum(pair_product(pair(k, 0), LN2), pair_sum(2 * s, tail));
}

real scaled_log(real x, pair factor) {
  pair result = pair_product(precise_log(x), factor);
  return log_special_cases(x, op_add(result.x, result.y));
}

real op_log2(real x) { return scaled_log(x, LOG2_E); }
real op_log10(real x) { return scaled_log(x, LOG10_E); }

// exp(y log|x|) for a finite x other than 0, accurate enough that a power which
// a real can hold comes out exact.
real power_of_magnitude(real x, real y) {
  // With a larger y the result is 0, 1 or infinite all the same.
  y = clamp(y, real(-1e30), real(1e30));
  pair exponent = pair_product(precise_log(x), pair(y, 0));
  if (abs(exponent.x) > EXP_LIMIT) exponent.y = 0;
  int n;
  pair r = reduce_by_ln2(exponent.x, n);
  r = exact_sum(r.x, op_add(r.y, exponent.y));
  pair head = exact_sum(real(1), r.x);
  return scale(op_add(head.x, head.y + r.y * head.x + exp_tail(r.x)), n);
}

real op_pow(real x, real y) {
  if (x == 1 || y == 0) return 1;
  if (is_nan(x) || is_nan(y)) return NAN;
  bool is_whole = floor(y) == y;
  bool is_odd = is_whole && floor(y * 0.5) != y * 0.5;
  bool is_zero = wide_bits_of(op_abs(x)) == uvec2(0);
  real magnitude;
  if (is_zero || !is_finite(x)) {
    magnitude = is_zero == (y < 0) ? INFINITY : real(0);
  } else if (sign_bit(x) && !is_whole) {
    return NAN;
  } else {
    magnitude = power_of_magnitude(x, y);
  }
  return flip_sign(magnitude, is_odd && sign_bit(x));
}
