// The operands and the epilogue of a matrix product, for a shader that has set
// `batch` and `end_depth`.

#include "product_operands.glsl"

#define OFFSET(x) (batch_##x(batch) + row_##x(i) + column_##x(j))
#define LOAD(x) x = load_##x(OFFSET(x));

// Takes the sum for row `i` and column `j` of the output.
void finish(uint i, uint j, Sum sum) {
  if (i >= row_count || j >= column_count) return;
#if IS_PARTIAL
  uint matrix = split * batch_count + batch;
  store_partial((matrix * row_count + i) * column_count + j, sum);
#else
  product = sum;
  EPILOGUE_INPUTS(LOAD)
  run_epilogue();
  store_result(OFFSET(result), finished);
#endif
}

#ifdef RUN
#define LOAD_QUAD(x) uvec4 x##_quad = load_quad_##x(OFFSET(x));
#define UNPACK(x) x = x##_from_bits(x##_quad[lane]);

// The same for RUN columns from `j`, which is a multiple of RUN.
void finish_run(uint i, uint j, Sum run[RUN]) {
#if FINISHES_QUADS
  if (i >= row_count || j >= column_count) return;
  EPILOGUE_INPUTS(LOAD_QUAD)
  uvec4 quad;
  [[unroll]] for (uint lane = 0; lane < 4; ++lane) {
    product = run[lane];
    EPILOGUE_INPUTS(UNPACK)
    run_epilogue();
    quad[lane] = bits_of(finished);
  }
  store_quad_result(OFFSET(result), quad);
#else
  [[unroll]] for (uint n = 0; n < RUN; ++n) finish(i, j + n, run[n]);
#endif
}
#endif
