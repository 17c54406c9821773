// What the tiled products share: which tile a group owns, and the passage of
// the operands through registers into shared memory.

uint thread = gl_LocalInvocationID.x;
uint tiles_n = (column_count + TILE_N - 1) / TILE_N;
uint tiles_m = (row_count + TILE_M - 1) / TILE_M;
uint first_column = group_number() % tiles_n * TILE_N;
uint first_row = group_number() / tiles_n % tiles_m * TILE_M;
uint batch = group_number() / (tiles_n * tiles_m) % batch_count;
// The sum may be split along its depth among several groups.
uint split = group_number() / (tiles_n * tiles_m) / batch_count;
uint first_depth = split * split_depth;
uint end_depth = min(first_depth + split_depth, depth_count);

#include "product.glsl"

// Defines fetch_x(depth), which reads this thread's share of a tile of the
// operand into registers, and stage_x(), which hands that to put_x(). Reading
// the next tile thus overlaps the work on this one. Neighbouring threads follow
// the operand's fastest axis, with `width` elements each.
#define DEFINE_STAGING(x, extent, first, width, along_depth, READ)           \
  const uint x##_loads = extent * TILE_K / (GROUP_SIZE * width);             \
  Staged x##_held[x##_loads][width];                                         \
  uvec2 x##_place(uint load, uint lane) {                                    \
    uint n = (load * GROUP_SIZE + thread) * width + lane;                    \
    return along_depth ? uvec2(n / TILE_K, n % TILE_K)                       \
                       : uvec2(n % extent, n / extent);                      \
  }                                                                          \
  void fetch_##x(uint depth) {                                               \
    [[UNROLL]] for (uint load = 0; load < x##_loads; ++load) {               \
      uvec2 at = x##_place(load, 0) + uvec2(first, depth);                   \
      bool exists = x##_exists(at[0], at[1]);                                \
      uint offset = exists ? x##_offset(at[0], at[1]) : 0;                   \
      READ(x)                                                                \
    }                                                                        \
  }                                                                          \
  void stage_##x() {                                                         \
    [[UNROLL]] for (uint load = 0; load < x##_loads; ++load) {               \
      [[unroll]] for (uint lane = 0; lane < width; ++lane) {                 \
        put_##x(x##_place(load, lane), x##_held[load][lane]);                \
      }                                                                      \
    }                                                                        \
  }

#define READ_ONE(x)                                           \
  x##_type element = load_##x(offset);                        \
  x##_held[load][0] = exists ? STAGE(element) : Staged(0);
#define READ_QUAD(x)                                          \
  uvec4 quad = load_quad_##x(offset) & uvec4(-int(exists));   \
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {          \
    x##_held[load][lane] = STAGE(x##_from_bits(quad[lane]));  \
  }

DEFINE_STAGING(a, TILE_M, first_row, A_WIDTH, A_ALONG_DEPTH, A_READ)
DEFINE_STAGING(b, TILE_N, first_column, B_WIDTH, B_ALONG_DEPTH, B_READ)
