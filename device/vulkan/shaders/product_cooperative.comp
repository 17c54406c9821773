// An f16 matrix product on a GPU's matrix units, summed in f32. The group's
// four subgroups each own a quarter of the tile, as square fragments.

#define Staged uint
#define STAGE(x) x

const uint SUBGROUP_SIZE = GROUP_SIZE / 4;
const uint FRAGMENTS_M = TILE_M / 2 / FRAGMENT;
const uint FRAGMENTS_N = TILE_N / 2 / FRAGMENT;
// Both tiles run fastest along the depth. The padding keeps rows 16-byte
// aligned and spreads them over the memory's banks.
const uint STRIDE = TILE_K + 8;

shared float16_t a_tile[TILE_M * STRIDE];
shared float16_t b_tile[TILE_N * STRIDE];
shared float results[4 * FRAGMENT * FRAGMENT];
void put_a(uvec2 at, uint bits) {
  a_tile[at.x * STRIDE + at.y] = unpackFloat2x16(bits).x;
}
void put_b(uvec2 at, uint bits) {
  b_tile[at.x * STRIDE + at.y] = unpackFloat2x16(bits).x;
}

#include "product_staging.glsl"

#define Fragment(T, use) coopmat<T, gl_ScopeSubgroup, FRAGMENT, FRAGMENT, use>
#define Sums Fragment(float, gl_MatrixUseAccumulator)
#define FOR_ROWS [[unroll]] for (uint i = 0; i < FRAGMENTS_M; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < FRAGMENTS_N; ++j)

uint tile_row(uint i) {
  return (gl_SubgroupID / 2 * FRAGMENTS_M + i) * FRAGMENT;
}
uint tile_column(uint j) {
  return (gl_SubgroupID % 2 * FRAGMENTS_N + j) * FRAGMENT;
}

void main() {
  Sums sums[FRAGMENTS_M][FRAGMENTS_N];
  FOR_ROWS FOR_COLUMNS sums[i][j] = Sums(0.0);

  // The first round only fetches.
  for (uint depth = first_depth; depth < end_depth + TILE_K; depth += TILE_K) {
    fetch_a(depth);
    fetch_b(depth);
    [[UNROLL]] for (uint k = 0; k < TILE_K; k += FRAGMENT) {
      if (depth == first_depth) break;
      Fragment(float16_t, gl_MatrixUseB) right[FRAGMENTS_N];
      FOR_COLUMNS {
        coopMatLoad(right[j], b_tile, tile_column(j) * STRIDE + k, STRIDE,
                    gl_CooperativeMatrixLayoutColumnMajor);
      }
      FOR_ROWS {
        Fragment(float16_t, gl_MatrixUseA) left;
        coopMatLoad(left, a_tile, tile_row(i) * STRIDE + k, STRIDE,
                    gl_CooperativeMatrixLayoutRowMajor);
        FOR_COLUMNS sums[i][j] = coopMatMulAdd(left, right[j], sums[i][j]);
      }
    }
    barrier();
    stage_a();
    stage_b();
    barrier();
  }

  // Which thread holds which element of a fragment is not specified, so the
  // epilogue reads each back from shared memory.
  const uint SIZE = FRAGMENT * FRAGMENT;
  uint base = gl_SubgroupID * SIZE;
  [[dont_unroll]] for (uint f = 0; f < FRAGMENTS_M * FRAGMENTS_N; ++f) {
    Sums fragment = sums[0][0];
    FOR_ROWS FOR_COLUMNS if (f == i * FRAGMENTS_N + j) fragment = sums[i][j];
    coopMatStore(fragment, results, base, FRAGMENT,
                 gl_CooperativeMatrixLayoutRowMajor);
    barrier();
    for (uint n = gl_SubgroupInvocationID; n < SIZE; n += SUBGROUP_SIZE) {
      finish(first_row + tile_row(f / FRAGMENTS_N) + n / FRAGMENT,
             first_column + tile_column(f % FRAGMENTS_N) + n % FRAGMENT,
             results[base + n]);
    }
    barrier();
  }
}
