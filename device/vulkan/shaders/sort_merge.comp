// Merges pairs of sorted runs. Each thread finds by bisection where its ITEMS
// outputs start in both runs, and merges from there.

#include "sort.glsl"

void main() {
  uint threads_per_row = (along_count + ITEMS - 1) / ITEMS;
  uint row = thread_number() / threads_per_row;
  if (row >= row_count) return;
  uint place = thread_number() % threads_per_row * ITEMS;
  uint base = row * along_count;
  uint begin = place & ~(2 * run_length - 1);
  uint middle = min(begin + run_length, along_count);
  uint end = min(middle + run_length, along_count);

  // With equal keys the left run goes first, as its indices are the smaller.
  uint left = place + middle > end + begin ? place + middle - end : begin;
  for (uint limit = min(place, middle); left < limit;) {
    uint probe = (left + limit) / 2;
    if (op_less(load_run_keys(base + middle + (place - probe) - 1),
                load_run_keys(base + probe))) {
      limit = probe;
    } else {
      left = probe + 1;
    }
  }
  uint right = middle + (place - left);

  Key left_key = load_run_keys(base + min(left, end - 1));
  Key right_key = load_run_keys(base + min(right, end - 1));
  for (uint stop = min(place + ITEMS, end); place < stop; ++place) {
    bool from_left =
        left < middle && (right >= end || !op_less(right_key, left_key));
    uint taken = from_left ? left++ : right++;
    emit(row, place, from_left ? left_key : right_key,
         load_run_indices(base + taken));
    Key next = load_run_keys(base + min(taken + 1, end - 1));
    left_key = from_left ? next : left_key;
    right_key = from_left ? right_key : next;
  }
}
