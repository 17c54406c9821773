"""The SIMD targets that are compiled: each is another copy of every loop."""

_TARGETS = "HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR"

SIMD_TARGETS_COPT = "'-DHWY_DISABLED_TARGETS=~(" + _TARGETS + ")'"

# These add dot products of bytes or of bf16, which only a few loops need.
_DOT_TARGETS = "HWY_AVX3_ZEN4|HWY_AVX3_DL|HWY_NEON_BF16"

DOT_TARGETS_COPT = "'-DHWY_DISABLED_TARGETS=~(" + _DOT_TARGETS + "|" + _TARGETS + ")'"
