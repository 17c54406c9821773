// Swaps each of `count` rows from `first` on with its pivot, by a thread for
// each of `columns`. So many are `skipped` from column `first` on.

uint matrix = thread_number();

#include "number.glsl"
DEFINE_GET(a)
DEFINE_SET(a)

void main() {
  uint j = take(matrix, columns);
  if (matrix >= batch_count) return;
  if (j >= first) j += skipped;
  for (uint k = 0; k < count; ++k) {
    uint pivot = load_pivots(batch_pivots(matrix) + k * pivots_stride0);
    Number top = get_a(first + k, j);
    set_a(first + k, j, get_a(pivot, j));
    set_a(pivot, j, top);
  }
}
