// A matrix product on a GPU's matrix units, which multiply fragments of Element
// that are UNIT_M by UNIT_K and UNIT_K by UNIT_N, and give those of Product.
// Each subgroup owns a block of the tile.

const uint SUBGROUPS_N = TILE_N / BLOCK_N;
const uint SUBGROUPS = TILE_M / BLOCK_M * SUBGROUPS_N;
const uint SUBGROUP_SIZE = GROUP_SIZE / SUBGROUPS;
const uint FRAGMENTS_M = BLOCK_M / UNIT_M, FRAGMENTS_N = BLOCK_N / UNIT_N;

// A tile's lines run the way that its words do. The padding keeps them 16-byte
// aligned and spreads them over the banks.
#define DEFINE_LINES(x, X, extent, depth, first_word)                          \
  const bool x##_along_depth = X##_STEP[0] != PER_WORD;                        \
  const uint x##_stride =                                                      \
      (x##_along_depth ? depth : extent) / PER_WORD + PADDING;                 \
  const uint x##_words = (x##_along_depth ? extent : depth) * x##_stride;      \
  uint x##_word(uint stage, uvec2 at) {                                        \
    if (x##_along_depth) at = at.yx;                                           \
    return first_word + stage * x##_words + at[1] * x##_stride +               \
           at[0] / PER_WORD;                                                   \
  }
DEFINE_LINES(a, A, TILE_M, A_DEPTH, 0)
DEFINE_LINES(b, B, TILE_N, TILE_K, STAGES * a_words)

// The tiles, and in the end a fragment of sums for each subgroup.
const uint FRAGMENT_WORDS = UNIT_M * UNIT_N;
shared uint tiles[max(STAGES * (a_words + b_words), SUBGROUPS * FRAGMENT_WORDS)];

void put_a(uint stage, uvec2 at, uint word) { tiles[a_word(stage, at)] = word; }
void put_b(uint stage, uvec2 at, uint word) { tiles[b_word(stage, at)] = word; }

#include "product_staging.glsl"

#define Left coopmat<Element, gl_ScopeSubgroup, UNIT_M, UNIT_K, gl_MatrixUseA>
#define Right coopmat<Element, gl_ScopeSubgroup, UNIT_K, UNIT_N, gl_MatrixUseB>
#define Results(T) \
  coopmat<T, gl_ScopeSubgroup, UNIT_M, UNIT_N, gl_MatrixUseAccumulator>
#define Sums Results(Sum)
#define FOR_ROWS [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j)
#define LAYOUT(row_major)                           \
  ((row_major) ? gl_CooperativeMatrixLayoutRowMajor \
               : gl_CooperativeMatrixLayoutColumnMajor)

uint tile_row(uint i) {
  return gl_SubgroupID / SUBGROUPS_N * BLOCK_M + i * UNIT_M;
}
uint tile_column(uint j) {
  return gl_SubgroupID % SUBGROUPS_N * BLOCK_N + j * UNIT_N;
}

#define LOAD_LEFT(to, i, k)                                              \
  coopMatLoad(to, tiles, a_word(stage, uvec2(tile_row(i), k)), a_stride, \
              LAYOUT(a_along_depth))
#define LOAD_RIGHT(to, j, k)                                                \
  coopMatLoad(to, tiles, b_word(stage, uvec2(tile_column(j), k)), b_stride, \
              LAYOUT(!b_along_depth))

Sums sums[FRAGMENTS_M][FRAGMENTS_N];

#ifndef PARTS
void multiply(uint stage) {
  [[UNROLL]] for (uint k = 0; k < TILE_K; k += UNIT_K) {
    Right right[FRAGMENTS_N];
    FOR_COLUMNS LOAD_RIGHT(right[j], j, k);
    FOR_ROWS {
      Left left;
      LOAD_LEFT(left, i, k);
      FOR_COLUMNS sums[i][j] = coopMatMulAdd(left, right[j], sums[i][j]);
    }
  }
}
#else
// See product_scaled.glsl. A stride of 0 spreads the scales over a fragment.
void multiply(uint stage) {
  [[UNROLL]] for (uint block = 0; block < BLOCKS_IN_UNIT; ++block) {
    FOR_ROWS {
      Results(Product) products[FRAGMENTS_N];
      FOR_COLUMNS products[j] = Results(Product)(0);
      [[unroll]] for (int part = PARTS - 1; part >= 0; --part) {
        [[UNROLL]] for (uint step = 0; step < BLOCK_K; step += UNIT_K) {
          uint k = block * BLOCK_K + step;
          Left left;
          LOAD_LEFT(left, i, part * UNIT + k);
          FOR_COLUMNS {
            Right right;
            LOAD_RIGHT(right, j, k);
            products[j] = coopMatMulAdd(left, right, products[j]);
          }
        }
#if PARTS > 1
        if (part > 0) FOR_COLUMNS products[j] = products[j] * (1.0 / 2048);
#endif
      }
      uint row = SCALES(stage, block, TILE_M) + tile_row(i);
      Sums a_scale, a_total, b_scale, b_offset;
      coopMatLoad(a_scale, a_scales, row, 0, LAYOUT(false));
#if HAS_OFFSETS
      coopMatLoad(a_total, a_scales, row + TILE_M, 0, LAYOUT(false));
#endif
      FOR_COLUMNS {
        uint column = SCALES(stage, block, TILE_N) + tile_column(j);
        coopMatLoad(b_scale, b_scales, column, 0, LAYOUT(true));
        sums[i][j] = sums[i][j] + Sums(products[j]) * b_scale * a_scale;
#if HAS_OFFSETS
        coopMatLoad(b_offset, b_scales, column + TILE_N, 0, LAYOUT(true));
        sums[i][j] = sums[i][j] + a_total * b_offset;
#endif
      }
    }
  }
}
#endif

// Which thread holds which element of a fragment is not specified, so the
// epilogue reads each back from shared memory.
void finish_fragment(uint row, uint column, Sums fragment) {
  uint base = gl_SubgroupID * FRAGMENT_WORDS;
  coopMatStore(fragment, tiles, base, UNIT_N, LAYOUT(true));
  subgroupBarrier();
  [[dont_unroll]] for (uint at = gl_SubgroupInvocationID * RUN;
                       at < FRAGMENT_WORDS; at += SUBGROUP_SIZE * RUN) {
    Sum run[RUN];
    [[unroll]] for (uint n = 0; n < RUN; ++n) {
      run[n] = SUM_FROM_BITS(tiles[base + at + n]);
    }
    finish_in_tile(row + at / UNIT_N, column + at % UNIT_N, run);
  }
  subgroupBarrier();
}

void main() {
  FOR_ROWS FOR_COLUMNS sums[i][j] = Sums(0);
  multiply_all();

  // The rows move up in turn, so that the epilogue is compiled for one only.
  [[dont_unroll]] for (uint row = 0; row < FRAGMENTS_M; ++row) {
    FOR_COLUMNS finish_fragment(tile_row(row), tile_column(j), sums[0][j]);
    [[unroll]] for (uint i = 1; i < FRAGMENTS_M; ++i) {
      FOR_COLUMNS sums[i - 1][j] = sums[i][j];
    }
  }
}
