// How each dtype is held, and its conversions. A narrow integer is an int or a
// uint of the same value, and f16 and bf16 are their bits in a uint.

bool bool_from_bits(uint bits) { return bits != 0; }
int i8_from_bits(uint bits) { return bitfieldExtract(int(bits), 0, 8); }
int i16_from_bits(uint bits) { return bitfieldExtract(int(bits), 0, 16); }
int i32_from_bits(uint bits) { return int(bits); }
ivec2 i64_from_bits(uvec2 bits) { return ivec2(bits); }
uint u8_from_bits(uint bits) { return bits & 0xff; }
uint u16_from_bits(uint bits) { return bits & 0xffff; }
uint u32_from_bits(uint bits) { return bits; }
uvec2 u64_from_bits(uvec2 bits) { return bits; }
uint f16_from_bits(uint bits) { return bits & 0xffff; }
uint bf16_from_bits(uint bits) { return bits & 0xffff; }
float f32_from_bits(uint bits) { return uintBitsToFloat(bits); }

uint bits_of(bool x) { return uint(x); }
uint bits_of(int x) { return uint(x); }
uint bits_of(uint x) { return x; }
uint bits_of(float x) { return floatBitsToUint(x); }
uvec2 bits_of(ivec2 x) { return uvec2(x); }
uvec2 bits_of(uvec2 x) { return x; }

// These read bits, since a driver may fold isnan() to false.
bool is_nan(float x) { return (bits_of(x) & 0x7fffffff) > 0x7f800000; }
bool is_finite(float x) { return (bits_of(x) & 0x7fffffff) < 0x7f800000; }
bool sign_bit(float x) { return floatBitsToInt(x) < 0; }
float flip_sign(float x, bool flip) {
  return f32_from_bits(bits_of(x) ^ uint(flip) << 31);
}
bool is_nan(int x) { return false; }
bool is_nan(uint x) { return false; }
bool is_nan(ivec2 x) { return false; }
bool is_nan(uvec2 x) { return false; }

#if USES_F64
double f64_from_bits(uvec2 bits) { return packDouble2x32(bits); }
uvec2 bits_of(double x) { return unpackDouble2x32(x); }
bool is_nan(double x) {
  return less64(uvec2(0, 0x7ff00000), bits_of(x) & uvec2(~0, 0x7fffffff));
}
bool is_finite(double x) { return (bits_of(x).y & 0x7fffffff) < 0x7ff00000; }
bool sign_bit(double x) { return int(bits_of(x).y) < 0; }
double flip_sign(double x, bool flip) {
  return f64_from_bits(bits_of(x) ^ uvec2(0, uint(flip) << 31));
}
#endif

// `bits` >> `count`, rounded to nearest even.
uint round_off(uint bits, uint count) {
  return (bits + (1u << (count - 1)) - 1 + (bits >> count & 1)) >> count;
}

// `bits`, behind a zero that a driver cannot see.
uint hidden(uint bits) { return bits ^ push.first_group >> 31; }

#if ROUNDS_TO_F16
// A driver that saw through this could round the operation that gave `x`
// straight to f16, or take a cast to f16 and back for no change.
uint f32_to_f16(float x) {
  float wide = f32_from_bits(hidden(bits_of(x)));
  return hidden(packFloat2x16(f16vec2(float16_t(wide), 0)));
}
#elif CONVERTS_F16
// Hardware may round toward zero, so it is given a number that f16 holds. The
// sum with `large` rounds at f16's last bit.
uint f32_to_f16(float x) {
  float power = f32_from_bits(bits_of(x) & 0x7f800000);
  precise float large = clamp(power, 1.0 / 16384, 32768.0) * 8192;
  precise float magnitude = (abs(x) + large) - large;
  if (magnitude > 65504) magnitude = f32_from_bits(0x7f800000);
  uint bits = bitfieldInsert(bits_of(x), bits_of(magnitude), 0, 31);
  return packHalf2x16(vec2(f32_from_bits(bits), 0));
}
#else
// In integers, because hardware may round toward zero or flush subnormals.
uint f32_to_f16(float x) {
  uint magnitude = bits_of(x) & 0x7fffffff;
  uint exponent = magnitude >> 23;
  uint normal = min(round_off(magnitude - (112u << 23), 13), 0x7c00);
  uint subnormal = round_off(magnitude & 0x7fffff | 0x800000,
                             clamp(126 - exponent, 14, 25));
  uint bits = is_nan(x)        ? 0x7e00 | magnitude >> 13 & 0x3ff
              : exponent > 112 ? normal
                               : subnormal;
  return bits | bits_of(x) >> 16 & 0x8000;
}
#endif

#if CONVERTS_F16
float f16_to_f32(uint bits) { return unpackHalf2x16(bits).x; }
#else
float f16_to_f32(uint bits) {
  uint magnitude = bits & 0x7fff;
  uint bias = magnitude < 0x7c00 ? 112u << 23 : 224u << 23;
  uint wide = magnitude < 0x400 ? bits_of(float(magnitude) * (1.0 / 16777216))
                                : (magnitude << 13) + bias;
  return f32_from_bits(wide | (bits & 0x8000) << 16);
}
#endif

uint f32_to_bf16(float x) {
  return is_nan(x) ? bits_of(x) >> 16 | 0x40 : round_off(bits_of(x), 16);
}

float bf16_to_f32(uint bits) { return f32_from_bits(bits << 16); }
