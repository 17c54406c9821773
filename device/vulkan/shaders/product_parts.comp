// Prepares the `a` of a product by a quantized matrix. A thread takes one unit
// of a row, rounds it as RoundToInt8 does if ROUNDS, and writes it as:
//
// - f32 values, if PER_WORD is 1.
// - Bytes or f16 that are whole numbers, and their scale, if it rounds.
// - Else PARTS of f16, and a power of two that brings the largest near the top
//   of their range. The second part is what the first left, times 2^11.

#include "rounding.glsl"

const uint UNIT = ROUNDED_BLOCK, QUADS = UNIT / 4;

#define FOR_QUADS [[unroll]] for (uint quad = 0; quad < QUADS; ++quad)
#define FOR_FOUR [[unroll]] for (uint n = 0; n < 4; ++n)

uint i = thread_number() % row_count;
uint unit = thread_number() / row_count % unit_count;
uint batch = thread_number() / row_count / unit_count;

vec4 read_four(uint k) {
  uint row = batch_a(batch) + row_a(i);
  vec4 four = vec4(0);
#if A_WIDTH == 4
  if (k >= depth_count) return four;
  uvec4 bits = A_LOAD(row + depth_a(k));
  FOR_FOUR four[n] = A_WIDEN(A_LANE(bits, n));
#else
  FOR_FOUR {
    if (k + n < depth_count) four[n] = A_WIDEN(A_LOAD(row + depth_a(k + n)));
  }
#endif
  return four;
}

vec4 values[QUADS];

// Stores the values as f16, with the even ones of each four before the odd
// ones, and leaves what that rounded off.
void store_part(uint first_word) {
  uvec4 words;
  FOR_QUADS {
    uvec4 bits;
    FOR_FOUR {
      bits[n] = f32_to_f16(values[quad][n]);
      values[quad][n] = (values[quad][n] - f16_to_f32(bits[n])) * 2048;
    }
    words = uvec4(words.zw, bits.xy | bits.zw << 16);
    if (quad % 2 == 1) store_quad32(parts_base, first_word + quad / 2 * 4, words);
  }
}

void main() {
  if (batch >= batch_count) return;
  uint peak = 0;
  FOR_QUADS {
    values[quad] = read_four(unit * UNIT + quad * 4);
    FOR_FOUR peak = raised_peak(peak, values[quad][n]);
  }
#if ROUNDS
  Rounding rounding = rounding_for(peak);
  float scale = rounding.step;
  FOR_QUADS FOR_FOUR values[quad][n] = level_of(values[quad][n], rounding);
#else
  uint exponent = max(peak >> 23, 15) - 14;
  float scale = f32_from_bits(exponent << 23);
  FOR_QUADS values[quad] *= f32_from_bits(254 - exponent << 23);
#endif
  if (!is_finite(f32_from_bits(peak))) {
    scale = f32_from_bits(0x7fc00000);
    FOR_QUADS values[quad] = vec4(0);
  }

#if PER_WORD == 1
  uint line = (batch * row_count + i) * unit_count + unit;
  FOR_QUADS {
    store_quad32(parts_base, line * UNIT + quad * 4,
                 floatBitsToUint(values[quad] * scale));
  }
#else
  uint line = thread_number();
  vec2 totals = vec2(0);
  FOR_QUADS {
    vec2 pair = values[quad].xy + values[quad].zw;
    totals[quad * BLOCKS_IN_UNIT / QUADS] += pair.x + pair.y;
  }
  store_quad32(part_scales_base, line * 4,
               floatBitsToUint(vec4(1, totals, 0) * scale));
#if PER_WORD == 4
  uvec4 words;
  FOR_QUADS {
    uvec4 bytes = (uvec4(ivec4(values[quad])) & 0xff) << uvec4(0, 8, 16, 24);
    words[quad % 4] = bytes.x | bytes.y | bytes.z | bytes.w;
    if (quad % 4 == 3) store_quad32(parts_base, line * QUADS + quad - 3, words);
  }
#else
  [[unroll]] for (uint part = 0; part < PARTS; ++part) {
    store_part((line * PARTS + part) * (UNIT / 2));
  }
#endif
#endif
}
