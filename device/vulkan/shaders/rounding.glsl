// RoundToInt8 of quantized_ops.h. A block's peak is kept as bits, among which
// NaN is the largest.

const uint ROUNDED_BLOCK = 32;

uint raised_peak(uint peak, float x) {
  return max(peak, bits_of(x) & 0x7fffffff);
}

// The values of a block are level_of(x, rounding) * rounding.step.
struct Rounding {
  float inverse, step;
};
Rounding rounding_for(uint peak) {
  const uint LEAST = 127 - 120 << 23;
  float magnitude = f32_from_bits(peak);
  if (!is_finite(magnitude)) return Rounding(0, f32_from_bits(0x7fc00000));
  return Rounding(peak >= LEAST ? op_divide(127.0, magnitude) : 0,
                  op_divide(magnitude, 127.0));
}

float level_of(float x, Rounding rounding) {
  return roundEven(op_multiply(x, rounding.inverse));
}
