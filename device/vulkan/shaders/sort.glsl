// What the two steps of the merge sort share. An element is sorted as an
// unsigned key with its index, so no two are equal and the sort is stable.

#define Key source_type

bool precedes(Key a, uint a_index, Key b, uint b_index) {
  return a == b ? a_index < b_index : op_less(a, b);
}

// Writes the element that belongs at `place` of `row`.
void emit(uint row, uint place, Key key, uint index) {
#if GIVES_KEYS
  store_keys(row * along_count + place, key);
  store_indices(row * along_count + place, index);
#elif GIVES_INDICES
  store_result(row_result(row) + along_result(place), uvec2(index, 0));
#else
  // A key has lost the sign of zero and the payload of NaN.
  store_result(row_result(row) + along_result(place),
               load_source(row_source(row) + along_source(index)));
#endif
}
