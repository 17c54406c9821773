// Divides a group into teams of `team_size` threads, a power of two, each with
// one job. A team's threads are `team_stride` apart: next to each other if its
// elements are, and otherwise interleaved with the other teams' threads.

// Shuffles need threads numbered by subgroup. That leaves no gaps only if every
// subgroup is full, which drivers that vary the size do not promise.
#ifdef USES_SUBGROUPS
bool subgroups_are_full = gl_NumSubgroups * gl_SubgroupSize == GROUP_SIZE;
uint thread = subgroups_are_full
                  ? gl_SubgroupID * gl_SubgroupSize + gl_SubgroupInvocationID
                  : gl_LocalInvocationID.x;
#else
uint thread = gl_LocalInvocationID.x;
#endif

uint team_member = thread >> findLSB(team_stride) & team_size - 1;
uint team_number =
    group_number() * (GROUP_SIZE >> findLSB(team_size)) +
    (team_stride == 1 ? thread >> findLSB(team_size)
                      : thread & team_stride - 1);

// Defines `T name(T value)`, which gives every thread its team's values folded
// by a commutative `combine`. The whole group must call it. The tree is the
// same with and without shuffles, and so is the result.
#if !USES_TEAMS
#define DEFINE_TEAM_FOLD(T, name, combine, shuffle) \
  T name(T value) { return value; }
#else
#ifdef USES_SUBGROUPS
#define FOLD_WITHIN_SUBGROUP(combine, shuffle)                     \
  uint reach = subgroups_are_full ? min(end, gl_SubgroupSize) : 1; \
  for (; distance < reach; distance *= 2) {                        \
    value = combine(value, shuffle(value, distance));              \
  }
#else
#define FOLD_WITHIN_SUBGROUP(combine, shuffle)
#endif
#define DEFINE_TEAM_FOLD(T, name, combine, shuffle)                \
  shared T name##_values[GROUP_SIZE];                              \
  T name(T value) {                                                \
    uint distance = team_stride, end = team_stride * team_size;    \
    FOLD_WITHIN_SUBGROUP(combine, shuffle)                         \
    for (; distance < end; distance *= 2) {                        \
      name##_values[thread] = value;                               \
      barrier();                                                   \
      value = combine(value, name##_values[thread ^ distance]);    \
      barrier();                                                   \
    }                                                              \
    return value;                                                  \
  }
#endif
