// Attention of a few queries, which is bound by reading the keys and values.
// Each is read once for all the group's queries, in runs of 16 bytes: RUN
// elements.
//
// The LANES threads of a slot take a run each of the same STEPS keys of a tile.
// A slot keeps a running softmax of its own, so only the sum of a score's terms
// crosses threads before the end.

#include "attention.glsl"

const uint SLOTS = GROUP_SIZE / LANES, STEPS = TILE_K / SLOTS;
const uint WIDTH = LANES * RUN;

// In turn: the queries, each score's terms by lane, and each slot's sums.
shared float staging[TILE_Q * max(TILE_K * (LANES + 1), 4 * GROUP_SIZE)];
// The scores, and at the end each slot's largest score and total.
shared float scores[TILE_Q][TILE_K];

uint thread = gl_LocalInvocationID.x;
uint lane = thread % LANES, slot = thread / LANES;

#define FOR_ROWS [[unroll]] for (uint r = 0; r < TILE_Q; ++r)
#define FOR_STEPS [[unroll]] for (uint s = 0; s < STEPS; ++s)
#define FOR_RUN [[unroll]] for (uint e = 0; e < RUN; ++e)
// Runs over this thread's share `n` of the numbers below `count`.
#define FOR_SHARE(count)                                                   \
  [[UNROLL]] for (uint part = 0; part < (count); part += GROUP_SIZE)       \
    if (part + GROUP_SIZE <= (count) || part + thread < (count))

// Starts to read this thread's runs of `x` in the tile at `first`. A thread that
// has none there reads another's, so that no load waits on a branch.
#define FETCH(x, columns, first)                                           \
  FOR_STEPS x##_runs[s] = load_quad_##x(                                   \
      batch_##x(batch) + keys_##x(min(first + s * SLOTS + slot, end - 1)) + \
      min(lane * RUN, columns##_count - RUN));
#define WIDENED(x, run, e) \
  x##_widen(x##_from_bits(run[e * 4 / RUN] >> e % (RUN / 4) * 16))

uvec4 key_runs[STEPS], value_runs[STEPS];
float query[TILE_Q][RUN];
float largest[TILE_Q], total[TILE_Q], sums[TILE_Q][RUN];

void read_queries() {
  FOR_SHARE(TILE_Q * WIDTH) {
    uint n = part + thread;
    staging[n] = ELEMENT(query, queries, clamp_query(first_query + n / WIDTH),
                         depth, min(n % WIDTH, depth_count - 1));
  }
  barrier();
  FOR_ROWS FOR_RUN query[r][e] = staging[r * WIDTH + lane * RUN + e];
  barrier();
}

void multiply_keys() {
  FOR_STEPS FOR_ROWS {
    float term = 0;
    FOR_RUN term = fused(query[r][e], WIDENED(key, key_runs[s], e), term);
    staging[(r * TILE_K + s * SLOTS + slot) * (LANES + 1) + lane] =
        lane * RUN < depth_count ? term : 0;
  }
}

void sum_terms(uint first) {
  FOR_SHARE(TILE_Q * TILE_K) {
    uint n = part + thread;
    float product = 0;
    [[unroll]] for (uint term = 0; term < LANES; ++term) {
      product = op_add(product, staging[n * (LANES + 1) + term]);
    }
    uint i = clamp_query(first_query + n / TILE_K), j = first + n % TILE_K;
    float score = score_of(product, i, min(j, end - 1));
    scores[n / TILE_K][n % TILE_K] = j < seen_by(i) ? score : LOWEST;
  }
}

void add_values(uint first) {
  FOR_STEPS {
    if (first + s * SLOTS + slot >= end) value_runs[s] = uvec4(0);
  }
  FOR_ROWS {
    float before = largest[r], own[STEPS];
    FOR_STEPS own[s] = scores[r][s * SLOTS + slot];
    FOR_STEPS largest[r] = max(largest[r], own[s]);
    float shift = shift_for(largest[r]);
    float rescale = quick_weight(before, shift);
    total[r] = op_multiply(total[r], rescale);
    FOR_RUN sums[r][e] = op_multiply(sums[r][e], rescale);
    FOR_STEPS {
      float weight = quick_weight(own[s], shift);
      total[r] = op_add(total[r], weight);
      FOR_RUN {
        sums[r][e] = fused(weight, WIDENED(value, value_runs[s], e), sums[r][e]);
      }
    }
  }
}

// Four features of one query's attention to some of the keys.
struct Part {
  float largest, total;
  vec4 sums;
};
#define NO_KEYS Part(LOWEST, 0, vec4(0))

Part join(Part a, Part b) {
  float larger = max(a.largest, b.largest);
  float of_a = quick_weight(a.largest, shift_for(larger));
  float of_b = quick_weight(b.largest, shift_for(larger));
  precise float joint_total = a.total * of_a + b.total * of_b;
  precise vec4 joint_sums = a.sums * of_a + b.sums * of_b;
  return Part(larger, joint_total, joint_sums);
}

#if IS_SPLIT && WRITES_RESULT
// The splits that have keys. The one of them that finishes last joins them all,
// in their own order.
uint live_splits = max((live_keys + split_keys - 1) / split_keys, 1);

layout(buffer_reference, buffer_reference_align = 16)
coherent buffer CoherentQuads {
  vec4 at[];
};
#define PARTIAL(offset) AT(CoherentQuads, partial_base, (offset) >> 2, 16)

void store_average(uint i, uint feature, Part part) {
  [[unroll]] for (uint e = 0; e < 4; ++e) {
    store_result(result_offset(i, feature + e),
                 averaged(part.sums[e], part.total));
  }
}

void finish_part(uint i, uint feature, Part part) {
  if (live_splits == 1) {
    store_average(i, feature, part);
    return;
  }
  uint offset = partial_offset(i, split);
  if (feature == 0) PARTIAL(offset) = vec4(part.largest, part.total, 0, 0);
  PARTIAL(offset + HEADER + feature) = part.sums;
}

// The fences make each group's coherent stores happen before its count, and that
// before the loads of the group that counts last.
shared bool is_last;
bool finishes_last() {
  memoryBarrierBuffer();
  barrier();
  if (thread == 0) {
    uint tile = batch * query_tiles + first_query / TILE_Q;
    memoryBarrierBuffer();
    is_last = atomicAdd(Words(counters_base).at[tile], 1) == live_splits - 1;
    memoryBarrierBuffer();
    if (is_last) atomicExchange(Words(counters_base).at[tile], 0);
  }
  barrier();
  memoryBarrierBuffer();
  return is_last;
}

void join_splits() {
  const uint AT_ONCE = 2 * STEPS;  // So many loads are under way together.
  [[dont_unroll]]
  for (uint n = thread; n < TILE_Q * WIDTH / 4; n += GROUP_SIZE) {
    uint i = first_query + n * 4 / WIDTH, feature = n * 4 % WIDTH;
    if (i >= queries_count || feature >= features_count) continue;
    Part whole = NO_KEYS;
    for (uint first = 0; first < live_splits; first += AT_ONCE) {
      Part parts[AT_ONCE];
      [[unroll]] for (uint k = 0; k < AT_ONCE; ++k) {
        uint offset = partial_offset(i, min(first + k, live_splits - 1));
        vec4 header = PARTIAL(offset);
        parts[k] = Part(header.x, header.y, PARTIAL(offset + HEADER + feature));
      }
      [[unroll]] for (uint k = 0; k < AT_ONCE; ++k) {
        if (first + k < live_splits) whole = join(whole, parts[k]);
      }
    }
    store_average(i, feature, whole);
  }
}
#else
void finish_part(uint i, uint feature, Part part) {
  [[unroll]] for (uint e = 0; e < 4; ++e) {
    finish(i, feature + e, part.largest, part.total, part.sums[e]);
  }
}
#endif

// Joins the slots' sums of the four features from `first` on of each run.
void join_slots(uint first) {
  barrier();
  FOR_ROWS {
    if (lane == 0) {
      scores[r][slot] = largest[r];
      scores[r][SLOTS + slot] = total[r];
    }
    [[unroll]] for (uint e = 0; e < 4; ++e) {
      staging[(r * 4 + e) * GROUP_SIZE + thread] = sums[r][first + e];
    }
  }
  barrier();
  [[dont_unroll]] for (uint n = thread; n < TILE_Q * LANES; n += GROUP_SIZE) {
    uint r = n / LANES, feature = lane * RUN + first;
    if (first_query + r >= queries_count || feature >= features_count) continue;
    Part whole = NO_KEYS;
    for (uint k = 0; k < SLOTS; ++k) {
      Part part = Part(scores[r][k], scores[r][SLOTS + k], vec4(0));
      [[unroll]] for (uint e = 0; e < 4; ++e) {
        part.sums[e] = staging[(r * 4 + e) * GROUP_SIZE + k * LANES + lane];
      }
      whole = join(whole, part);
    }
    finish_part(first_query + r, feature, whole);
  }
}

void main() {
#if IS_SPLIT && WRITES_RESULT
  if (split >= live_splits) return;
#endif
  FOR_ROWS {
    largest[r] = LOWEST;
    total[r] = 0;
    FOR_RUN sums[r][e] = 0;
  }
  if (begin < end) {
    FETCH(key, depth, begin)
    FETCH(value, features, begin)
    read_queries();
  }
  for (uint first = begin; first < end; first += TILE_K) {
    multiply_keys();
    FETCH(key, depth, first + TILE_K)
    barrier();
    sum_terms(first);
    barrier();
    add_values(first);
    FETCH(value, features, first + TILE_K)
  }
  [[unroll]] for (uint first = 0; first < RUN; first += 4) join_slots(first);
#if IS_SPLIT && WRITES_RESULT
  if (live_splits > 1 && finishes_last()) join_splits();
#endif
}
