// A few rows times a quantized matrix, which is read where it lies. A step is a
// unit of four columns, and a scale is applied once, to its block's sums.
//
// If it ROUNDS, a group's threads round one unit of one row each into shared
// memory, a CHUNK of units at a time, while their first codes are on the way.

#include "few_rows.glsl"

#ifdef LEVELS
shared float levels[16];
#define LEVEL(code) levels[code]
#else
#define LEVEL(code) level_of(code)
#endif

#if ROUNDS
#include "rounding.glsl"

const uint CHUNK = GROUP_SIZE / (ROWS == 3 ? 4 : ROWS);
shared uvec4 staged_bytes[2][GROUP_SIZE];
// The sums of the levels in each half, the step, and the sum of squares.
shared vec4 staged_totals[GROUP_SIZE];

void stage(uint first_unit) {
  uint row = thread / CHUNK, unit = first_unit + thread % CHUNK;
  if (row >= ROWS || unit >= unit_count) return;
  vec4 values[UNIT / 4], totals = vec4(0);
  uint peak = 0;
  [[UNROLL]] for (uint quad = 0; quad < UNIT / 4; ++quad) {
    values[quad] = read_four(row, unit * UNIT + quad * 4, totals.w);
    FOR_FOUR(n) peak = raised_peak(peak, values[quad][n]);
  }
  Rounding rounding = rounding_for(peak);
  totals.z = rounding.step;
  [[UNROLL]] for (uint part = 0; part < 2; ++part) {
    uvec4 bytes = uvec4(0);
    FOR_FOUR(word) FOR_FOUR(n) {
      float level = level_of(values[part * 4 + word][n], rounding);
      totals[part] += level;
      bytes[word] |= (uint(int(level)) & 0xff) << n * 8;
    }
    staged_bytes[part][thread] = bytes;
  }
  staged_totals[thread] = totals;
}

#define STAGED(i, unit) ((i) * CHUNK + (unit) % CHUNK)
uint bytes_of(uint i, uint unit, uint quad) {
  return staged_bytes[quad / 4][STAGED(i, unit)][quad % 4];
}
#endif

#ifdef USES_INTEGER_DOTS
// Codes of 8 bits are made signed.
const uint BIAS = BITS == 8 ? 128 : 0;
#define Products ivec4
#else
const uint BIAS = 0;
#define Products vec4
#endif

// Adds row `i` times a quad of codes to `products`, and the row to `numbers`.
void add_quad(uint i, uint unit, uint quad, uvec4 codes,
              inout Products products, inout float numbers) {
#ifdef USES_INTEGER_DOTS
  uint bytes = bytes_of(i, unit, quad);
  FOR_COLUMNS products[j] += dot_bytes(bytes, codes[j] ^ BIAS * 0x01010101u);
#else
#if ROUNDS
  int bytes = int(bytes_of(i, unit, quad));
  vec4 left = vec4(ivec4(bytes) << ivec4(24, 16, 8, 0) >> 24);
#else
  vec4 left = read_four(i, unit * UNIT + quad * 4, squares[i]);
  FOR_FOUR(n) numbers += left[n];
#endif
  FOR_FOUR(n) FOR_COLUMNS {
    products[j] += left[n] * LEVEL(codes[j] >> n * 8 & 0xff);
  }
#endif
}

uvec4 words[BITS];

void load_unit(uint unit) {
  if (unit >= unit_count) return;
  [[unroll]] for (uint n = 0; n < BITS; ++n) {
    words[n] = read_word(read_column, unit, n);
  }
}

void add_unit(uint unit) {
  const uint QUADS = UNIT / 4 / BLOCKS_IN_UNIT;
  [[UNROLL]] for (uint part = 0; part < BLOCKS_IN_UNIT; ++part) {
    Block block = read_block(read_column, unit * UNIT + part * QUADS * 4);
    Products products[ROWS];
    float numbers[ROWS];
    FOR_ROWS products[i] = Products(numbers[i] = 0);
    [[UNROLL]] for (uint step = 0; step < QUADS; ++step) {
      uint quad = part * QUADS + step;
      uvec4 codes =
          codes_of(words[low_word(quad)], words[high_word(quad)], quad);
      FOR_ROWS add_quad(i, unit, quad, codes, products[i], numbers[i]);
    }
    FOR_ROWS {
      vec4 of_levels = vec4(products[i]);
      float step = 1;
#if ROUNDS
      vec4 totals = staged_totals[STAGED(i, unit)];
      numbers[i] = BLOCKS_IN_UNIT == 2 ? totals[part] : totals.x + totals.y;
      step = totals.z;
      if (part == 0) squares[i] += totals.w;
      if (BIAS != 0) of_levels += BIAS * numbers[i];
#endif
      FOR_COLUMNS SUM(i, j) += scaled(block, j, of_levels[j], numbers[i]) * step;
    }
  }
}

void main() {
  uint unit = team_member;
  load_unit(unit);
  clear_sums();
#ifdef LEVELS
  if (thread < 16) levels[thread] = level_of(thread);
  barrier();
#endif
#if ROUNDS
  [[dont_unroll]] for (uint first = 0; first < unit_count; first += CHUNK) {
    if (first > 0) barrier();
    stage(first);
    barrier();
    uint end = min(first + CHUNK, unit_count);
#else
  {
    uint end = unit_count;
#endif
    [[dont_unroll]] while (unit < end) {
      add_unit(unit);
      load_unit(unit += team_size);
    }
  }
  finish_sums();
}
