// Complex numbers, and roots of unity. A driver's sin() is too coarse for them.

#if USES_F64
#define Real double
#define Complex dvec2
#define SERIES_TERMS 8
#else
#define Real float
#define Complex vec2
#define SERIES_TERMS 5
#endif

Complex times(Complex a, Complex b) {
  return Complex(a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x);
}

// exp(-2 pi i k / n), for k < n <= 2^31. The angle is reduced to an eighth of a
// turn in integers. The host gives pi / 4n as unit_high + unit_low.
Complex root(uint k, uint n) {
  uint octant = 0;
  [[unroll]] for (int i = 0; i < 3; ++i) {
    k *= 2;
    octant = 2 * octant + uint(k >= n);
    if (k >= n) k -= n;
  }
  Real steps = Real(octant % 2 == 0 ? k : n - k);
  precise Real angle = fma(steps, unit_high, steps * unit_low);
  Real square = angle * angle;
  // Taylor's series, each term as a multiple of the one before.
  Real c = 1, s = 1;
  [[unroll]] for (int i = SERIES_TERMS; i > 1; --i) {
    c = 1 - c * square * (Real(1) / Real((2 * i - 1) * 2 * i));
    s = 1 - s * square * (Real(1) / Real((2 * i + 1) * 2 * i));
  }
  precise Complex z = Complex(fma(c * square, Real(-0.5), Real(1)),
                              fma(s * square * (Real(-1) / 6), angle, angle));
  if (((octant + 1) & 2) != 0) z = z.yx;
  return Complex(((octant + 2) & 4) != 0 ? -z.x : z.x, octant < 4 ? -z.y : z.y);
}
