// Reports the first matrix whose `diagonal` holds a 0, in three steps.

uint matrix = thread_number();

#include "number.glsl"
DEFINE_GET(diagonal)

const uint kNone = ~0u;

void main() {
  uint i = take(matrix, rows);
  if (stage == 1) {
    if (matrix < batch_count && is_zero(get_diagonal(i, 0))) {
      atomicMin(Words(first_base).at[0], matrix);
    }
  } else if (thread_number() == 0) {
    if (stage == 0) {
      store_first(0, kNone);
    } else if (load_first(0) != kNone) {
      report(ivec2(load_first(0), 0), 0);
    }
  }
}
