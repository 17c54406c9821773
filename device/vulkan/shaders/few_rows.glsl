// What the products of a few rows by a matrix share. A team owns ROWS rows of
// COLUMNS columns, and its threads take steps along the depth in turn. The teams
// of a group have the same rows.
//
// If it NORMALIZES, a row is multiplied by its gains as it is read, and its
// other factor is applied to the sums, so that nothing waits for that.

#include "team.glsl"

// Groups that read the same columns are neighbours, and share a cache.
uint batch = group_number();
uint first_row = take(batch, row_blocks) * ROWS;
uint teams_in_group = GROUP_SIZE >> findLSB(team_size);
uint first_column = (take(batch, column_blocks) * teams_in_group +
                     (team_number & teams_in_group - 1)) * COLUMNS;
uint end_depth = depth_count;
// A team past the last column reads the first, and writes nothing.
uint read_column = first_column < column_count ? first_column : 0;

#include "product.glsl"

#define FOR_ROWS [[unroll]] for (uint i = 0; i < ROWS; ++i)
#define FOR_COLUMNS [[unroll]] for (uint j = 0; j < COLUMNS; ++j)
#define FOR_FOUR(n) [[unroll]] for (uint n = 0; n < 4; ++n)

const uint COLUMN_QUADS = COLUMNS / 4;
vec4 sums[ROWS * COLUMN_QUADS];
float squares[ROWS];
#define SUM(i, j) sums[(i) * COLUMN_QUADS + (j) / 4][(j) % 4]

void clear_sums() {
  FOR_ROWS FOR_COLUMNS SUM(i, j) = 0;
  FOR_ROWS squares[i] = 0;
}

// Only the last step of a depth that IS_RAGGED can reach past it.
bool has_depth(uint k) { return IS_RAGGED == 0 || k < depth_count; }

// Four values of the team's row `i`, from depth `k`.
vec4 read_four(uint i, uint k, inout float sum_of_squares) {
  uint start = batch_a(batch) + row_a(min(first_row + i, row_count - 1));
  vec4 four = vec4(0), gains = vec4(1);
  [[unroll]] for (uint n = 0; n < 4; n += A_WIDTH) {
    if (!has_depth(k + n)) continue;
    A_BITS bits = A_LOAD(start + depth_a(k + n));
    [[unroll]] for (uint lane = 0; lane < A_WIDTH; ++lane) {
      four[n + lane] = A_WIDEN(A_LANE(bits, lane));
    }
#if NORMALIZES && A_WIDTH == 4
    gains = uintBitsToFloat(load_quad_gain(k));
#elif NORMALIZES
    gains[n] = load_gain(k + n);
#endif
  }
#if NORMALIZES
  FOR_FOUR(n) sum_of_squares += four[n] * four[n];
  four *= gains;
#endif
  return four;
}

vec4 add(vec4 a, vec4 b) { return a + b; }
DEFINE_TEAM_FOLD(vec4, fold, add, subgroupShuffleXor)
#if NORMALIZES
DEFINE_TEAM_FOLD(float, fold_squares, op_add, subgroupShuffleXor)
#endif

// The sums move up in turn, so that the epilogue is compiled once. Every thread
// has its team's totals, so they share out the columns.
void finish_sums() {
  [[dont_unroll]] for (uint row = 0; row < ROWS; ++row) {
    float factor = 1;
#if NORMALIZES
    factor /= sqrt(fold_squares(squares[0]) / float(depth_count) + epsilon);
    [[unroll]] for (uint i = 1; i < ROWS; ++i) squares[i - 1] = squares[i];
#endif
    [[dont_unroll]] for (uint quad = 0; quad < COLUMN_QUADS; ++quad) {
      vec4 total = fold(sums[0]);
      [[dont_unroll]] for (uint j = team_member; j < 4; j += team_size) {
        finish(first_row + row, first_column + quad * 4 + j, total[j] * factor);
      }
      [[unroll]] for (uint n = 1; n < sums.length(); ++n) sums[n - 1] = sums[n];
    }
  }
}
