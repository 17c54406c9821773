// Follows the INDICES of a gather or a scatter into its `data`. Device
// addresses have no bounds check, so every index is checked here.

bool in_range = true;

// The index counted from the front. One that is out of range is reported.
uint checked(ivec2 index, uint extent) {
  ivec2 place = index.y < 0 ? op_add(index, ivec2(extent, 0)) : index;
  if (place.y == 0 && uint(place.x) < extent) return place.x;
  report(index, extent);
  in_range = false;
  return 0;
}

#define FOLLOW(x)                                          \
  offset += x##_axis_data(checked(                         \
      to_i64(load_##x(element_##x(element))), x##_axis_count));

// Meaningless once `in_range` is false.
uint indexed_offset(uint element) {
  uint offset = element_data(element);
  INDICES(FOLLOW)
  return offset;
}
