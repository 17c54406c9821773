// Attention for any layout and device. A thread works on ROWS queries: on SCORES
// of a tile's keys, and on FEATURES of the output's features.

#include "attention.glsl"

const uint ROWS = TILE_Q * LANES / GROUP_SIZE;
const uint SCORES = TILE_K / LANES, WIDTH = FEATURES * LANES;
// How many of a score's terms, and how many keys' values, are staged at once.
const uint DEPTHS = 16, VALUES = min(TILE_K, 2048 / WIDTH);
const uint Q_STRIDE = TILE_Q + 4, K_STRIDE = TILE_K + 4;

// In turn: queries and keys, each row's candidates for a fold, and values.
shared float staging[max(DEPTHS * (Q_STRIDE + K_STRIDE), VALUES * WIDTH)];
shared float weights[TILE_K][Q_STRIDE];

uint thread = gl_LocalInvocationID.x;
uint lane = thread % LANES;
uint first_row = thread / LANES * ROWS;

#define FOR_ROWS [[unroll]] for (uint r = 0; r < ROWS; ++r)
#define FOR_SCORES [[unroll]] for (uint s = 0; s < SCORES; ++s)
#define FOR_FEATURES [[unroll]] for (uint f = 0; f < FEATURES; ++f)
// Runs over this thread's share `n` of the numbers below `count`.
#define FOR_SHARE(count) \
  [[UNROLL]] for (uint part = 0, n = thread; part < (count) / GROUP_SIZE; \
                  ++part, n += GROUP_SIZE)
// An element of x[batch, row, column], or 0 past `limit` rows or the last column.
#define READ(x, rows, row, limit, columns, column) \
  (row < limit && column < columns##_count         \
       ? ELEMENT(x, rows, row, columns, column)    \
       : 0)

// A thread's features come in runs of up to four, for wide reads.
uint feature_of(uint f) {
  const uint RUN = min(FEATURES, 4);
  return (f / RUN * LANES + lane) * RUN + f % RUN;
}

float scores[ROWS][SCORES];
float largest[ROWS], total[ROWS], sums[ROWS][FEATURES];

void score(uint first_key) {
  const uint KEYS = DEPTHS * Q_STRIDE;
  FOR_ROWS FOR_SCORES scores[r][s] = 0;
  for (uint depth = lane; depth - lane < depth_count; depth += DEPTHS) {
    FOR_SHARE(TILE_Q * DEPTHS) {
      staging[lane * Q_STRIDE + n / DEPTHS] =
          READ(query, queries, first_query + n / DEPTHS, queries_count,
               depth, depth);
    }
    FOR_SHARE(TILE_K * DEPTHS) {
      staging[KEYS + lane * K_STRIDE + n / DEPTHS] =
          READ(key, keys, first_key + n / DEPTHS, end, depth, depth);
    }
    barrier();
    [[UNROLL]] for (uint d = 0; d < DEPTHS; ++d) {
      FOR_ROWS FOR_SCORES {
        scores[r][s] = fused(staging[d * Q_STRIDE + first_row + r],
                             staging[KEYS + d * K_STRIDE + lane * SCORES + s],
                             scores[r][s]);
      }
    }
    barrier();
  }
  FOR_ROWS FOR_SCORES {
    uint i = clamp_query(first_query + first_row + r);
    uint j = first_key + lane * SCORES + s;
    float result = score_of(scores[r][s], i, min(j, end - 1));
    scores[r][s] = j < seen_by(i) ? result : LOWEST;
  }
}

// Folds each row's `values` across its lanes.
#define FOLD_LANES(values, combine)                                    \
  FOR_ROWS staging[(first_row + r) * LANES + lane] = values[r];        \
  barrier();                                                           \
  FOR_ROWS {                                                           \
    values[r] = staging[(first_row + r) * LANES];                      \
    [[UNROLL]] for (uint n = 1; n < LANES; ++n) {                      \
      values[r] = combine(values[r], staging[(first_row + r) * LANES + n]); \
    }                                                                  \
  }                                                                    \
  barrier();

// Turns `scores` into `weights`.
void weigh() {
  float before[ROWS] = largest;
  FOR_ROWS FOR_SCORES largest[r] = max(largest[r], scores[r][s]);
  FOLD_LANES(largest, max)
  FOR_ROWS {
    float shift = shift_for(largest[r]);
    float rescale = op_exp(before[r] - shift);
    total[r] = op_multiply(total[r], rescale);
    FOR_FEATURES sums[r][f] = op_multiply(sums[r][f], rescale);
    FOR_SCORES {
      float weight = op_exp(scores[r][s] - shift);
      total[r] = op_add(total[r], weight);
      weights[lane * SCORES + s][first_row + r] = weight;
    }
  }
}

void add_values(uint first_key) {
  for (uint first = 0; first < TILE_K; first += VALUES) {
    FOR_SHARE(VALUES * WIDTH) {
      uint j = first_key + first + n / WIDTH;
      staging[n] = READ(value, keys, j, end, features, n % WIDTH);
    }
    barrier();
    [[UNROLL]] for (uint j = 0; j < VALUES; ++j) {
      FOR_ROWS FOR_FEATURES {
        sums[r][f] = fused(weights[first + j][first_row + r],
                           staging[j * WIDTH + feature_of(f)], sums[r][f]);
      }
    }
    barrier();
  }
}

void main() {
  FOR_ROWS {
    largest[r] = LOWEST;
    total[r] = 0;
    FOR_FEATURES sums[r][f] = 0;
  }
  // Even a weight of 0 passes a NaN on, so every variant stops at the same key.
  uint stop = min(end, seen_by(first_query | WIDEST_TILE_Q - 1));
  for (uint first_key = begin; first_key < stop; first_key += TILE_K) {
    score(first_key);
    weigh();
    add_values(first_key);
  }
  FOLD_LANES(total, op_add)

  FOR_ROWS FOR_FEATURES {
    uint i = first_query + first_row + r;
    if (i < queries_count && feature_of(f) < features_count) {
      finish(i, feature_of(f), largest[r], total[r], sums[r][f]);
    }
  }
}
