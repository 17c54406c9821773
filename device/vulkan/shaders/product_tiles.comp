// A matrix product in which each thread keeps a block of the output in
// registers. Its rows and its columns come in runs of RUN, so that reads of
// shared memory are wide and neighbouring threads use different banks.

const uint THREADS_N = TILE_N / BLOCK_N, THREADS_M = TILE_M / BLOCK_M;

// A cell of a tile holds one element, or four bytes along the depth.
#ifdef PER_WORD
#define Cell uint
const uint CELL_DEPTH = PER_WORD;
int add_product(uint a, uint b, int sum) { return dot_bytes(a, b) + sum; }
#else
#define Cell Sum
const uint CELL_DEPTH = 1;
// Whether a float's product is rounded is not left to the compiler, which might
// choose differently for another tile.
Sum add_product(Sum a, Sum b, Sum sum) {
#if SUMS_FLOATS
  precise Sum fused = fma(a, b, sum);
  return fused;
#else
  return multiply_add(a, b, sum);
#endif
}
#endif

const uint CELLS = TILE_K / CELL_DEPTH;
shared Cell a_tile[STAGES * CELLS][TILE_M + PADDING];
shared Cell b_tile[STAGES * CELLS][TILE_N + PADDING];
void put_a(uint stage, uvec2 at, Cell cell) {
  a_tile[stage * CELLS + at[1] / CELL_DEPTH][at[0]] = cell;
}
void put_b(uint stage, uvec2 at, Cell cell) {
  b_tile[stage * CELLS + at[1] / CELL_DEPTH][at[0]] = cell;
}

#include "product_staging.glsl"

// Each 32 threads cover 4 by 8 blocks in Z order, where neighbours read the
// same rows or columns, which shared memory then broadcasts.
uint thread_row =
    thread / 32 / (THREADS_N / 8) * 4 + (thread >> 3 & 2 | thread >> 1 & 1);
uint thread_column =
    thread / 32 % (THREADS_N / 8) * 8 + (thread >> 1 & 6 | thread & 1);

uint tile_row(uint i) {
  return (i / RUN * THREADS_M + thread_row) * RUN + i % RUN;
}
uint tile_column(uint j) {
  return (j / RUN * THREADS_N + thread_column) * RUN + j % RUN;
}

#define FOR_ROWS [[unroll]] for (uint i = 0; i < BLOCK_M; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < BLOCK_N; ++j)

Sum sums[BLOCK_M][BLOCK_N];

#define ADD_PRODUCTS(to, first_cell, cells)                                  \
  [[UNROLL]] for (uint step = 0; step < cells; ++step) {                     \
    Cell left[BLOCK_M], right[BLOCK_N];                                      \
    FOR_ROWS left[i] = a_tile[first_cell + step][tile_row(i)];               \
    FOR_COLUMNS right[j] = b_tile[first_cell + step][tile_column(j)];        \
    FOR_ROWS FOR_COLUMNS to[i][j] = add_product(left[i], right[j], to[i][j]); \
  }

#ifndef PARTS
void multiply(uint stage) { ADD_PRODUCTS(sums, stage * CELLS, CELLS) }
#else
// See product_scaled.glsl.
void multiply(uint stage) {
  const uint BLOCK_CELLS = CELLS / BLOCKS_IN_UNIT;
  [[UNROLL]] for (uint block = 0; block < BLOCKS_IN_UNIT; ++block) {
    int products[BLOCK_M][BLOCK_N];
    FOR_ROWS FOR_COLUMNS products[i][j] = 0;
    ADD_PRODUCTS(products, stage * CELLS + block * BLOCK_CELLS, BLOCK_CELLS)
    FOR_ROWS FOR_COLUMNS {
      uint row = SCALES(stage, block, TILE_M) + tile_row(i);
      uint column = SCALES(stage, block, TILE_N) + tile_column(j);
      precise float sum = fma(float(products[i][j]) * b_scales[column],
                              a_scales[row], sums[i][j]);
#if HAS_OFFSETS
      sum = fma(a_scales[row + TILE_M], b_scales[column + TILE_N], sum);
#endif
      sums[i][j] = sum;
    }
  }
}
#endif

void main() {
  FOR_ROWS FOR_COLUMNS sums[i][j] = Sum(0);
  multiply_all();

  // The rows move up in turn, so that the epilogue is compiled for one only and
  // no register is picked by a variable.
  [[dont_unroll]] for (uint row = 0; row < BLOCK_M; ++row) {
    [[unroll]] for (uint j = 0; j < BLOCK_N; j += RUN) {
      Sum run[RUN];
      [[unroll]] for (uint n = 0; n < RUN; ++n) run[n] = sums[0][j + n];
      finish_in_tile(tile_row(row), tile_column(j), run);
    }
    [[unroll]] for (uint i = 1; i < BLOCK_M; ++i) sums[i - 1] = sums[i];
  }
}
