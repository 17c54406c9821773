// Runs the program on four neighbouring elements per thread, with one wide load
// or store for each operand. Rows are counted as padded to whole quads.

#define LOAD(x) uvec4 x##_quad = load_quad_##x(element_##x(index));
#define DECLARE(x) uvec4 x##_quad;
#define UNPACK(x) x = x##_from_bits(x##_quad[lane]);
#define PACK(x) x##_quad[lane] = bits_of(x);
#define STORE_QUAD(x) store_quad_##x(element_##x(index), x##_quad);
#define STORE_LANE(x) \
  store_##x(element_##x(index) + lane, x##_from_bits(x##_quad[lane]));

void main() {
  uint index = thread_number() * 4;
  if (index >= element_count) return;
  INPUTS(LOAD)
  OUTPUTS(DECLARE)
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    INPUTS(UNPACK)
    run_program();
    OUTPUTS(PACK)
  }
  uint left = row_length - element_place(index);
  if (left >= 4) {
    OUTPUTS(STORE_QUAD)
  } else {
    [[dont_unroll]] for (uint lane = 0; lane < left; ++lane) {
      OUTPUTS(STORE_LANE)
    }
  }
}
