// A team of threads for each matrix `a` of `rows` by `columns`. Each thread
// alone touches every team_size-th row, so they talk only through shared
// memory. team_size is a power of two, and no less than `columns`.

uint thread = gl_LocalInvocationID.x;
uint member = thread & (team_size - 1);
uint leader = thread - member;
uint matrix = thread_number() >> findMSB(team_size);
// A team past the end of the batch only keeps the barriers company.
uint end_row = matrix < batch_count ? rows : 0;

bool owns(uint i) { return i < end_row && (i & (team_size - 1)) == member; }

// `first` is at most team_size.
#define FOR_OWN_ROWS(i, first)                                       \
  for (uint i = member + (member < (first) ? team_size : 0); i < end_row; \
       i += team_size)

#include "number.glsl"
DEFINE_GET(a)
DEFINE_SET(a)
