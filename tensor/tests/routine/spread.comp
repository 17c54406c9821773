// A thread for each row: see routine_test.cc.

#include "spread.glsl"

void main() {
  uint row = thread_number();
  if (row >= batch_count) return;
  x_type sum = 0;
  for (uint i = 0; i < columns; ++i) {
    x_type x = element(row, i);
    if (x < 0) report(ivec2(row, 0), i);
    sum += x;
    store_reversed(batch_reversed(row) + (columns - 1 - i) * reversed_stride0,
                   x * factor);
  }
  store_sums(batch_sums(row), sum);
}
