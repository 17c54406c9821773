// A few rows times a quantized matrix, which is read where it lies. A team owns
// ROWS rows of COLUMNS columns, and its threads take the units in turn. A scale
// is applied once, to its block's sums.

#include "team.glsl"

uint teams_n = (column_count + COLUMNS - 1) / COLUMNS;
uint teams_m = (row_count + ROWS - 1) / ROWS;
uint batch = team_number / teams_n / teams_m;
uint first_row = team_number / teams_n % teams_m * ROWS;
uint first_column = team_number % teams_n * COLUMNS;
uint end_depth = batch < batch_count ? depth_count : 0;

#include "product.glsl"

#define FOR_ROWS [[unroll]] for (uint i = 0; i < ROWS; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < COLUMNS; ++j)
#define FOR_FOUR(n) [[unroll]] for (uint n = 0; n < 4; ++n)

#ifdef LEVELS
shared float levels[16];
#define LEVEL(code) levels[code]
#else
#define LEVEL(code) level_of(code)
#endif

vec4 add(vec4 a, vec4 b) { return a + b; }
DEFINE_TEAM_FOLD(vec4, fold, add, subgroupShuffleXor)

vec4 read_four(uint i, uint k) {
  vec4 four;
#if A_WIDTH == 4
  a_held held = read_a(i, k);
  FOR_FOUR(n) four[n] = element(held, n);
#else
  FOR_FOUR(n) four[n] = element(read_a(i, k + n), 0);
#endif
  return four;
}

vec4 sums[ROWS];

void add_unit(uint unit) {
  const uint QUADS = UNIT / 4 / BLOCKS_IN_UNIT;
  uvec4 words[BITS];
  [[unroll]] for (uint n = 0; n < BITS; ++n) {
    words[n] = read_word(first_column, unit, n);
  }
  [[UNROLL]] for (uint part = 0; part < BLOCKS_IN_UNIT; ++part) {
    Block block = read_block(first_column, unit * UNIT + part * QUADS * 4);
    vec4 products[ROWS];
    float numbers[ROWS];
    FOR_ROWS products[i] = vec4(numbers[i] = 0);
    [[UNROLL]] for (uint step = 0; step < QUADS; ++step) {
      uint quad = part * QUADS + step;
      uvec4 codes =
          codes_of(words[low_word(quad)], words[high_word(quad)], quad);
      FOR_ROWS {
        vec4 left = read_four(first_row + i, unit * UNIT + quad * 4);
        FOR_FOUR(n) {
          numbers[i] += left[n];
          FOR_COLUMNS {
            products[i][j] += left[n] * LEVEL(codes[j] >> n * 8 & 0xff);
          }
        }
      }
    }
    FOR_ROWS FOR_COLUMNS {
      sums[i][j] += scaled(block, j, products[i][j], numbers[i]);
    }
  }
}

void main() {
#ifdef LEVELS
  if (thread < 16) levels[thread] = level_of(thread);
  barrier();
#endif
  FOR_ROWS sums[i] = vec4(0);
  [[dont_unroll]]
  for (uint unit = team_member; unit * UNIT < end_depth; unit += team_size) {
    add_unit(unit);
  }

  // The rows move up in turn, so that the epilogue is compiled once. Every
  // thread has its team's sums, so they share out the columns.
  [[dont_unroll]] for (uint row = 0; row < ROWS; ++row) {
    vec4 total = fold(sums[0]);
    [[dont_unroll]]
    for (uint j = team_member; j < COLUMNS && end_depth > 0; j += team_size) {
      finish(first_row + row, first_column + j, total[j]);
    }
    [[unroll]] for (uint i = 1; i < ROWS; ++i) sums[i - 1] = sums[i];
  }
}
