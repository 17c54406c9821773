"""Fourier transforms, against numpy.fft, and the short-time ones against PyTorch."""

from functools import partial
from typing import Any

import dtypes
import numpy as np
from draw import WILD, Draw
from spec import Accuracy, Reference, Spec

# In the order of fft::Norm, and of PadMode.
NORMS = ("backward", "ortho", "forward")
PAD_MODES = {0: "constant", 1: "replicate", 2: "reflect", 4: "circular"}

TAKE_REALS = ("rfft", "ihfft", "rfftn")


def _operand(d: Draw, name: str) -> np.ndarray:
    dtype = d.likely_dtype("f" if name in TAKE_REALS else "fc")
    return d.array(dtype, d.shape(min_rank=1), values="finite")


def _length(d: Draw, longest: int) -> int:
    return d.pick([0, -2]) if d.chance(WILD) else d.integer(1, d.pick([9, longest]))


def along(name: str, d: Draw) -> tuple[Any, ...]:
    x = _operand(d, name)
    return x, d.maybe(_length(d, 300)), d.axis(x.ndim), d.integer(0, 2)


def over(name: str, d: Draw) -> tuple[Any, ...]:
    x = _operand(d, name)
    axes = d.maybe(d.distinct_axes(x.ndim))
    count = d.integer(1, x.ndim) if axes is None else len(axes)
    s = tuple(-1 if d.chance(0.2) else _length(d, 20) for _ in range(count))
    return x, d.maybe(s) or None, axes, d.integer(0, 2)


def _transform(name: str, x: Any, lengths: Any, axes: Any, norm: int) -> Any:
    return getattr(np.fft, name)(x, lengths, axes, NORMS[norm])


def _of_largest(reference: Reference) -> Accuracy:
    """Errors spread evenly over a result, so they scale with its largest element."""

    def magnitude(*arguments: Any) -> Any:
        return max(abs(reference(*arguments)).max(initial=0), 1)

    return Accuracy(8, 8, magnitude)


def _transform_spec(name: str) -> Spec:
    reference = partial(_transform, name)
    draw = partial(over if name.endswith("n") else along, name)
    return Spec(name, draw, reference, _of_largest(reference))


def frequencies(d: Draw) -> tuple[Any, ...]:
    spacing = 0.0 if d.chance(WILD) else d.pick([1.0, 0.1, -2.5, 1 / 44100])
    return _length(d, 300), spacing, d.dtype("f")


def _frequencies(name: str, n: int, spacing: float, dtype: np.dtype) -> Any:
    if n < 1:
        raise ValueError("no samples")
    return getattr(np.fft, name)(n, spacing).astype(dtype)


def shift(d: Draw) -> tuple[Any, ...]:
    x = d.array(shape=d.shape(min_rank=1))
    return x, d.axes(x.ndim)


def _framing(d: Draw, real: np.dtype, may_be_complex: bool) -> tuple[Any, ...]:
    n_fft = d.integer(2, d.pick([9, 40]))  # torch.istft cannot center frames of 1.
    weights = n_fft if d.flag() else d.integer(1, n_fft + d.chance(WILD))
    window = (1 + d.rng.random(weights)).astype(real)
    if may_be_complex and d.chance(0.2):
        window = window * np.exp(1j * window)
    if d.chance(0.2):
        window[0] = 0
    return n_fft, d.maybe(d.integer(1, weights + d.chance(WILD))), d.maybe(window)


def _signal(d: Draw, shape: tuple[int, ...], is_complex: bool) -> np.ndarray:
    dtype = dtypes.BY_NAME[d.pick(["c64", "c128"] if is_complex else ["f32", "f64"])]
    batch = (d.integer(1, 3),) if d.flag() else ()
    return d.array(dtype, batch + shape, values="finite")


def stft(d: Draw) -> tuple[Any, ...]:
    # PyTorch pads by less than the signal's length, as 21 is here.
    x = _signal(d, (d.integer(21, 120),), d.chance(0.3))
    framing = _framing(d, x.real.dtype, may_be_complex=True)
    return x, *framing, d.flag(), d.pick([*PAD_MODES]), d.flag(), d.maybe(d.flag())


def istft(d: Draw) -> tuple[Any, ...]:
    real, return_complex = d.pick([dtypes.F32, np.dtype(np.float64)]), d.chance(0.3)
    n_fft, hop, window = _framing(d, real, return_complex)
    bins = n_fft if return_complex or d.chance(0.3) else n_fft // 2 + 1
    x = _signal(d, (bins + d.chance(WILD), d.integer(2, 12)), is_complex=True)
    x = x.astype(np.result_type(real, np.complex64))
    length = d.maybe(d.integer(1, 80))
    return x, n_fft, hop, window, d.flag(), d.flag(), length, return_complex


def _with_torch(
    name: str, x: Any, n_fft: int, hop: Any, window: Any, **options: Any
) -> Any:
    """Computes in f64, which is PyTorch's widest, and gives x's precision."""
    import torch  # It is slow to load.

    def tensor(array: Any) -> Any:
        return torch.tensor(array.astype(complex if array.dtype.kind == "c" else float))

    weights = tensor(np.ones(n_fft) if window is None else window)
    try:
        y = getattr(torch, name)(
            tensor(x), n_fft, hop, len(weights), weights, **options
        ).numpy()
    except RuntimeError as error:
        raise ValueError(error) from None
    real = x.real.dtype
    return y.astype(np.result_type(real, np.complex64) if y.dtype.kind == "c" else real)


def _stft(*arguments: Any) -> Any:
    center, pad_mode, normalized, onesided = arguments[4:]
    return _with_torch(
        "stft",
        *arguments[:4],
        center=center,
        pad_mode=PAD_MODES[pad_mode],
        normalized=normalized,
        onesided=onesided,
        return_complex=True,
    )


def _istft(*arguments: Any) -> Any:
    names = ("center", "normalized", "length", "return_complex")
    options = dict(zip(names, arguments[4:], strict=True))
    return _with_torch("istft", *arguments[:4], **options)


TRANSFORMS = "fft ifft rfft irfft hfft ihfft fftn ifftn rfftn irfftn"

SPECS = [
    *map(_transform_spec, TRANSFORMS.split()),
    *(
        Spec(name, frequencies, partial(_frequencies, name), Accuracy(2))
        for name in ("fftfreq", "rfftfreq")
    ),
    Spec("fftshift", shift, np.fft.fftshift),
    Spec("ifftshift", shift, np.fft.ifftshift),
    Spec("stft", stft, _stft, _of_largest(_stft)),
    Spec("istft", istft, _istft, _of_largest(_istft)),
]
