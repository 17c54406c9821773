// A few rows times a matrix of floats. A step is STEP depths of the team's
// columns, in loads of 16 bytes that are all issued before any is used. A load
// has B_WIDTH neighbours: of one column if B_ALONG_DEPTH, and else of one depth.

#include "few_rows.glsl"

const uint LOADS = STEP * COLUMNS / B_WIDTH;
uvec4 loaded[LOADS];

void load_step(uint k) {
  [[unroll]] for (uint n = 0; n < LOADS; ++n) {
    uint column = read_column, depth = k;
    if (B_ALONG_DEPTH) {
      column = min(column + n, column_count - 1);
    } else {
      depth += n;
    }
    loaded[n] = uvec4(0);
    if (has_depth(depth)) loaded[n] = load_quad_b(b_OFFSET(b, column, depth));
  }
}

float weight(uint depth, uint j) {
  uint bit = (B_ALONG_DEPTH ? depth : j) * (128 / B_WIDTH);
  uint word = loaded[B_ALONG_DEPTH ? j : depth][bit / 32];
  return B_WIDEN(b_from_bits(word >> bit % 32));
}

void main() {
  clear_sums();
  [[dont_unroll]]
  for (uint k = team_member * STEP; k < depth_count; k += team_size * STEP) {
    load_step(k);
    [[unroll]] for (uint depth = 0; depth < STEP; depth += 4) {
      FOR_ROWS {
        vec4 left = read_four(i, k + depth, squares[i]);
        FOR_FOUR(n) FOR_COLUMNS SUM(i, j) += left[n] * weight(depth + n, j);
      }
    }
  }
  finish_sums();
}
