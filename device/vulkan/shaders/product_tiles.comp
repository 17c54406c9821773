// A matrix product in which each thread keeps a block of the output in
// registers. Its rows and its columns come in runs of RUN, so that reads of
// shared memory are wide and neighbouring threads use different banks.

const uint THREADS_N = TILE_N / BLOCK_N, THREADS_M = TILE_M / BLOCK_M;

shared Sum a_tile[STAGES * TILE_K][TILE_M + PADDING];
shared Sum b_tile[STAGES * TILE_K][TILE_N + PADDING];
#define PUT(x, X, stage, at, held)                                        \
  [[unroll]] for (uint lane = 0; lane < X##_WIDTH; ++lane) {              \
    uvec2 to = at + (X##_ALONG_DEPTH ? uvec2(0, lane) : uvec2(lane, 0));  \
    x##_tile[stage * TILE_K + to[1]][to[0]] = element(held, lane);        \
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

void multiply(uint stage) {
  [[UNROLL]] for (uint step = 0; step < TILE_K; ++step) {
    uint k = stage * TILE_K + step;
    Sum left[BLOCK_M], right[BLOCK_N];
    FOR_ROWS left[i] = a_tile[k][tile_row(i)];
    FOR_COLUMNS right[j] = b_tile[k][tile_column(j)];
    FOR_ROWS FOR_COLUMNS {
      sums[i][j] = multiply_add(left[i], right[j], sums[i][j]);
    }
  }
}

void main() {
  FOR_ROWS FOR_COLUMNS sums[i][j] = Sum(0);
  multiply_all();

  // The rows move up in turn, so that the epilogue is compiled for one only and
  // no register is picked by a variable.
  [[dont_unroll]] for (uint row = 0; row < BLOCK_M; ++row) {
    [[unroll]] for (uint j = 0; j < BLOCK_N; j += RUN) {
      Sum run[RUN];
      [[unroll]] for (uint n = 0; n < RUN; ++n) run[n] = sums[0][j + n];
      finish_run(first_row + tile_row(row), first_column + tile_column(j), run);
    }
    [[unroll]] for (uint i = 1; i < BLOCK_M; ++i) sums[i - 1] = sums[i];
  }
}
