// Fills `table` with the roots of unity of `order`. If there is a
// `chirp_length` n, the order is 2n, and it gets Bluestein's chirp: the root of
// j^2 at j and at -j for each j below n, and zeros between them.

#include "fft_roots.glsl"

// Of j < order, by doubling, which needs no 64 bits.
uint reduced_square(uint j) {
  uint square = 0;
  for (int bit = findMSB(j); bit >= 0; --bit) {
    square *= 2;
    if (square >= order) square -= order;
    square += j * (j >> bit & 1);
    if (square >= order) square -= order;
  }
  return square;
}

void main() {
  uint i = thread_number();
  if (i >= count) return;
  uint j = min(i, count - i);
  Complex z = Complex(0);
  if (chirp_length == 0 || j < chirp_length) {
    z = root(chirp_length == 0 ? i : reduced_square(j), order);
  }
  store_table(2 * i, z.x);
  store_table(2 * i + 1, z.y);
}
