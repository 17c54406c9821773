// An f16 matrix product on a GPU's matrix units, summed in f32. Each subgroup
// owns a block of the tile, as square fragments.

const uint SUBGROUPS_N = TILE_N / BLOCK_N;
const uint SUBGROUPS = TILE_M / BLOCK_M * SUBGROUPS_N;
const uint SUBGROUP_SIZE = GROUP_SIZE / SUBGROUPS;
const uint FRAGMENTS_M = BLOCK_M / FRAGMENT, FRAGMENTS_N = BLOCK_N / FRAGMENT;

uvec4 staged(uvec4 octet) { return octet; }
float16_t staged(uint bits) { return unpackFloat2x16(bits).x; }

// A tile runs the way that its operand does, in units of `width` elements. The
// padding keeps its lines 16-byte aligned and spreads them over the banks.
#define DEFINE_TILE(x, extent, width, along_depth, Unit)                     \
  const uint x##_stride = ((along_depth ? TILE_K : extent) + PADDING) / width; \
  const uint x##_units = (along_depth ? extent : TILE_K) * x##_stride;       \
  shared Unit x##_tile[STAGES * x##_units];                                  \
  uint x##_unit(uint stage, uvec2 at) {                                      \
    if (along_depth) at = at.yx;                                             \
    return stage * x##_units + at[1] * x##_stride + at[0] / width;             \
  }
#if A_WIDTH == 1
DEFINE_TILE(a, TILE_M, 1, A_ALONG_DEPTH, float16_t)
#else
DEFINE_TILE(a, TILE_M, 8, A_ALONG_DEPTH, uvec4)
#endif
#if B_WIDTH == 1
DEFINE_TILE(b, TILE_N, 1, B_ALONG_DEPTH, float16_t)
#else
DEFINE_TILE(b, TILE_N, 8, B_ALONG_DEPTH, uvec4)
#endif
#define PUT(x, X, stage, at, held) \
  x##_tile[x##_unit(stage, at)] = staged(held.bits);

#include "product_staging.glsl"

#define Fragment(T, use) coopmat<T, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, use>
#define Sums Fragment(float, gl_MatrixUseAccumulator)
#define FOR_ROWS [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j)
#define LAYOUT(row_major)                       \
  ((row_major) ? gl_CooperativeMatrixLayoutRowMajor \
               : gl_CooperativeMatrixLayoutColumnMajor)

uint tile_row(uint i) {
  return gl_SubgroupID / SUBGROUPS_N * BLOCK_M + i * FRAGMENT;
}
uint tile_column(uint j) {
  return gl_SubgroupID % SUBGROUPS_N * BLOCK_N + j * FRAGMENT;
}

Sums sums[FRAGMENTS_M][FRAGMENTS_N];

void multiply(uint stage) {
  [[UNROLL]] for (uint k = 0; k < TILE_K; k += FRAGMENT) {
    Fragment(float16_t, gl_MatrixUseB) right[FRAGMENTS_N];
    FOR_COLUMNS {
      coopMatLoad(right[j], b_tile, b_unit(stage, uvec2(tile_column(j), k)),
                  b_stride, LAYOUT(!B_ALONG_DEPTH));
    }
    FOR_ROWS {
      Fragment(float16_t, gl_MatrixUseA) left;
      coopMatLoad(left, a_tile, a_unit(stage, uvec2(tile_row(i), k)), a_stride,
                  LAYOUT(A_ALONG_DEPTH));
      FOR_COLUMNS sums[i][j] = coopMatMulAdd(left, right[j], sums[i][j]);
    }
  }
}

// Which thread holds which element of a fragment is not specified, so the
// epilogue reads each back from shared memory.
const uint QUADS = FRAGMENT * FRAGMENT / 4;
shared vec4 results[SUBGROUPS * QUADS];

void finish_fragment(uint row, uint column, Sums fragment) {
  uint base = gl_SubgroupID * QUADS;
  coopMatStore(fragment, results, base, FRAGMENT / 4, LAYOUT(true));
  subgroupBarrier();
  [[dont_unroll]]
  for (uint n = gl_SubgroupInvocationID; n < QUADS; n += SUBGROUP_SIZE) {
    vec4 quad = results[base + n];
    finish_run(row + n * 4 / FRAGMENT, column + n * 4 % FRAGMENT,
               float[](quad.x, quad.y, quad.z, quad.w));
  }
  subgroupBarrier();
}

void main() {
  FOR_ROWS FOR_COLUMNS sums[i][j] = Sums(0.0);
  multiply_all();

  // The rows move up in turn, so that the epilogue is compiled for one only.
  [[dont_unroll]] for (uint row = 0; row < FRAGMENTS_M; ++row) {
    FOR_COLUMNS {
      finish_fragment(first_row + tile_row(row), first_column + tile_column(j),
                      sums[0][j]);
    }
    [[unroll]] for (uint i = 1; i < FRAGMENTS_M; ++i) {
      FOR_COLUMNS sums[i - 1][j] = sums[i][j];
    }
  }
}
