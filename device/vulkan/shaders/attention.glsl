// What the attention shaders share. A group owns TILE_Q queries, one of `splits`
// parts of their keys, which it takes TILE_K at a time, and one of FEATURE_TILES
// parts of the output's features. It rescales what it has summed whenever a
// query meets a larger score, so no score matrix is stored.

uint query_tiles = (queries_count + TILE_Q - 1) / TILE_Q;
uint feature_tile = group_number() % FEATURE_TILES;
uint job = group_number() / FEATURE_TILES;
// The last queries see the most keys if it is causal, so they start first.
uint first_query = (query_tiles - 1 - job % query_tiles) * TILE_Q;
uint batch = job / query_tiles % batch_count;
uint split = job / query_tiles / batch_count;

#if HAS_KEY_LENGTH
uint valid_keys =
    min(uint(load_key_length(batch_key_length(batch))), keys_count);
#else
uint valid_keys = keys_count;
#endif
#if HAS_CAUSAL_OFFSET
int causal_shift = load_causal_offset(batch_causal_offset(batch));
#else
const int causal_shift = 0;
#endif

// Past the last query, a tile repeats that one.
uint clamp_query(uint i) { return min(i, queries_count - 1); }

// How many keys query `i` sees.
uint seen_by(uint i) {
  int past = int(queries_position(clamp_query(i))) + 1 + causal_shift;
  return causal == 0 ? valid_keys : min(valid_keys, uint(max(past, 0)));
}

// The splits share the keys that are seen, however many more there is room for.
uint live_keys = seen_by(queries_count - 1);
uint split_keys =
    max((live_keys + splits * TILE_K - 1) / (splits * TILE_K), 2) * TILE_K;
uint begin = split * split_keys;
uint end = min(begin + split_keys, live_keys);

// An element of the batch's matrix `x`, as a float.
#define ELEMENT(x, rows, row, columns, column) \
  x##_widen(load_##x(batch_##x(batch) + rows##_##x(row) + columns##_##x(column)))

// Rounds alike in every variant of a shader.
float fused(float a, float b, float c) {
  precise float result = fma(a, b, c);
  return result;
}

// The score of query `i` for key `j`, which must both exist.
float score_of(float product, uint i, uint j) {
  float score = op_multiply(product, score_scale);
#if HAS_MASK
  float masking = ELEMENT(mask, queries, i, keys, j);
  score = op_add(score, masking);
#if LOWEST_REPLACES
  if (masking <= lowest_mask) score = masking;
#endif
#endif
  return score;
}

// What is subtracted from scores of which this is the `largest`. max() may have
// dropped a NaN, but its weight keeps it.
float shift_for(float largest) { return largest == LOWEST ? 0 : largest; }

// By the hardware, whose error grows only as the weight vanishes.
float quick_weight(float score, float shift) {
  return exp2(op_multiply(op_subtract(score, shift), 1.442695));
}

#if WRITES_RESULT
uint result_offset(uint i, uint feature) {
  return batch_result(batch) + queries_result(i) + features_result(feature);
}
result_type averaged(float sum, float total) {
  return NARROW(total == 0 ? UNSEEN : sum / total);
}
#endif

#if IS_SPLIT
// See attention_merge.comp.
uint partial_offset(uint i, uint of_split) {
  return ((batch * queries_count + i) * splits + of_split) *
         (HEADER + features_count);
}
#endif

// Stores what the group has found for one feature of query `i`.
void finish(uint i, uint feature, float largest, float total, float sum) {
#if IS_SPLIT
  uint offset = partial_offset(i, split);
  if (feature == 0) {
    store_partial(offset, largest);
    store_partial(offset + 1, total);
  }
  store_partial(offset + HEADER + feature, sum);
#else
  store_result(result_offset(i, feature), averaged(sum, total));
#endif
}
