// What the tiled products share: which tile a group owns, and the passage of
// the operands through registers into shared memory.

#ifdef USES_COOPERATIVE_MATRIX
uint thread = gl_SubgroupID * SUBGROUP_SIZE + gl_SubgroupInvocationID;
#else
uint thread = gl_LocalInvocationID.x;
#endif
uint tiles_n = (column_count + TILE_N - 1) / TILE_N;
uint tiles_m = (row_count + TILE_M - 1) / TILE_M;
uint batch = group_number() / (tiles_n * tiles_m) % batch_count;
// The sum may be split along its depth among several groups.
uint split = group_number() / (tiles_n * tiles_m) / batch_count;
uint first_depth = split * split_depth;
uint end_depth = min(first_depth + split_depth, depth_count);

// Groups go down the columns of a band of tiles, so that those which run
// together share operands in the cache.
const uint BAND = 8;
uint band = group_number() % (tiles_n * tiles_m) / (BAND * tiles_n);
uint band_rows = min(tiles_m - band * BAND, BAND);
uint place_in_band = group_number() % (tiles_n * tiles_m) % (BAND * tiles_n);
uint first_row = (band * BAND + place_in_band % band_rows) * TILE_M;
uint first_column = place_in_band / band_rows * TILE_N;

#include "product.glsl"

// Either defines fetch_x(depth), which reads this thread's share of a tile of
// the operand into registers, and stage_x(stage), which has put_x store that.
#ifdef PER_WORD
#include "product_words.glsl"
#else
#include "product_elements.glsl"
#endif

// Adds the product of the tiles in one of shared memory's STAGES to the sums.
void multiply(uint stage);

// Reading the next tiles overlaps the work on these.
void multiply_all() {
  start_staging();
  fetch_a(first_depth);
  fetch_b(first_depth);
  uint stage = 0;
  [[dont_unroll]]
  for (uint depth = first_depth; depth < end_depth; depth += TILE_K) {
    stage_a(stage);
    stage_b(stage);
    barrier();
    fetch_a(depth + TILE_K);
    fetch_b(depth + TILE_K);
    multiply(stage);
#if STAGES == 1
    barrier();
#else
    stage ^= 1;
#endif
  }
  end_staging();
}

// Takes the sums for row `i` of the tile, and RUN columns from `j`.
void finish_in_tile(uint i, uint j, Sum run[RUN]) {
  [[unroll]] for (uint n = 0; n < RUN; ++n) run[n] = settled(i, j + n, run[n]);
  finish_run(first_row + i, first_column + j, run);
}
