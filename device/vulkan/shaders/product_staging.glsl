// What the tiled products share: which tile a group owns, and the passage of
// the operands through registers into shared memory.

uint thread = gl_LocalInvocationID.x;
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

// Defines fetch_x(depth), which reads this thread's share of a tile of the
// operand into registers, and stage_x(stage), which has PUT store that.
// Neighbouring threads follow the operand's fastest axis.
#define DEFINE_STAGING(x, X, extent, first)                                   \
  const uint x##_loads = extent * TILE_K / (GROUP_SIZE * X##_WIDTH);          \
  x##_held x##_fetched[x##_loads];                                            \
  uvec2 x##_place(uint part) {                                                \
    const uvec2 span =                                                        \
        X##_ALONG_DEPTH ? uvec2(1, X##_WIDTH) : uvec2(X##_WIDTH, 1);          \
    const uint length =                                                       \
        X##_DEPTH_IS_FAST ? TILE_K / span[1] : extent / span[0];              \
    uint fast = thread % length + part * GROUP_SIZE % length;                 \
    uint slow = thread / length + part * GROUP_SIZE / length;                 \
    return span * (X##_DEPTH_IS_FAST ? uvec2(slow, fast) : uvec2(fast, slow)); \
  }                                                                           \
  void fetch_##x(uint depth) {                                                \
    [[UNROLL]] for (uint part = 0; part < x##_loads; ++part) {                \
      uvec2 at = x##_place(part) + uvec2(first, depth);                       \
      x##_fetched[part] = read_##x(at[0], at[1]);                             \
    }                                                                         \
  }                                                                           \
  void stage_##x(uint stage) {                                                \
    [[UNROLL]] for (uint part = 0; part < x##_loads; ++part) {                \
      uvec2 at = x##_place(part);                                             \
      PUT(x, X, stage, at, x##_fetched[part])                                 \
    }                                                                         \
  }

DEFINE_STAGING(a, A, TILE_M, first_row)
DEFINE_STAGING(b, B, TILE_N, first_column)

// Adds the product of the tiles in one of shared memory's STAGES to the sums.
void multiply(uint stage);

// Reading the next tiles overlaps the work on these.
void multiply_all() {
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
}
