"""NumPy's dtypes under strida's names."""

import ml_dtypes
import numpy as np


def _named(**types: type) -> dict[str, np.dtype]:
    return {name: np.dtype(scalar_type) for name, scalar_type in types.items()}


COMPUTING = _named(
    bool=np.bool_,
    i8=np.int8,
    i16=np.int16,
    i32=np.int32,
    i64=np.int64,
    u8=np.uint8,
    u16=np.uint16,
    u32=np.uint32,
    u64=np.uint64,
    f16=np.float16,
    bf16=ml_dtypes.bfloat16,
    f32=np.float32,
    f64=np.float64,
    c64=np.complex64,
    c128=np.complex128,
)
STORAGE_ONLY = _named(
    f8e4m3fn=ml_dtypes.float8_e4m3fn,
    f8e4m3fnuz=ml_dtypes.float8_e4m3fnuz,
    f8e5m2=ml_dtypes.float8_e5m2,
    f8e5m2fnuz=ml_dtypes.float8_e5m2fnuz,
    f8e8m0=ml_dtypes.float8_e8m0fnu,
    f6e2m3=ml_dtypes.float6_e2m3fn,
    f6e3m2=ml_dtypes.float6_e3m2fn,
    f4e2m1=ml_dtypes.float4_e2m1fn,
    i4=ml_dtypes.int4,
    u4=ml_dtypes.uint4,
    i2=ml_dtypes.int2,
    u2=ml_dtypes.uint2,
)
BY_NAME = COMPUTING | STORAGE_ONLY
NAMES = {dtype: name for name, dtype in BY_NAME.items()}

BOOL, I64, F16, BF16, F32, F64 = (
    BY_NAME[name] for name in ("bool", "i64", "f16", "bf16", "f32", "f64")
)


def kind(dtype: np.dtype) -> str:
    """One of b, i, u, f and c, also for the types of ml_dtypes."""
    return "f" if dtype == BF16 else NAMES[dtype][0]


def is_storage_only(dtype: np.dtype) -> bool:
    return NAMES[dtype] in STORAGE_ONLY


def in_memory(dtype: np.dtype) -> np.dtype:
    """The dtype with strida's bytes: it holds a small integer in a whole one."""
    if is_storage_only(dtype) and kind(dtype) != "f":
        return BY_NAME[kind(dtype) + "8"]
    return dtype
