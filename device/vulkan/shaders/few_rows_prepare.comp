// Normalizes or rounds the rows of a product, for a shader that does neither. A
// thread gives one element.

#include "rounding.glsl"

uint row = thread_number() / depth_count;

float value_at(uint k) {
  float value = WIDEN(load_a(row_a(row) + depth_a(k)));
#if NORMALIZES
  value *= 1 / sqrt(load_squares(row) / float(depth_count) + epsilon);
  value *= load_gain(k);
#endif
  return value;
}

void main() {
  if (row >= row_count) return;
  uint k = thread_number() % depth_count;
  float value = value_at(k);
#if ROUNDS
  uint peak = 0, first = k - k % ROUNDED_BLOCK;
  for (uint n = first; n < min(first + ROUNDED_BLOCK, depth_count); ++n) {
    peak = raised_peak(peak, value_at(n));
  }
  Rounding rounding = rounding_for(peak);
  value = level_of(value, rounding) * rounding.step;
#endif
  store_result(thread_number(), value);
}
