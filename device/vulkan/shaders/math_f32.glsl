// The format and the coefficients with which math.glsl works on f32. Each
// polynomial is a Chebyshev fit of the function named above it, highest power
// first.

#define real float
#define pair vec2
#define FRACTION_BITS 23
#define EXPONENT_BIAS 127
#define INFINITY f32_from_bits(0x7f800000u)
#define NAN f32_from_bits(0x7fc00000u)
#define power_of_two(n) f32_from_bits(uint((n) + EXPONENT_BIAS) << 23)

uvec2 wide_bits_of(float x) { return uvec2(bits_of(x), 0); }
// The upper half of the significand: a product of two is exact.
float upper_half(float x) { return f32_from_bits(bits_of(x) & 0xfffff000u); }

#define EXP_LIMIT 105.0  // Beyond it, exp is 0 or infinite.
#define LN2 vec2(0.6931472, -1.9046542e-09)
#define LN2_PARTS vec2(0.69314575, 1.4286068e-06)  // The first has 15 bits.
#define LOG2_E vec2(1.442695, 1.925963e-08)
#define LOG10_E vec2(0.4342945, -1.010305e-08)
#define TWO_THIRDS vec2(0.6666667, -1.9868216e-08)
#define HALF_PI vec2(1.5707964, -4.371139e-08)
// The first two have 12 bits, which leaves 12 for the multiple.
#define HALF_PI_PARTS vec3(1.57080078125, -4.4535846e-06, -8.705516e-10)
#define MAX_QUADRANTS 4096.0
#define ERROR_PER_QUADRANT 2.4e-7  // Over the unit in the last place.
#define REDUCTION_WORDS 4

// (exp(r) - 1 - r) / r^2 for |r| <= 0.35.
#define EXP_TERMS float[](0.0001989273, 0.0013934545, 0.00833331, \
    0.041666456, 0.16666667, 0.5)
// (2 atanh(s) - 2s - 2s^3/3) / s^5 in s^2 <= 0.0295.
#define LOG_TERMS float[](0.23049964, 0.28562197, 0.40000015)
// (sin(r) - r) / r^3 and (cos(r) - 1 + r^2/2) / r^4 in r^2 <= 0.62.
#define SIN_TERMS float[](2.7248366e-06, -0.00019840074, 0.008333332, \
    -0.16666667)
#define COS_TERMS float[](2.4546654e-05, -0.0013888297, 0.041666664)
// (atan(q) - q) / q^3 in q^2 <= 0.25.
#define ATAN_TERMS float[](0.04225686, -0.08235506, 0.110068806, -0.142798, \
    0.19999875, -0.33333334)
// erf(x) / x - 1 in x^2 <= 1.
#define ERF_TERMS float[](7.875875e-05, -0.00080168643, 0.0051890872, \
    -0.026854211, 0.11283594, -0.37612626, 0.12837917)
// erfc(x) exp(x^2) in (x - 2) / (x + 2), for x in [1, 6].
#define ERFC_TERMS float[](-0.0013484752, 0.006843287, 0.0038249968, \
    -0.07897179, 0.24165393, -0.42718592, 0.2553957)

#include "math.glsl"
