// The last step of a scatter. Updates with one destination are now neighbours,
// in their first order, so they combine without atomics and alike in every run.
//
// A long stretch of them is folded in several passes. After each, the first
// update of a stretch and every update at a multiple of `block` hold the fold
// of what follows them up to the next multiple.

uint carried;

target_type update_at(uint place) {
  return load_updates(element_updates(load_order(place)) +
                      carried_updates(carried));
}

#if IS_FIRST_PASS
#define HELD_AT(place) update_at(place)
#else
#define HELD_AT(place) load_partial((place) * carried_count + carried)
#endif

void main() {
  uint place = thread_number() / carried_count;
  carried = thread_number() % carried_count;
  if (place >= element_count) return;
  uint key = load_keys(place);
  if (key == ~0u) return;
  uint destination = key - key_bias + carried_target(carried);

#if REPLACES
  if (place + 1 == element_count || load_keys(place + 1) != key) {
    store_target(destination, update_at(place));
  }
#else
  bool is_first = place == 0 || load_keys(place - 1) != key;
  if (!is_first && place % block != 0) return;
  target_type total = HELD_AT(place);
  uint end = min(place - place % block + block, element_count);
  for (uint next = place - place % spacing + spacing;
       next < end && load_keys(next) == key; next += spacing) {
    total = COMBINE(total, HELD_AT(next));
  }
#if IS_LAST_PASS
  store_target(destination, COMBINE(load_target(destination), total));
#else
  store_partial(place * carried_count + carried, total);
#endif
#endif
}
