// A product with one output per thread, for a convolution with too few output
// channels to fill a tile, such as a depthwise one.

uint batch = thread_number() / column_count / row_count;
uint end_depth = depth_count;

#include "product.glsl"

void main() {
  if (batch >= batch_count) return;
  uint i = thread_number() / column_count % row_count;
  uint j = thread_number() % column_count;
  Sum sum = Sum(0);
  for (uint k = 0; k < depth_count; ++k) {
    sum = multiply_add(element(read_a(i, k), 0), element(read_b(j, k), 0), sum);
  }
  finish(i, j, sum);
}
