// Staging for tiles that hold each element as a Sum.

// Defines fetch_x and stage_x as product_staging.glsl describes them.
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
      [[unroll]] for (uint lane = 0; lane < X##_WIDTH; ++lane) {              \
        put_##x(stage, at + (X##_ALONG_DEPTH ? uvec2(0, lane) : uvec2(lane, 0)), \
                element(x##_fetched[part], lane));                            \
      }                                                                       \
    }                                                                         \
  }

DEFINE_STAGING(a, A, TILE_M, first_row)
DEFINE_STAGING(b, B, TILE_N, first_column)

void start_staging() {}
void end_staging() {}

// Tiles differ in how many zeros they add past the end, and adding one turns a
// sum of -0 into 0.
Sum settled(uint i, uint j, Sum sum) { return sum == Sum(0) ? Sum(0) : sum; }
