"""The SIMD targets that are compiled: each is another copy of every loop."""

_TARGETS = "HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR"

SIMD_TARGETS_COPT = "'-DHWY_DISABLED_TARGETS=~(" + _TARGETS + ")'"
