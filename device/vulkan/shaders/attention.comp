// Attention that never stores the score matrix. A group owns TILE queries and
// takes the keys TILE at a time, rescaling what it has summed whenever a query
// meets a larger score.
//
// A thread works on ROWS queries: on SCORES of a tile's keys, and on FEATURES
// of the output's features.

const uint LANES = 16, ROWS = TILE * LANES / GROUP_SIZE, SCORES = TILE / LANES;

shared float query_tile[TILE][LANES + 1];
shared float key_tile[TILE][LANES + 1];
shared float scores[TILE][TILE + 1];
shared float weights[TILE][TILE + 1];

uint lane = gl_LocalInvocationID.x % LANES;
uint first_row = gl_LocalInvocationID.x / LANES * ROWS;
uint query_tiles = (queries_count + TILE - 1) / TILE;
uint batch = group_number() / query_tiles;
uint first_query = group_number() % query_tiles * TILE;

#define FOR_ROWS [[unroll]] for (uint r = 0; r < ROWS; ++r)
#define FOR_SCORES [[unroll]] for (uint s = 0; s < SCORES; ++s)
#define FOR_FEATURES [[unroll]] for (uint f = 0; f < FEATURES; ++f)
// An element of x[batch, row, column], or of the last row or column if past it.
#define READ(x, rows, row, columns, column)                              \
  WIDEN(load_##x(batch_##x(batch) + rows##_##x(min(row, rows##_count - 1)) + \
                 columns##_##x(min(column, columns##_count - 1))))

// Fills `scores` for the tile of keys from `first_key`.
void score(uint first_key) {
  float dots[ROWS][SCORES];
  FOR_ROWS FOR_SCORES dots[r][s] = 0;
  for (uint depth = lane; depth - lane < depth_count; depth += LANES) {
    FOR_ROWS {
      uint row = first_row + r;
      float q = READ(query, queries, first_query + row, depth, depth);
      float k = READ(key, keys, first_key + row, depth, depth);
      query_tile[row][lane] = depth < depth_count ? q : 0;
      key_tile[row][lane] = depth < depth_count ? k : 0;
    }
    barrier();
    [[UNROLL]] for (uint d = 0; d < LANES; ++d) {
      FOR_ROWS FOR_SCORES {
        dots[r][s] +=
            query_tile[first_row + r][d] * key_tile[s * LANES + lane][d];
      }
    }
    barrier();
  }
  FOR_ROWS FOR_SCORES {
    uint i = first_query + first_row + r, j = first_key + s * LANES + lane;
    float result = dots[r][s] * score_scale;
#if HAS_MASK
    result += READ(mask, queries, i, keys, j);
#endif
    bool is_seen = j < keys_count && (causal == 0 || j <= i);
    scores[first_row + r][s * LANES + lane] = is_seen ? result : LOWEST;
  }
  barrier();
}

void main() {
  float largest[ROWS], total[ROWS], sums[ROWS][FEATURES];
  FOR_ROWS {
    largest[r] = LOWEST;
    total[r] = 0;
    FOR_FEATURES sums[r][f] = 0;
  }

  uint end = causal != 0 ? min(first_query + TILE, keys_count) : keys_count;
  for (uint first_key = 0; first_key < end; first_key += TILE) {
    score(first_key);
    uint count = min(end - first_key, TILE);
    FOR_ROWS {
      uint row = first_row + r;
      float before = largest[r];
      for (uint j = 0; j < count; ++j) {
        largest[r] = op_maximum(largest[r], scores[row][j]);
      }
      float shift = largest[r] == LOWEST ? 0 : largest[r];
      float rescale = op_exp(before - shift);
      total[r] *= rescale;
      FOR_FEATURES sums[r][f] *= rescale;
      FOR_SCORES {
        uint j = s * LANES + lane;
        weights[row][j] = op_exp(scores[row][j] - shift);
      }
    }
    barrier();
    for (uint j = 0; j < count; ++j) {
      FOR_ROWS total[r] += weights[first_row + r][j];
      FOR_FEATURES {
        float v = READ(value, keys, first_key + j, features, f * LANES + lane);
        FOR_ROWS sums[r][f] += weights[first_row + r][j] * v;
      }
    }
  }

  FOR_ROWS FOR_FEATURES {
    uint i = first_query + first_row + r, feature = f * LANES + lane;
    if (i < queries_count && feature < features_count) {
      float mean = total[r] == 0 ? 0 : sums[r][f] / total[r];
      store_result(
          batch_result(batch) + queries_result(i) + features_result(feature),
          NARROW(mean));
    }
  }
}
