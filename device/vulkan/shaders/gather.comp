// Copies one indexed element per thread.

#include "indexing.glsl"

void main() {
  uint element = thread_number();
  if (element >= element_count) return;
  uint offset = indexed_offset(element);
  store_result(element_result(element),
               in_range ? load_data(offset) : result_type(0));
}
