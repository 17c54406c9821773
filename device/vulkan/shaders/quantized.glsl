// Reads a backend::QuantizedMatrix, COLUMNS columns from `j` at once. A vector
// has a lane for each, and a compiler drops the lanes that are not used.

const uint PANEL = 16, UNIT = 32, HIGH_BITS = BITS - LOW_BITS;

#define PART_OFFSET(j, count, i) ((j / PANEL * (count) + (i)) * PANEL + j % PANEL)
#if COLUMNS == 4
#define LOAD_PART(x, j, count, i) load_quad_##x(PART_OFFSET(j, count, i))
#else
#define LOAD_PART(x, j, count, i) \
  uvec4(bits_of(load_##x(PART_OFFSET(j, count, i))))
#endif

uvec4 read_word(uint j, uint unit, uint word) {
  return LOAD_PART(codes, j, unit_count * BITS, unit * BITS + word);
}

// Which of a unit's words hold the codes from 4 * `quad`: one in each plane.
uint low_word(uint quad) { return quad * LOW_BITS / 8; }
uint high_word(uint quad) {
  return HIGH_BITS == 0 ? low_word(quad) : LOW_BITS + quad * HIGH_BITS / 8;
}

uvec4 plane_of(uvec4 word, uint bits, uint quad) {
  return word >> quad * bits % 8 & ((1u << bits) - 1) * 0x01010101u;
}
// Those four codes, as the bytes of each lane.
uvec4 codes_of(uvec4 low, uvec4 high, uint quad) {
  return plane_of(low, LOW_BITS, quad) |
         plane_of(high, HIGH_BITS, quad) << LOW_BITS;
}

int whole_level_of(uint code) {
#ifdef LEVELS
  int word = code < 8 ? (code < 4 ? LEVELS.x : LEVELS.y)
                      : (code < 12 ? LEVELS.z : LEVELS.w);
  return bitfieldExtract(word, int(code % 4 * 8), 8);
#else
  return int(code);
#endif
}
float level_of(uint code) { return float(whole_level_of(code)); }

// What the codes of a block share, as the bits that were loaded.
struct Block {
  uvec4 scale, zero_point, offset, scale_factor, offset_factor;
};
const Block NO_BLOCK = Block(uvec4(0), uvec4(0), uvec4(0), uvec4(0), uvec4(0));

// The one that holds code `k`.
Block read_block(uint j, uint k) {
  Block block = NO_BLOCK;
  uint number = k;
  take(number, block_length);
  uint group = number;
#if HAS_FACTORS
  take(group, group_length);
  block.scale_factor = LOAD_PART(scale_factors, j, block_count, number);
#if HAS_OFFSETS
  block.offset_factor = LOAD_PART(offset_factors, j, block_count, number);
#endif
#else
  uint group_count = block_count;
#endif
  block.scale = LOAD_PART(scales, j, group_count, group);
#if HAS_OFFSETS
  block.offset = LOAD_PART(offsets, j, group_count, group);
#endif
#if HAS_ZERO_POINTS
  block.zero_point = LOAD_PART(zero_points, j, block_count, number);
#endif
  return block;
}

float scale_of(uint bits, uint factor) {
  float scale = WIDEN_SCALE(scales_from_bits(bits));
  return HAS_FACTORS != 0 ? scale * float(i8_from_bits(factor)) : scale;
}

// The sum of a column's values in `block`, each times a number, from the sum of
// its levels times those numbers and from the sum of the numbers.
float scaled(Block block, uint lane, float levels, float numbers) {
  float zero_point = float(block.zero_point[lane] + ZERO_POINT);
  if (HAS_ZERO_POINTS != 0 || ZERO_POINT != 0) levels -= zero_point * numbers;
  float sum = scale_of(block.scale[lane], block.scale_factor[lane]) * levels;
#if HAS_OFFSETS
  sum += scale_of(block.offset[lane], block.offset_factor[lane]) * numbers;
#endif
  return sum;
}
