// A scatter of a few indices, in one dispatch. Each thread follows all of them,
// to find the updates that share its destination. The last of those replaces,
// or else the first combines them all, in their order.

#include "indexing.glsl"

const uint NOWHERE = 0x80000000;

// An array spans less than 2^31 elements, so no offset is NOWHERE.
uint destination_of(uint element) {
  in_range = true;
  uint offset = indexed_offset(element);
  return in_range ? offset : NOWHERE;
}

void main() {
  uint element = thread_number() / carried_count;
  uint carried = thread_number() % carried_count;
  if (element >= element_count) return;
  uint destination = destination_of(element);
  if (destination == NOWHERE) return;

#define UPDATE(n) load_updates(element_updates(n) + carried_updates(carried))
  data_type total = UPDATE(element);
  for (uint other = 0; other < element_count; ++other) {
    if (other == element || destination_of(other) != destination) continue;
#if REPLACES
    if (other > element) return;
#else
    if (other < element) return;
    total = COMBINE(total, UPDATE(other));
#endif
  }
  destination += carried_data(carried);
#if !REPLACES
  total = COMBINE(load_data(destination), total);
#endif
  store_data(destination, total);
}
