// Merges pairs of sorted runs. Each thread finds by bisection where its ITEMS
// outputs start in both runs, and merges from there. If it HANDS_OVER, it only
// notes where each comes from, so that neighbouring threads move neighbours.

#include "sort.glsl"

uint threads_per_row = (along_count + ITEMS - 1) / ITEMS;

void move(uint row, uint place, uint from) {
  from += row * along_count;
  emit(row, place, load_run_keys(from), load_run_indices(from));
}

#if HANDS_OVER
shared uint origins[GROUP_SIZE][ITEMS + 1];
#define MOVE(row, place, from) \
  origins[gl_LocalInvocationID.x][place % ITEMS] = from
#else
#define MOVE move
#endif

void merge(uint row, uint place) {
  uint base = row * along_count;
  uint begin = place & ~(2 * run_length - 1);
  uint middle = min(begin + run_length, along_count);
  uint end = min(middle + run_length, along_count);

  // With equal keys the left run goes first, as its indices are the smaller.
  uint left = place + middle > end + begin ? place + middle - end : begin;
  for (uint limit = min(place, middle); left < limit;) {
    // The roundest number in the range, which neighbours will probe as well.
    uint probe = limit - 1 & ~0u << max(findMSB(left ^ limit - 1), 0);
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
    MOVE(row, place, taken);
    Key next = load_run_keys(base + min(taken + 1, end - 1));
    left_key = from_left ? next : left_key;
    right_key = from_left ? right_key : next;
  }
}

void main() {
  uint row = thread_number() / threads_per_row;
  if (row < row_count) merge(row, thread_number() % threads_per_row * ITEMS);
#if HANDS_OVER
  barrier();
  [[unroll]] for (uint part = 0; part < ITEMS; ++part) {
    uint slot = part * GROUP_SIZE + gl_LocalInvocationID.x;
    uint owner = group_number() * GROUP_SIZE + slot / ITEMS;
    uint row = owner / threads_per_row;
    uint place = owner % threads_per_row * ITEMS + slot % ITEMS;
    if (row < row_count && place < along_count) {
      move(row, place, origins[slot / ITEMS][slot % ITEMS]);
    }
  }
#endif
}
