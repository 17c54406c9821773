// Forward substitution with the lower triangle of `t`, by a thread for each of
// the `columns` of `x`. FINISH(sum, d) takes account of the `diagonal`.

uint matrix = thread_number();

#include "number.glsl"
DEFINE_GET(t)
DEFINE_GET(diagonal)
DEFINE_GET(x)
DEFINE_SET(x)

void main() {
  uint j = take(matrix, columns);
  if (matrix >= batch_count) return;
  for (uint i = 0; i < rows; ++i) {
    Number sum = get_x(i, j);
    for (uint k = 0; k < i; ++k) sum -= times(get_t(i, k), get_x(k, j));
    set_x(i, j, FINISH(sum, get_diagonal(i, 0)));
  }
}
