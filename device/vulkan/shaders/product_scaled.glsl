// The readers of product_words.glsl for a quantized `b`. A step is one unit of
// it. Its tile holds whole numbers, the levels less their zero point, and that
// of `a` what product_parts.comp wrote. Their scales are applied to the sums of
// each block:
//
//   sum += products * b's scale * a's scale + a's total * b's offset

#include "quantized.glsl"

const uint BLOCK_K = UNIT / BLOCKS_IN_UNIT;

// Where a block's scales start. Its totals, or offsets, follow them.
#define SCALES(stage, block, extent) (((stage) * BLOCKS_IN_UNIT + (block)) * 2 * extent)
shared float a_scales[SCALES(STAGES, 0, TILE_M)];
shared float b_scales[SCALES(STAGES, 0, TILE_N)];

struct a_held {
  uvec4 words, scales;
};
a_held read_a(uint i, uint depth, uint k) {
  a_held held = a_held(uvec4(0), uvec4(0));
  if (!a_exists(i, depth)) return held;
  uint line = (batch * unit_count + depth / UNIT) * row_count + i;
  held.words =
      load_quad32(parts_base, line * (A_DEPTH / PER_WORD) + k / PER_WORD);
  if (k == 0) held.scales = load_quad32(part_scales_base, line * 4);
  return held;
}
uint word_of(a_held held, uint n) { return held.words[n]; }

void stage_scales(a_held held, uint stage, uvec2 at) {
  if (at[1] != 0) return;
  [[unroll]] for (uint block = 0; block < BLOCKS_IN_UNIT; ++block) {
    uint place = SCALES(stage, block, TILE_M) + at[0];
    a_scales[place] = f32_from_bits(held.scales[0]);
#if HAS_OFFSETS
    a_scales[place + TILE_M] = f32_from_bits(held.scales[1 + block]);
#endif
  }
}

// Half a unit of one column.
struct b_held {
  uint low[LOW_BITS / 2], high, first_quad;
  Block block;
};
b_held read_b(uint j, uint depth, uint k) {
  b_held held;
  [[unroll]] for (uint n = 0; n < LOW_BITS / 2; ++n) held.low[n] = 0;
  held.high = 0;
  held.first_quad = k / 4;
  held.block = NO_BLOCK;
  if (!b_exists(j, depth)) return held;
  [[unroll]] for (uint n = 0; n < LOW_BITS / 2; ++n) {
    held.low[n] = read_word(j, depth / UNIT, low_word(k / 4) + n).x;
  }
  if (HIGH_BITS != 0) held.high = read_word(j, depth / UNIT, high_word(k / 4)).x;
  held.block = read_block(j, depth + k);
  return held;
}

uint word_of(b_held held, uint n) {
  uint quad = n * PER_WORD / 4;
  uint bytes = plane_of(uvec4(held.low[low_word(quad)]), LOW_BITS, quad).x |
               plane_of(uvec4(held.high), HIGH_BITS, held.first_quad + quad).x
                   << LOW_BITS;
  uint zero = ZERO_POINT + held.block.zero_point.x;
#ifdef LEVELS
  uint codes = bytes;
  [[unroll]] for (int bit = 0; bit < 32; bit += 8) {
    bytes = bitfieldInsert(bytes, uint(whole_level_of(codes >> bit & 15)), bit, 8);
  }
  bytes ^= 0x80808080;
  zero += 128;
#endif
#if PER_WORD == 4
  // The host has seen that no byte carries into the next.
  return (bytes + (128 - zero) * 0x01010101) ^ 0x80808080;
#else
  // From 1,024 an f16's last bit is worth 1. The pairs are the even bytes and
  // then the odd ones, and `a` lies likewise.
  const uint BIAS = 0x64006400;
  return packFloat2x16(
      unpackFloat2x16(bytes >> n % 2 * 8 & 0x00ff00ff | BIAS) -
      unpackFloat2x16(zero * 0x00010001 | BIAS));
#endif
}

void stage_scales(b_held held, uint stage, uvec2 at) {
  if (at[1] % BLOCK_K != 0) return;
  uint place = SCALES(stage, at[1] / BLOCK_K, TILE_N) + at[0];
  b_scales[place] = scale_of(held.block.scale.x, held.block.scale_factor.x);
#if HAS_OFFSETS
  b_scales[place + TILE_N] =
      scale_of(held.block.offset.x, held.block.offset_factor.x);
#endif
}
