// 64-bit integers as pairs of words, low word first: uvec2 if unsigned and
// ivec2 if signed. Many phones have no native ones, and other GPUs build theirs
// from the same 32-bit instructions.

uvec2 add64(uvec2 a, uvec2 b) {
  uint low = a.x + b.x;
  return uvec2(low, a.y + b.y + uint(low < a.x));
}

uvec2 subtract64(uvec2 a, uvec2 b) {
  return uvec2(a.x - b.x, a.y - b.y - uint(a.x < b.x));
}

uvec2 negate64(uvec2 a) { return subtract64(uvec2(0), a); }

uvec2 magnitude64(ivec2 a) { return a.y < 0 ? negate64(uvec2(a)) : uvec2(a); }

uvec2 wide_product(uint a, uint b) {
  uvec2 product;
  umulExtended(a, b, product.y, product.x);
  return product;
}

uvec2 multiply64(uvec2 a, uvec2 b) {
  return wide_product(a.x, b.x) + uvec2(0, a.x * b.y + a.y * b.x);
}

bool less64(uvec2 a, uvec2 b) { return a.y == b.y ? a.x < b.x : a.y < b.y; }

// These two need count < 64.
uvec2 shift_left64(uvec2 a, uint count) {
  uint n = count & 31;
  return count < 32 ? uvec2(a.x << n, a.y << n | a.x >> 1 >> (31 - n))
                    : uvec2(0, a.x << n);
}

uvec2 shift_right64(uvec2 a, uint count) {
  uint n = count & 31;
  return count < 32 ? uvec2(a.x >> n | a.y << 1 << (31 - n), a.y >> n)
                    : uvec2(a.y >> n, 0);
}

// -1 for zero.
int top_bit64(uvec2 a) { return a.y != 0 ? findMSB(a.y) + 32 : findMSB(a.x); }

// The quotient in xy and the remainder in zw. Both are 0 if `b` is.
uvec4 divide64(uvec2 a, uvec2 b) {
  if (b == uvec2(0)) return uvec4(0);
  if ((a.y | b.y) == 0) return uvec4(a.x / b.x, 0, a.x % b.x, 0);
  uvec2 result = uvec2(0);
  for (int bit = top_bit64(a) - top_bit64(b); bit >= 0; --bit) {
    uvec2 multiple = shift_left64(b, bit);
    bool fits = !less64(a, multiple);
    if (fits) a = subtract64(a, multiple);
    result = shift_left64(result, 1) | uvec2(fits, 0);
  }
  return uvec4(result, a);
}
