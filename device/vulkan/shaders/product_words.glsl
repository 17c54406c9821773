// Staging for tiles that hold narrow elements, PER_WORD to a word. A thread
// moves pieces that span X_SPAN of (row or column, depth). A piece is X_WORDS
// words, each X_STEP from the last, and X_READER defines:
//
// - read_x(i, depth, k), which loads the piece at `k` in the step that starts
//   at `depth`, as an x_held. It does not touch it, since that would wait.
// - word_of(held, n).
//
// Tiles hold bytes as signed ones: X_FLIP is the top bits of unsigned ones.

// One load for each element. In a convolution's padding lies x_filler.
#define READ_ELEMENTS(x, X)                                                \
  struct x##_held { uint at[X##_SPAN[1]]; };                               \
  uint x##_filler = X##_FILLER;                                            \
  x##_held read_##x(uint i, uint depth, uint first) {                      \
    x##_held held;                                                         \
    [[unroll]] for (uint n = 0; n < X##_SPAN[1]; ++n) {                    \
      uint k = depth + first + n;                                          \
      uint offset = x##_OFFSET(x, i, k) - x##_start;                       \
      held.at[n] = k < end_depth ? x##_filler : X##_FLIP & 0xff;           \
      if (x##_exists(i, k)) held.at[n] = load_##x(offset);                 \
    }                                                                      \
    return held;                                                           \
  }                                                                        \
  uint word_of(x##_held held, uint n) {                                    \
    uint word = 0;                                                         \
    [[unroll]] for (uint lane = 0; lane < PER_WORD; ++lane) {              \
      word |= held.at[n * PER_WORD + lane] << lane * (32 / PER_WORD);      \
    }                                                                      \
    return word;                                                           \
  }

// One load for all.
#define READ_WORDS(x, X)                                                   \
  struct x##_held { uvec4 words; };                                        \
  x##_held read_##x(uint i, uint depth, uint k) {                          \
    uint word = x##_OFFSET(x, i, depth + k) / PER_WORD;                    \
    x##_held held = x##_held(uvec4(X##_FLIP));                             \
    if (x##_exists(i, depth + k)) {                                        \
      held.words = X##_WORDS == 4 ? load_quad32(x##_base, word)            \
                                  : uvec4(load32(x##_base, word));         \
    }                                                                      \
    return held;                                                           \
  }                                                                        \
  uint word_of(x##_held held, uint n) { return held.words[n]; }

// Four by four bytes, which lie across the depth and are turned to lie along it.
#define READ_TURNED(x, X)                                                  \
  struct x##_held { uvec4 words; };                                        \
  x##_held read_##x(uint i, uint depth, uint k) {                          \
    x##_held held = x##_held(uvec4(X##_FLIP));                             \
    [[unroll]] for (uint n = 0; n < 4; ++n) {                              \
      uint word = x##_OFFSET(x, i, depth + k + n) / 4;                     \
      if (x##_exists(i, depth + k + n)) {                                  \
        held.words[n] = load32(x##_base, word);                            \
      }                                                                    \
    }                                                                      \
    return held;                                                           \
  }                                                                        \
  uint word_of(x##_held held, uint n) {                                    \
    uvec4 bytes = (held.words >> n * 8 & 0xff) << uvec4(0, 8, 16, 24);     \
    return bytes[0] | bytes[1] | bytes[2] | bytes[3];                      \
  }

#ifdef PARTS
#include "product_scaled.glsl"
#else
A_READER(a, A)
B_READER(b, B)
#define stage_scales(held, stage, at)
#endif

int sum_of_bytes(uint word) {
#ifdef USES_INTEGER_DOTS
  return dot_bytes(word, 0x01010101);
#else
  word ^= 0x80808080;
  word = (word & 0x00ff00ff) + (word >> 8 & 0x00ff00ff);
  return int((word & 0xffff) + (word >> 16)) - 4 * 128;
#endif
}

// A compiler knows that a subgroup's number is the same in all its threads, and
// then works out a convolution's places once for them all.
#ifdef USES_COOPERATIVE_MATRIX
#define TEAM(size) (size == SUBGROUP_SIZE ? gl_SubgroupID : thread / size)
#else
#define TEAM(size) (thread / size)
#endif

// Defines fetch_x and stage_x as product_staging.glsl describes them. Teams of
// X_TEAM threads take neighbouring rows or columns, and neighbouring teams go
// along the depth. If `totals`, each row or column is added up on its way.
#define DEFINE_STAGING(x, X, extent, line, first, totals)                     \
  const uint x##_in_line = line / X##_SPAN[1];                                \
  const uint x##_pieces = extent / X##_SPAN[0] * x##_in_line;                 \
  const uint x##_loads = (x##_pieces + GROUP_SIZE - 1) / GROUP_SIZE;          \
  bool x##_is_idle = x##_pieces < GROUP_SIZE && thread >= x##_pieces;         \
  x##_held x##_fetched[x##_loads];                                            \
  int x##_shares[x##_loads][X##_SPAN[0]];                                     \
  uvec2 x##_place(uint part) {                                                \
    uvec2 teams = uvec2(TEAM(X##_TEAM), part * (GROUP_SIZE / X##_TEAM));      \
    uvec2 across = teams / x##_in_line, along = teams % x##_in_line;          \
    return X##_SPAN * uvec2((across[0] + across[1]) * X##_TEAM +              \
                                thread % X##_TEAM,                            \
                            along[0] + along[1]);                             \
  }                                                                           \
  void fetch_##x(uint depth) {                                                \
    if (x##_is_idle) return;                                                  \
    [[UNROLL]] for (uint part = 0; part < x##_loads; ++part) {                \
      uvec2 at = x##_place(part);                                             \
      x##_fetched[part] = read_##x(first + at[0], depth, at[1]);              \
    }                                                                         \
  }                                                                           \
  void stage_##x(uint stage) {                                                \
    if (x##_is_idle) return;                                                  \
    [[UNROLL]] for (uint part = 0; part < x##_loads; ++part) {                \
      uvec2 at = x##_place(part);                                             \
      [[unroll]] for (uint n = 0; n < X##_WORDS; ++n) {                       \
        uint word = word_of(x##_fetched[part], n) ^ X##_FLIP;                 \
        put_##x(stage, at + X##_STEP * n, word);                              \
        if (totals) x##_shares[part][X##_STEP[0] * n] += sum_of_bytes(word);  \
      }                                                                       \
      stage_scales(x##_fetched[part], stage, at);                             \
    }                                                                         \
  }

// Bytes are multiplied as they are, and their zero points allowed for at the
// end: the sum of (a - p)(b - q) is that of ab, less q times that of a, less p
// times that of b - q. All of it wraps alike.
#define DEFINE_TOTALS(x, X, extent)                                           \
  shared int x##_totals[extent];                                              \
  void clear_##x##_totals() {                                                 \
    for (uint i = thread; i < extent; i += GROUP_SIZE) x##_totals[i] = 0;     \
    [[unroll]] for (uint part = 0; part < x##_loads; ++part) {                \
      [[unroll]] for (uint i = 0; i < X##_SPAN[0]; ++i) {                     \
        x##_shares[part][i] = 0;                                              \
      }                                                                       \
    }                                                                         \
  }                                                                           \
  void gather_##x##_totals() {                                                \
    if (x##_is_idle) return;                                                  \
    [[unroll]] for (uint part = 0; part < x##_loads; ++part) {                \
      [[unroll]] for (uint i = 0; i < X##_SPAN[0]; ++i) {                     \
        atomicAdd(x##_totals[x##_place(part)[0] + i], x##_shares[part][i]);   \
      }                                                                       \
    }                                                                         \
  }

#ifdef B_ZERO
DEFINE_STAGING(a, A, TILE_M, A_DEPTH, first_row, true)
DEFINE_TOTALS(a, A, TILE_M)
#else
DEFINE_STAGING(a, A, TILE_M, A_DEPTH, first_row, false)
#endif
#ifdef A_ZERO
DEFINE_STAGING(b, B, TILE_N, TILE_K, first_column, true)
DEFINE_TOTALS(b, B, TILE_N)
#else
DEFINE_STAGING(b, B, TILE_N, TILE_K, first_column, false)
#endif

void start_staging() {
#ifdef B_ZERO
  clear_a_totals();
#endif
#ifdef A_ZERO
  clear_b_totals();
#endif
}

void end_staging() {
#ifdef B_ZERO
  gather_a_totals();
#endif
#ifdef A_ZERO
  gather_b_totals();
#endif
  barrier();
}

// The sum for row `i` and column `j` of the tile, from that of its words.
Sum settled(uint i, uint j, Sum sum) {
#ifdef B_ZERO
  int b_zero = B_ZERO(min(first_column + j, column_count - 1));
  sum -= b_zero * a_totals[i];
#else
  const int b_zero = 0;
#endif
#ifdef A_ZERO
  sum -= A_ZERO(min(first_row + i, row_count - 1)) *
         (b_totals[j] - b_zero * int(end_depth - first_depth));
#endif
  return sum;
}
