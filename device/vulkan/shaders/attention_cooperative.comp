// Attention in f16 or bf16 on a GPU's matrix units, which multiply [M, K] by
// [K, N]. A subgroup owns M queries, and holds them and their sums as fragments.
// DEPTH is the keys' features and WIDTH the group's share of the values', both
// rounded up to whole fragments. Only the first HELD features of a query stay in
// registers.
//
// Which thread holds which element of a fragment is not specified, so scores and
// weights pass through the subgroup's own rows of shared memory, where LANES
// threads share each query. A weight is the sum of PIECES 16-bit numbers, which
// keeps nearly all the precision of f32.

#include "attention.glsl"

const uint M = UNIT_M, N = UNIT_N, K = UNIT_K;
const uint LANES = GROUP_SIZE / TILE_Q, SCORES = TILE_K / LANES;

// Shared memory is counted in units of 16 bytes, and its rows are padded to
// spread them over the banks. It holds the rest of the queries, the keys, the
// values and the subgroups' own rows; but at first, what is HELD of the queries.
const uint HELD_STRIDE = HELD / 8 + 1;
const uint REST_STRIDE = HELD < DEPTH ? (DEPTH - HELD) / 8 + 1 : 0;
const uint KEY_STRIDE = DEPTH / 8 + 1, VALUE_STRIDE = WIDTH / 8 + 1;
const uint OWN_STRIDE = PIECES * TILE_K / 8 + 1;
const uint KEYS = TILE_Q * REST_STRIDE, VALUES = KEYS + TILE_K * KEY_STRIDE;
const uint OWN = VALUES + TILE_K * VALUE_STRIDE;
shared uvec4 memory[max(KEYS + TILE_Q * HELD_STRIDE, OWN + TILE_Q * OWN_STRIDE)];

#ifndef Fragment  // Tests emulate the units that lavapipe lacks.
#define Fragment(T, rows, columns, use) \
  coopmat<T, gl_ScopeSubgroup, rows, columns, gl_MatrixUse##use>
#endif
#define Left Fragment(Half, M, K, A)
#define Right Fragment(Half, K, N, B)
#define Sums Fragment(float, M, N, Accumulator)
#define BY_ROWS gl_CooperativeMatrixLayoutRowMajor
#define BY_COLUMNS gl_CooperativeMatrixLayoutColumnMajor
#define FOR_FEATURES [[UNROLL]] for (uint f = 0; f < WIDTH / N; ++f)
#define FOR_SCORES [[unroll]] for (uint s = 0; s < SCORES; ++s)
#define FOR_PIECES [[unroll]] for (uint p = 0; p < PIECES; ++p)
// Runs over this thread's share `q` of the quads in its row of a fragment.
#define FOR_QUADS                                            \
  [[unroll]] for (uint q = lane, first = 0; first < N / 4;   \
                  first += LANES, q += LANES)                \
    if (LANES <= N / 4 || q < N / 4)

uint thread = gl_LocalInvocationID.x;
uint lane = gl_SubgroupInvocationID / M;
uint first_row = gl_SubgroupID * M;
uint row = first_row + gl_SubgroupInvocationID % M;
uint own_rows = OWN + first_row * OWN_STRIDE, own_row = OWN + row * OWN_STRIDE;
uint first_feature = feature_tile * WIDTH;

// Runs over this thread's share of a tile's units: the `part`th is at `y`, `x`.
#define PARTS(rows, columns) ((rows * columns / 8 + GROUP_SIZE - 1) / GROUP_SIZE)
#define FOR_UNITS(rows, columns, statement)                                 \
  [[UNROLL]] for (uint part = 0; part < PARTS(rows, columns); ++part) {     \
    uint n = part * GROUP_SIZE + thread;                                    \
    uint y = n / (columns / 8), x = n % (columns / 8);                      \
    if (rows * columns / 8 % GROUP_SIZE == 0 || y < rows) statement;        \
  }
// Outside a matrix, another unit is read and then cleared, so that no load waits
// on a branch.
#define FETCH(name, rows, y, limit, columns, column)                       \
  load_quad_##name(batch_##name(batch) + rows##_##name(min(y, limit - 1)) + \
                   min(column, columns##_count - 8))
#define CLEARED(unit, is_inside) ((is_inside) ? (unit) : uvec4(0))

uvec4 key_units[PARTS(TILE_K, DEPTH)], value_units[PARTS(TILE_K, WIDTH)];
Left queries[HELD / K];
Sums sums[WIDTH / N];
float largest = LOWEST, total = 0;  // The total is of this lane's keys.

// Where unit `x` of the group's query `y` is staged.
uint query_unit(uint y, uint x) {
  return x < HELD / 8 ? KEYS + y * HELD_STRIDE + x
                      : y * REST_STRIDE + x - HELD / 8;
}

Left staged_query(uint d) {
  Left query;
  coopMatLoad(query, memory, query_unit(first_row, d / 8),
              d < HELD ? HELD_STRIDE : REST_STRIDE, BY_ROWS);
  return query;
}

void read_queries() {
  uvec4 units[PARTS(TILE_Q, DEPTH)];
  FOR_UNITS(TILE_Q, DEPTH, units[part] =
      FETCH(query, queries, first_query + y, queries_count, depth, x * 8))
  FOR_UNITS(TILE_Q, DEPTH, memory[query_unit(y, x)] =
      CLEARED(units[part], x * 8 < depth_count))
  barrier();
  [[UNROLL]] for (uint d = 0; d < HELD; d += K) queries[d / K] = staged_query(d);
}

void fetch_tile(uint first_key) {
  FOR_UNITS(TILE_K, DEPTH, key_units[part] =
      FETCH(key, keys, first_key + y, end, depth, x * 8))
  FOR_UNITS(TILE_K, WIDTH, value_units[part] =
      FETCH(value, keys, first_key + y, end, features, first_feature + x * 8))
}

void stage_tile(uint first_key) {
  FOR_UNITS(TILE_K, DEPTH, memory[KEYS + y * KEY_STRIDE + x] =
      CLEARED(key_units[part], x * 8 < depth_count))
  FOR_UNITS(TILE_K, WIDTH, memory[VALUES + y * VALUE_STRIDE + x] =
      CLEARED(value_units[part], first_key + y < end))
}

void multiply_keys() {
  [[UNROLL]] for (uint j = 0; j < TILE_K; j += N) {
    Sums products = Sums(0.0);
    [[UNROLL]] for (uint d = 0; d < DEPTH; d += K) {
      Right keys;
      coopMatLoad(keys, memory, KEYS + j * KEY_STRIDE + d / 8, KEY_STRIDE,
                  BY_COLUMNS);
      if (HELD == DEPTH || d < HELD) {
        products = coopMatMulAdd(queries[d / K], keys, products);
      } else {
        products = coopMatMulAdd(staged_query(d), keys, products);
      }
    }
    coopMatStore(products, memory, own_rows + j / 4, OWN_STRIDE, BY_ROWS);
  }
}

float scores[SCORES];

void score(uint first_key) {
  subgroupBarrier();
  uint i = clamp_query(first_query + row), j = first_key + lane * SCORES;
  [[unroll]] for (uint s = 0; s < SCORES; s += 4) {
    vec4 products = uintBitsToFloat(memory[own_row + (lane * SCORES + s) / 4]);
    [[unroll]] for (uint e = 0; e < 4; ++e) {
      scores[s + e] = score_of(products[e], i, min(j + s + e, end - 1));
    }
  }
  subgroupBarrier();
  if (first_key + TILE_K > seen_by(first_query + first_row)) {
    int seen = int(seen_by(i) - j);
    FOR_SCORES if (int(s) >= seen) scores[s] = LOWEST;
  }
}

#define FOLD_LANES(value, combine)                                          \
  [[unroll]] for (uint distance = M; distance < M * LANES; distance *= 2) { \
    value = combine(value, subgroupShuffleXor(value, distance));            \
  }

// Raises `largest` to the tile's scores, and rescales the sums to match.
void rescale() {
  float before = largest;
  FOR_SCORES largest = max(largest, scores[s]);
  FOLD_LANES(largest, max)
  float factor = quick_weight(before, shift_for(largest));
  total = op_multiply(total, factor);
  FOR_QUADS memory[own_row + q] = uvec4(bits_of(factor));
  subgroupBarrier();
  Sums factors;
  coopMatLoad(factors, memory, own_rows, OWN_STRIDE, BY_ROWS);
  subgroupBarrier();
  FOR_FEATURES sums[f] = sums[f] * factors;
}

#if PIECES == 2
const float GAIN = 32768;  // Keeps small weights above f16's subnormals.
const uint DIGITS = 11;
uint pack(vec2 x) { return packHalf2x16(x); }
#else
const float GAIN = 1;
const uint DIGITS = 8;
uint pack(vec2 x) { return bits_of(x.x) >> 16 | bits_of(x.y) & 0xffff0000; }
#endif

// Takes the next piece out of `rest`. It leaves some, since a piece of 0 would
// turn an infinite value into NaN.
float take_piece(inout float rest) {
  float less = op_multiply(rest, 1 - 1.0 / (1 << DIGITS));
  float piece = f32_from_bits(bits_of(less) & ~0u << 24 - DIGITS);
  rest = op_subtract(rest, piece);
  return piece;
}

void weigh() {
  float shift = shift_for(largest);
  [[unroll]] for (uint s = 0; s < SCORES; s += 8) {
    uvec4 pieces[PIECES];
    [[unroll]] for (uint e = 0; e < 4; ++e) {
      vec2 rest = vec2(quick_weight(scores[s + 2 * e], shift),
                       quick_weight(scores[s + 2 * e + 1], shift)) * GAIN;
      total = op_add(total, op_add(rest.x, rest.y));
      [[unroll]] for (uint p = 0; p + 1 < PIECES; ++p) {
        pieces[p][e] = pack(vec2(take_piece(rest.x), take_piece(rest.y)));
      }
      pieces[PIECES - 1][e] = pack(rest);
    }
    FOR_PIECES memory[own_row + (p * TILE_K + lane * SCORES + s) / 8] = pieces[p];
  }
  subgroupBarrier();
}

void add_values() {
  [[UNROLL]] for (uint j = 0; j < TILE_K; j += K) {
    Left weights[PIECES];
    FOR_PIECES {
      coopMatLoad(weights[p], memory, own_rows + (p * TILE_K + j) / 8,
                  OWN_STRIDE, BY_ROWS);
    }
    FOR_FEATURES {
      Right values;
      coopMatLoad(values, memory, VALUES + j * VALUE_STRIDE + f * N / 8,
                  VALUE_STRIDE, BY_ROWS);
      FOR_PIECES sums[f] = coopMatMulAdd(weights[p], values, sums[f]);
    }
  }
}

void finish_quad(uint i, uint feature, vec4 quad) {
#if IS_SPLIT || !HAS_RESULT_QUADS
  [[unroll]] for (uint e = 0; e < 4; ++e) {
    finish(i, feature + e, largest, total, quad[e]);
  }
#else
  uvec4 bits;
  [[unroll]] for (uint e = 0; e < 4; ++e) bits[e] = averaged(quad[e], total);
  store_quad_result(result_offset(i, feature), bits);
#endif
}

// The sums pass through the subgroup's rows too, TILE_K features at a time.
void finish_rows() {
  FOLD_LANES(total, op_add)
  uint i = first_query + row;
  [[UNROLL]] for (uint first = 0; first < WIDTH; first += TILE_K) {
    uint count = min(TILE_K, WIDTH - first);
    subgroupBarrier();
    [[UNROLL]] for (uint n = 0; n < count; n += N) {
      coopMatStore(sums[(first + n) / N], memory, own_rows + n / 4, OWN_STRIDE,
                   BY_ROWS);
    }
    subgroupBarrier();
    [[dont_unroll]] for (uint q = lane; q < count / 4; q += LANES) {
      uint feature = first_feature + first + q * 4;
      if (i < queries_count && feature < features_count) {
        finish_quad(i, feature, uintBitsToFloat(memory[own_row + q]));
      }
    }
  }
}

void main() {
  uint group_end = min(end, seen_by(first_query + TILE_Q - 1));
  uint own_end = first_query + first_row < queries_count
                     ? seen_by(first_query + first_row + M - 1)
                     : 0;
  if (READS_AHEAD != 0 && begin < group_end) fetch_tile(begin);
  read_queries();
  barrier();
  FOR_FEATURES sums[f] = Sums(0.0);
  for (uint first_key = begin; first_key < group_end; first_key += TILE_K) {
    if (READS_AHEAD == 0) fetch_tile(first_key);
    stage_tile(first_key);
    barrier();
    if (READS_AHEAD != 0) fetch_tile(first_key + TILE_K);
    // A subgroup that sees none of the tile still meets every subgroupBarrier(),
    // which lavapipe takes for a barrier of the group.
    if (first_key < own_end) multiply_keys();
    score(first_key);
    rescale();
    weigh();
    if (first_key < own_end) add_values();
    barrier();
  }
  finish_rows();
}
