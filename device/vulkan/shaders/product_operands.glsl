// How a product reads its operands, however they are stored. For each operand x
// the host names a reader as X_READER, which defines:
//
// - read_x(i, k), which loads X_WIDTH neighbours from row or column `i` and
//   depth `k` as an x_held. It does not touch them, since that would wait.
// - element(held, lane), one of them as a Sum, or 0 if it does not exist.
//
// A convolution is the same product, whose `b` does not exist in the padding.

#define CHECK_PADDING(x) \
  && column_##x(j) + depth_##x(k) - x##_padding < x##_size
bool a_exists(uint i, uint k) { return i < row_count && k < end_depth; }
bool b_exists(uint j, uint k) {
  return j < column_count && k < end_depth SPATIAL_AXES(CHECK_PADDING);
}
#define a_OFFSET(x, i, k) (batch_##x(batch) + row_##x(i) + depth_##x(k))
#define b_OFFSET(x, j, k) (batch_##x(batch) + column_##x(j) + depth_##x(k))
#define a_start 0
#define b_start padding_offset

#define READ_PLAIN(x, X)                                   \
  struct x##_held { X##_BITS bits; };                      \
  x##_held read_##x(uint i, uint k) {                      \
    uint offset = x##_OFFSET(x, i, k) - x##_start;         \
    x##_held held = x##_held(X##_BITS(0));                 \
    if (x##_exists(i, k)) held.bits = X##_LOAD(offset);    \
    return held;                                           \
  }                                                        \
  Sum element(x##_held held, uint lane) {                  \
    return X##_WIDEN(X##_LANE(held.bits, lane));           \
  }

// Bytes, less their zero points.
#define READ_CENTERED(x, X)                                               \
  struct x##_held { X##_BITS bits; ivec4 zeros; };                        \
  x##_held read_##x(uint i, uint k) {                                     \
    x##_held held = x##_held(X##_BITS(0), ivec4(0));                      \
    if (!x##_exists(i, k)) return held;                                   \
    held.bits = X##_LOAD(x##_OFFSET(x, i, k) - x##_start);                \
    [[unroll]] for (uint lane = 0; lane < X##_WIDTH; ++lane) {            \
      held.zeros[lane] =                                                  \
          X##_ALONG_DEPTH && lane > 0                                     \
              ? held.zeros[0]                                             \
              : int(load_##x##_zero(x##_OFFSET(x##_zero, i + lane, 0)));  \
    }                                                                     \
    return held;                                                          \
  }                                                                       \
  Sum element(x##_held held, uint lane) {                                 \
    return X##_WIDEN(X##_LANE(held.bits, lane)) - held.zeros[lane];       \
  }

#ifndef PER_WORD  // Else product_words.glsl has the readers.
A_READER(a, A)

#ifdef B_READER
B_READER(b, B)
#else
#include "quantized.glsl"

struct b_held {
  uint low, high, k;
  Block block;
};
b_held read_b(uint j, uint k) {
  if (!b_exists(j, k)) return b_held(0, 0, k, NO_BLOCK);
  uint unit = k / UNIT, quad = k % UNIT / 4;
  uint low = read_word(j, unit, low_word(quad)).x;
  uint high = HIGH_BITS == 0 ? 0 : read_word(j, unit, high_word(quad)).x;
  return b_held(low, high, k, read_block(j, k));
}
Sum element(b_held held, uint lane) {
  uint codes = codes_of(uvec4(held.low), uvec4(held.high), held.k % UNIT / 4).x;
  uint byte = B_WIDTH == 4 ? lane : held.k % 4;
  float value = scaled(held.block, 0, level_of(codes >> byte * 8 & 0xff), 1);
  return held.k + lane < end_depth ? value : 0;
}
#endif
#endif
