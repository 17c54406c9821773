// Attention that never stores the score matrix. A group owns TILE_Q queries and
// takes `split_keys` keys, TILE_K at a time, rescaling what it has summed
// whenever a query meets a larger score.
//
// A thread works on ROWS queries: on SCORES of a tile's keys, and on FEATURES
// of the output's features.

const uint TILE_Q = ROWS * GROUP_SIZE / LANES;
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
uint query_tiles = (queries_count + TILE_Q - 1) / TILE_Q;
uint batch = group_number() / query_tiles % batch_count;
uint split = group_number() / query_tiles / batch_count;
// The last queries see the most keys if it is causal, so they start first.
uint first_query = (query_tiles - 1 - group_number() % query_tiles) * TILE_Q;
// The keys that count, and what a query's number is short of its last key's.
uint valid_count = keys_count;
int causal_shift = 0;

#define FOR_ROWS [[unroll]] for (uint r = 0; r < ROWS; ++r)
#define FOR_SCORES [[unroll]] for (uint s = 0; s < SCORES; ++s)
#define FOR_FEATURES [[unroll]] for (uint f = 0; f < FEATURES; ++f)
// Runs over this thread's share `n` of the numbers below `count`.
#define FOR_SHARE(count) \
  [[UNROLL]] for (uint part = 0, n = thread; part < (count) / GROUP_SIZE; \
                  ++part, n += GROUP_SIZE)
// An element of x[batch, row, column], or 0 past `limit` rows or the last column.
#define READ(x, rows, row, limit, columns, column)                         \
  (row < limit && column < columns##_count                                 \
       ? x##_widen(load_##x(batch_##x(batch) + rows##_##x(row) +           \
                            columns##_##x(column)))                        \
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
          READ(key, keys, first_key + n / DEPTHS, valid_count, depth, depth);
    }
    barrier();
    [[UNROLL]] for (uint d = 0; d < DEPTHS; ++d) {
      FOR_ROWS FOR_SCORES {
        scores[r][s] += staging[d * Q_STRIDE + first_row + r] *
                        staging[KEYS + d * K_STRIDE + lane * SCORES + s];
      }
    }
    barrier();
  }
  FOR_ROWS FOR_SCORES {
    uint i = first_query + first_row + r, j = first_key + lane * SCORES + s;
    float result = scores[r][s] * score_scale;
#if HAS_MASK
    float masking = READ(mask, queries, i, queries_count, keys, j);
    result += masking;
#if LOWEST_REPLACES
    if (masking <= lowest_mask) result = masking;
#endif
#endif
    bool is_seen =
        j < valid_count && (causal == 0 || int(j - i) <= causal_shift);
    scores[r][s] = is_seen ? result : LOWEST;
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

// Turns `scores` into `weights`. max() may drop a NaN, but its weight keeps it.
void weigh() {
  float before[ROWS] = largest;
  FOR_ROWS FOR_SCORES largest[r] = max(largest[r], scores[r][s]);
  FOLD_LANES(largest, max)
  FOR_ROWS {
    float shift = largest[r] == LOWEST ? 0 : largest[r];
    float rescale = op_exp(before[r] - shift);
    total[r] *= rescale;
    FOR_FEATURES sums[r][f] *= rescale;
    FOR_SCORES {
      float weight = op_exp(scores[r][s] - shift);
      total[r] += weight;
      weights[lane * SCORES + s][first_row + r] = weight;
    }
  }
}

void add_values(uint first_key, uint end) {
  for (uint first = 0; first < TILE_K; first += VALUES) {
    FOR_SHARE(VALUES * WIDTH) {
      uint j = first_key + first + n / WIDTH;
      staging[n] = READ(value, keys, j, end, features, n % WIDTH);
    }
    barrier();
    [[UNROLL]] for (uint j = 0; j < VALUES; ++j) {
      FOR_ROWS FOR_FEATURES {
        sums[r][f] += weights[first + j][first_row + r] *
                      staging[j * WIDTH + feature_of(f)];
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
#if HAS_KEY_LENGTH
  valid_count = uint(load_key_length(batch_key_length(batch)));
#endif
#if HAS_CAUSAL_OFFSET
  causal_shift = int(load_causal_offset(batch_causal_offset(batch)));
#endif
  uint begin = split * split_keys;
  uint end = min(begin + split_keys, valid_count);
  if (causal != 0) {
    end = min(end, uint(max(int(first_query + TILE_Q) + causal_shift, 0)));
  }
  for (uint first_key = begin; first_key < end; first_key += TILE_K) {
    score(first_key);
    weigh();
    add_values(first_key, end);
  }
  FOLD_LANES(total, op_add)

  FOR_ROWS {
    uint i = first_query + first_row + r;
    if (i >= queries_count) break;
#if IS_PARTIAL
    // See attention_merge.comp.
    uint start =
        ((batch * queries_count + i) * splits + split) * (features_count + 2);
    if (lane < 2) store_partial(start + lane, lane == 0 ? largest[r] : total[r]);
#endif
    FOR_FEATURES {
      uint feature = feature_of(f);
      if (feature >= features_count) break;
#if IS_PARTIAL
      store_partial(start + 2 + feature, sums[r][f]);
#else
      store_result(
          batch_result(batch) + queries_result(i) + features_result(feature),
          NARROW(total[r] == 0 ? UNSEEN : sums[r][f] / total[r]));
#endif
    }
  }
}
