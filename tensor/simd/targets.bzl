"""The SIMD targets that are compiled: each is another copy of every loop."""

def _only(*more):
    targets = more + ("HWY_AVX3|HWY_AVX2|HWY_SSE2|HWY_NEON_WITHOUT_AES|HWY_EMU128|HWY_SCALAR",)
    return "'-DHWY_DISABLED_TARGETS=~(" + "|".join(targets) + ")'"

SIMD_TARGETS_COPT = _only()

# These add dot products of bytes, and then of bf16, which only a few loops need.
BYTE_DOT_TARGETS_COPT = _only("HWY_AVX3_DL", "HWY_NEON_BF16")
DOT_TARGETS_COPT = _only("HWY_AVX3_ZEN4", "HWY_AVX3_DL", "HWY_NEON_BF16")
