// The lower Cholesky factor of a square panel. A pivot that is not positive
// leaves a 0 on the diagonal.

#include "panel.glsl"

shared Number top_row[GROUP_SIZE];

void main() {
  for (uint k = 0; k < columns; ++k) {
    if (owns(k)) {
      Real pivot = real_of(get_a(k, k));
      for (uint j = 0; j < k; ++j) {
        top_row[leader + j] = conjugate(get_a(k, j));
        pivot -= squared_magnitude(get_a(k, j));
      }
      top_row[leader + k] = number(pivot <= 0 ? 0 : op_sqrt(pivot));
      set_a(k, k, top_row[leader + k]);
    }
    barrier();
    FOR_OWN_ROWS(i, k + 1) {
      Number rest = get_a(i, k);
      for (uint j = 0; j < k; ++j) {
        rest -= times(get_a(i, j), top_row[leader + j]);
      }
      set_a(i, k, over(rest, real_of(top_row[leader + k])));
    }
    barrier();
  }
}
