// Each team scans one chunk of a row, of which each member has `run_length`
// elements. A row of several chunks takes three steps: the chunks' totals are
// reduced, the totals are scanned, and they are then carried into the chunks.

#include "team.glsl"

#if USES_TEAMS
shared source_type totals[GROUP_SIZE];

// The fold of the earlier members' `total`s.
source_type scan_team(source_type total) {
  totals[thread] = total;
  barrier();
  for (uint back = 1; back < team_size; back *= 2) {
    if (team_member >= back) {
      total = COMBINE(totals[thread - back * team_stride], total);
    }
    barrier();
    totals[thread] = total;
    barrier();
  }
  return team_member == 0 ? IDENTITY : totals[thread - team_stride];
}
#endif

// FOR_RUN runs a statement for each ELEMENT from `begin` to `end` of `row`.
#if USES_QUADS
#define FOR_RUN(statement)                                               \
  for (uint i = begin; i < end; i += 4) {                                \
    uvec4 quad = load_quad_source(row_source(row) + along_source(i));    \
    [[unroll]] for (uint lane = 0; lane < 4; ++lane) { statement; }      \
  }
#define ELEMENT source_from_bits(quad[lane])
#define STORE(value)              \
  quad[lane] = bits_of(value);    \
  if (lane == 3) store_quad_result(row_result(row) + along_result(i), quad)
#else
#define FOR_RUN(statement) for (uint i = begin; i < end; ++i) { statement; }
#define ELEMENT load_source(row_source(row) + along_source(i))
#define STORE(value) store_result(row_result(row) + along_result(i), value)
#endif

void main() {
  uint row = team_number % row_count, chunk = team_number / row_count;
  uint begin = (chunk * team_size + team_member) * run_length;
  uint end = chunk < chunks ? min(begin + run_length, along_count) : 0;

  source_type running = IDENTITY;
#if USES_TEAMS || GIVES_TOTALS
  source_type total = IDENTITY;
  FOR_RUN(total = COMBINE(total, ELEMENT))
#endif
#if USES_TEAMS
  running = scan_team(total);
#endif

#if GIVES_TOTALS
  if (chunk < chunks && team_member == team_size - 1) {
    store_carry(row * chunks + chunk, COMBINE(running, total));
  }
#else
#if CARRIES
  if (chunk > 0 && chunk < chunks) {
    running = COMBINE(load_carry(row * chunks + chunk - 1), running);
  }
#endif
  FOR_RUN(running = COMBINE(running, ELEMENT); STORE(running))
#endif
}
