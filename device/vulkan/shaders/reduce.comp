// Each team folds one chunk of one output's elements with COMBINE or, if it
// FINDS_INDEX, picks the element that PRECEDES the others. With several chunks
// the results are partial, and a further pass folds those.

#include "team.glsl"

#if FINDS_INDEX
struct State {
  value_type value;
  uint index;
};
#define INITIAL State(IDENTITY, ~0u)
#define VALUE(state) state.value

State combine(State a, State b) {
  bool tied = is_nan(a.value) ? is_nan(b.value) : op_equal(a.value, b.value);
  bool a_wins = tied ? a.index < b.index
                     : is_nan(a.value) || PRECEDES(a.value, b.value);
  return a_wins ? a : b;
}
#define SHUFFLE(state, mask)                      \
  State(subgroupShuffleXor(state.value, mask),    \
        subgroupShuffleXor(state.index, mask))
DEFINE_TEAM_FOLD(State, fold, combine, SHUFFLE)
#else
#define State value_type
#define INITIAL IDENTITY
#define VALUE(state) state
State combine(State a, State b) { return COMBINE(a, b); }
DEFINE_TEAM_FOLD(State, fold, combine, subgroupShuffleXor)
#endif

#define OFFSET(x) (kept_##x(kept) + reduced_##x(i))
#define LOAD_KEPT(x) x = load_##x(kept_##x(kept));
#if USES_QUADS
#define WIDTH 4
#define HOLD(x) uvec4 x##_held[LOADS];
#define LOAD(x) x##_held[load] = load_quad_##x(OFFSET(x));
#define UNPACK(x) x = x##_from_bits(x##_held[load][lane]);
#define LANES_LEFT(i) (row_length - reduced_place(i))
#else
#define WIDTH 1
#define HOLD(x) x##_type x##_held[LOADS];
#define LOAD(x) x##_held[load] = load_##x(OFFSET(x));
#define UNPACK(x) x = x##_held[load];
#define LANES_LEFT(i) 1
#endif
#define FOR_LOADS [[unroll]] for (uint load = 0; load < LOADS; ++load)

// The program's result for the inputs that were loaded from element i + lane.
State evaluate(uint kept, uint i, uint lane) {
  run_program();
#if !FINDS_INDEX
  return value;
#elif RESUMES
  return State(value, load_earlier_index(OFFSET(earlier_index)));
#else
  return State(value, reduced_number(i) + lane);
#endif
}

void main() {
  // Neighbouring teams read neighbouring memory.
  uint slow = team_number;
  uint fast = take(slow, fast_count);
  uint kept = chunk_is_fast != 0 ? slow : fast;
  uint chunk = chunk_is_fast != 0 ? fast : slow;
  bool has_work = kept < kept_count && chunk < chunks;
  uint begin = chunk * chunk_length;
  uint end = has_work ? min(begin + chunk_length, reduced_count) : 0;

  State state = INITIAL;
  uint step = team_size * WIDTH;
  for (uint first = begin + team_member * WIDTH; first < end;
       first += LOADS * step) {
    // Several LOADS are under way at once. One past the end repeats the first.
    INPUTS(HOLD)
    FOR_LOADS {
      uint i = first + load * step < end ? first + load * step : first;
      INPUTS(LOAD)
    }
    FOR_LOADS {
      uint left = first + load * step < end ? LANES_LEFT(first + load * step) : 0;
      uint i = left != 0 ? first + load * step : first;
      [[unroll]] for (uint lane = 0; lane < WIDTH; ++lane) {
        INPUTS(UNPACK)
        State next = combine(state, evaluate(kept, i, lane));
        state = lane < left ? next : state;
      }
    }
  }
  state = fold(state);
  if (!has_work || team_member != 0) return;

#if IS_PARTIAL
  store_partial(kept * chunks + chunk, VALUE(state));
#if FINDS_INDEX
  store_partial_index(kept * chunks + chunk, state.index);
#endif
#elif FINDS_INDEX
  store_result(kept_result(kept), ivec2(state.index, 0));
#else
  product = state;
  EPILOGUE_INPUTS(LOAD_KEPT)
  run_epilogue();
  store_result(kept_result(kept), finished);
#endif
}
