// A matrix product in which each thread keeps a block of the output in
// registers. Its rows and its columns come in runs of RUN, so that reads of
// shared memory are wide and neighbouring threads use different banks.

#define Staged Sum
#define STAGE(x) WIDEN(x)

const uint THREADS_N = TILE_N / BLOCK_N, THREADS_M = TILE_M / BLOCK_M;

shared Sum a_tile[TILE_K][TILE_M + PADDING];
shared Sum b_tile[TILE_K][TILE_N + PADDING];
void put_a(uvec2 at, Sum value) { a_tile[at.y][at.x] = value; }
void put_b(uvec2 at, Sum value) { b_tile[at.y][at.x] = value; }

#include "product_staging.glsl"

uint tile_row(uint i) {
  return (i / RUN * THREADS_M + thread / THREADS_N) * RUN + i % RUN;
}
uint tile_column(uint j) {
  return (j / RUN * THREADS_N + thread % THREADS_N) * RUN + j % RUN;
}

#define FOR_ROWS [[unroll]] for (uint i = 0; i < BLOCK_M; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < BLOCK_N; ++j)

void main() {
  Sum sums[BLOCK_M][BLOCK_N];
  FOR_ROWS FOR_COLUMNS sums[i][j] = Sum(0);

  // The first round only fetches.
  for (uint depth = first_depth; depth < end_depth + TILE_K; depth += TILE_K) {
    fetch_a(depth);
    fetch_b(depth);
    if (depth > first_depth) {
      [[UNROLL]] for (uint k = 0; k < TILE_K; ++k) {
        Sum left[BLOCK_M], right[BLOCK_N];
        FOR_ROWS left[i] = a_tile[k][tile_row(i)];
        FOR_COLUMNS right[j] = b_tile[k][tile_column(j)];
        FOR_ROWS FOR_COLUMNS {
          sums[i][j] = multiply_add(left[i], right[j], sums[i][j]);
        }
      }
    }
    barrier();
    stage_a();
    stage_b();
    barrier();
  }

  // The rows move up in turn, so that the epilogue is compiled for one only and
  // no register is picked by a variable.
  [[dont_unroll]] for (uint row = 0; row < BLOCK_M; ++row) {
    uint i = first_row + tile_row(row);
    FOR_COLUMNS finish(i, first_column + tile_column(j), sums[0][j]);
    [[unroll]] for (uint i = 1; i < BLOCK_M; ++i) sums[i - 1] = sums[i];
  }
}
