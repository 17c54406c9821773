// Arithmetic on a Number, which is a Real or a pair of them, and access to the
// bound matrices, for a shader that has declared which `matrix` of the batch
// its thread works on.

#define OFFSET(x) (batch_##x(matrix) + i * x##_stride0 + j * x##_stride1)

#if IS_COMPLEX
#define IMAG_OFFSET(x) \
  (batch_##x##_imag(matrix) + i * x##_imag_stride0 + j * x##_imag_stride1)
#define DEFINE_GET(x)                                         \
  Number get_##x(uint i, uint j) {                            \
    Real imag = load_##x##_imag(IMAG_OFFSET(x));              \
    return Number(load_##x(OFFSET(x)), x##_imag_sign * imag); \
  }
#define DEFINE_SET(x)                                         \
  void set_##x(uint i, uint j, Number z) {                    \
    store_##x(OFFSET(x), real_of(z));                         \
    store_##x##_imag(IMAG_OFFSET(x), x##_imag_sign * z.y);    \
  }

Number number(Real x) { return Number(x, 0); }
Real real_of(Number z) { return z.x; }
Real imag_of(Number z) { return z.y; }
Number conjugate(Number z) { return Number(z.x, -z.y); }
Number times(Number z, Number w) {
  return Number(z.x * w.x - z.y * w.y, z.x * w.y + z.y * w.x);
}
Number over(Number z, Real x) {
  return Number(op_divide(z.x, x), op_divide(z.y, x));
}
// Scaled, so that no square overflows, and unfused, so that z / z is 1.
Number over(Number z, Number w) {
  Real scale = op_maximum(abs(w.x), abs(w.y));
  z = over(z, scale);
  w = over(w, scale);
  precise Number product = Number(z.x * w.x + z.y * w.y, z.y * w.x - z.x * w.y);
  precise Real square = w.x * w.x + w.y * w.y;
  return over(product, square);
}
#else
#define DEFINE_GET(x) \
  Number get_##x(uint i, uint j) { return load_##x(OFFSET(x)); }
#define DEFINE_SET(x) \
  void set_##x(uint i, uint j, Number z) { store_##x(OFFSET(x), z); }

Number number(Real x) { return x; }
Real real_of(Number x) { return x; }
Real imag_of(Number x) { return 0; }
Number conjugate(Number x) { return x; }
Number times(Number x, Number y) { return x * y; }
Number over(Number x, Number y) { return op_divide(x, y); }
#endif

bool is_zero(Number z) { return real_of(z) == 0 && imag_of(z) == 0; }
Real largest_part(Number z) {
  return op_maximum(abs(real_of(z)), abs(imag_of(z)));
}
Real squared_magnitude(Number z) { return real_of(times(z, conjugate(z))); }
