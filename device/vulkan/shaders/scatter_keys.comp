// The first step of a scatter: where each update goes, as a key to sort by. An
// update whose index is out of range gets the largest key.

#include "indexing.glsl"

void main() {
  uint element = thread_number();
  if (element >= element_count) return;
  uint offset = indexed_offset(element);
  store_keys(element, in_range ? offset + key_bias : ~0u);
}
