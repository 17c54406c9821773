"""Single nodes where ONNX's node tests are thin: older opsets, combinations of
attributes, other dtypes, negative axes, and empty and scalar tensors.

Rows keep clear of onnxruntime's own faults, such as an integer maximum of nothing,
a negative axis of an empty tensor, or a ConvTranspose that grows by a whole stride.
"""

import numpy as np
from case_table import One, Row, X

FLAG = One(None, 0, 1)
AXIS = One(None, 0, 1, 2, -1, -3)
ANY = One(X(), X(0, 3), X(5), X(2, 3, 4))
CUBE = One(X(2, 3, 4), X(2, 3, 4), X(1, 5, 1), X(0, 3, 4), X(2, 3, 0))
IMAGE = One(X(2, 4, 5, 7), X(1, 4, 6, 6), X(0, 4, 5, 7))
POSITIVE = X(2, 3, 4, low=1)
SAME = One("VALID", "SAME_UPPER", "SAME_LOWER")
PADS = One(None, [1, 0, 0, 1], [1, 1, 1, 1])
STEPS = One(None, [2, 1], [2, 3])
MAPPING = One(None, "pytorch_half_pixel", "asymmetric")
ROUNDING = One(None, "floor", "ceil", "round_prefer_ceil")
FLOATS = "f4 f8 f2"
MIN, MAX = -(2**63), 2**63 - 1
HALF = np.float32(0.5)
# Corners: within an image of 9 by 8, past it, outside it, and of no size.
REGIONS = np.array(
    [[0, 0, 7, 8], [1.3, 2.1, 4.4, 6.2], [-3.1, 4.3, 11.2, 12.4], [20, 20, 23, 24], [2.2, 3, 2.2, 3]],
    np.float32,
)  # fmt: skip


def indices(*shape: int, size: int) -> X:
    return X(*shape, low=-size, high=size - 1, dtype="i8")


def floats(*shape: int, low: int = -3) -> X:
    return X(*shape, low=low, dtype="f4")


def recurrent(operator: str, gates: int, directions: int, **named: object) -> Row:
    state = One(None, X(directions, 3, 2))
    return Row(
        operator, X(4, 3, 5, low=-1, high=1), X(directions, gates * 2, 5, low=-1, high=1),
        X(directions, gates * 2, 2, low=-1, high=1), One(None, X(directions, gates * 4)),
        One(None, X(3, low=0, high=4, dtype="i4")), state, outputs=One(1, 3),
        dtypes="f4", hidden_size=2, initial_c=state, P=One(None, X(directions, 6)),
        direction="bidirectional" if directions == 2 else One(None, "reverse"),
        clip=One(None, 0.75), input_forget=FLAG, linear_before_reset=FLAG, **named,  # type: ignore[arg-type]
    )  # fmt: skip


# fmt: off
ROWS = [
    # Elementwise.
    Row("Abs Neg Sign Floor Ceil Round Relu Sigmoid Tanh Exp Softplus Softsign Mish "
        "HardSwish Not BitwiseNot IsNaN Identity Shape Size Transpose", ANY),
    Row("Erf", ANY, dtypes="f4"),
    Row("Erf", X(5), dtypes="i8", opsets=[9], by_reference=True),
    Row("Elu Selu Celu LeakyRelu HardSigmoid ThresholdedRelu Swish Shrink Gelu", ANY,
        alpha=One(None, 0.5, 2.0), beta=One(None, 0.25), gamma=One(None, 2.0),
        bias=One(None, 1.0), lambd=One(None, 1.5), approximate=One(None, "tanh")),
    Row("Add Sub Mul Equal Less GreaterOrEqual And Xor BitwiseOr", CUBE, One(X(), X(1, 1, 1, 1))),
    Row("Div Mod", X(2, 3, 4, low=-9, high=9), One(X(4, low=1), X(low=1)), fmod=1),
    Row("Div Mod", X(9, low=-9, high=9), X(9, low=-4, high=-1), dtypes="i4 i8 i1", fmod=FLAG),
    Row("Max Min Sum Mean", X(2, 1, 4), X(3, 1), X(), opsets=range(8, 28)),
    Row("Pow", POSITIVE, One(X(4, low=0), X(low=2), X(1, 1, 1, 1, low=2))),
    Row("Pow", POSITIVE, One(2, 3.0, 0.5, [-1], floats(4), indices(4, size=3)), opsets=range(12, 28)),
    Row("PRelu", X(2, 3, 4), One(X(), X(4), X(3, 1))),
    Row("Clip", ANY, min=One(None, -1.0), max=One(None, 1.5), dtypes="f4"),
    Row("Clip", ANY, One(None, X()), One(None, X()), opsets=range(11, 28)),
    Row("Where", X(2, 1, 4), One(floats(3, 1), floats(0, 1)), floats()),
    Row("BitShift", X(7, high=200), X(7, high=7), direction=One("LEFT", "RIGHT")),
    Row("Cast", One(X(low=0), X(0), X(9, low=0, high=99)), to=One(1, 2, 3, 6, 7, 9, 10, 11, 13)),
    Row("Dropout", ANY, ratio=One(None, 0.25), dtypes="f4"),
    # Reductions and normalizations.
    Row("ReduceSum ReduceMax ReduceMin ReduceProd ReduceL1 ReduceL2 ReduceSumSquare", CUBE,
        axes=One(None, [1], [2, 0]), keepdims=FLAG, dtypes="f4 f8"),
    Row("ReduceSum ReduceMax ReduceMin ReduceProd", X(2, 3, 4), axes=One([-2], [-1, 0]), keepdims=FLAG),
    Row("ReduceMean ReduceLogSum ReduceLogSumExp", POSITIVE,
        axes=One(None, [1], [-1, 1]), keepdims=FLAG, dtypes=FLOATS),
    Row("ReduceSum ReduceMax ReduceL1 ReduceSumSquare ReduceMean", One(X(), X(2, 3)),
        axes=One(None, []), keepdims=FLAG, noop_with_empty_axes=FLAG, opsets=[18]),
    Row("ArgMax ArgMin", One(X(2, 3, 4), X(3, 9, 1)), axis=AXIS, keepdims=FLAG, select_last_index=FLAG),
    Row("CumSum CumProd", CUBE, One(0, -1, np.int32(1)), exclusive=FLAG, reverse=FLAG),
    Row("Softmax LogSoftmax Hardmax", CUBE, axis=AXIS),
    Row("LpNormalization", X(2, 3, 4), axis=AXIS, p=One(None, 1)),
    Row("TopK", X(3, 4, 5), k=One(1, 3), opsets=[7], axis=AXIS, outputs=2),
    Row("TopK", X(3, 4, 5), One([0], [1], [3]), opsets=range(10, 28), axis=AXIS, largest=FLAG, outputs=2),
    Row("BatchNormalization", One(IMAGE, X(3, 4), X(2, 4, 3)), X(4), X(4), X(4), X(4, low=1), epsilon=One(None, 0.5)),
    Row("BatchNormalization", X(3, 4, 2), X(4, 2), X(4, 2), X(4, 2), X(4, 2, low=1), spatial=0, opsets=[7]),
    Row("InstanceNormalization", One(IMAGE, X(2, 4, 3)), X(4), X(4), epsilon=One(None, 0.5)),
    Row("GroupNormalization", One(X(2, 4, 5, 7), X(2, 4, 3)), X(4), X(4), num_groups=One(1, 2, 4), opsets=[21]),
    Row("LayerNormalization RMSNormalization", One(X(2, 3, 4), X(0, 3, 4)), X(4), axis=One(None, 2), epsilon=0.5),
    Row("LayerNormalization", X(2, 3, 4), One(X(3, 4), X(4)), One(None, X(3, 4)), axis=One(1, -2), outputs=One(1, 3), dtypes="f4"),
    Row("LRN", IMAGE, size=One(1, 3, 5), alpha=0.5, beta=One(None, 0.5), bias=One(None, 2.0)),
    Row("MeanVarianceNormalization", X(2, 4, 5, 7), axes=One(None, [1, 2], [-1]), dtypes="f4"),
    Row("NegativeLogLikelihoodLoss SoftmaxCrossEntropyLoss", X(6, 4, 2), X(6, 2, low=0, dtype="i8"),
        One(None, X(4, low=1)), ignore_index=One(None, 1), reduction=One(None, "sum", "none"), outputs=One(1, 2)),
    # Shapes.
    Row("Reshape", X(2, 3, 4), One([0, -1], [-1, 4], [0, 0, 2, 2], [0, 2, -1])),
    Row("Reshape", X(0, 3, 4), One([-1, 4], [0, 0, 2, 2], [-1])),
    Row("Reshape", One(X(), X(1, 1)), One([], [1], [-1, 1]), allowzero=FLAG),
    Row("Flatten", CUBE, axis=One(None, 0, 3)),
    Row("Flatten", CUBE, axis=One(-1, -3), opsets=range(11, 28)),
    Row("Shape", ANY, start=One(None, 1, -1, -9), end=One(None, 0, -1, 9)),
    Row("Squeeze", One(X(1, 3, 1), X(1, 0, 1)), axes=One(None, [0], [-1, 0])),
    Row("Unsqueeze", ANY, axes=One([0], [-1], [1, 0], [-1, 0])),
    Row("Expand", One(X(), X(3, 1), X(1, 1, 1)), One([], [1], [2, 1, 4], [0])),
    Row("Tile", CUBE, One([1, 1, 1], [2, 1, 3], [1, 0, 2])),
    Row("Concat", X(2, 3, 4), One(X(2, 0, 4), X(2, 1, 4)), X(2, 2, 4), axis=One(1, -2)),
    Row("Concat", X(2, 0), X(2, 3), X(2, 0), axis=One(1, -1)),
    Row("Split", One(X(2, 6), X(0, 6)), axis=One(1, -1), split=One([1, 2, 3], [0, 6, 0]), outputs=3),
    Row("Split", One(X(6, 2), X(0, 2)), outputs=3, opsets=range(7, 18)),
    Row("Split", One(X(6), X(7), X(5)), num_outputs=3, outputs=3, opsets=[18]),
    Row("Slice", CUBE, starts=One([0, 1], [-2, 9], [MIN, -9]), ends=One([MAX, -1], [1, 0], [9, 3]), axes=One(None, [2, 0], [-1, 1])),
    Row("Slice", X(5, 2), [-9], [MIN], [0], [-1], opsets=[10]),
    Row("Slice", X(5, 2), One([-1], [9], [-9], [2]), One([MIN], [-9], [0], [3]), [0], One([-1], [-2], [MIN], [3]), opsets=range(10, 28)),
    Row("Slice", X(5, 2), [-2], One([MAX], [2**31 - 1]), [0], [-1], opsets=range(10, 28)),
    Row("Pad", X(3, 4), pads=One([1, 0, 2, 1], [0, -1, 1, 2], [-1, 2, 0, -1]), value=One(None, 1.5), constant_value=One(None, X())),
    Row("Pad", One(X(4, 5), X(0, 5)), pads=One([0, 2, 0, 1], [0, -1, 0, 2]), mode=One("reflect", "edge")),
    Row("Pad", X(3, 4), One([2, 1], [5, 9]), None, One([-1], [0]), mode=One("wrap", "edge"), opsets=range(19, 28), by_reference=True),
    Row("CenterCropPad", X(4, 5, 3), One([7, 2], [1, 8]), axes=One([0, 1], [-1, 0])),
    Row("DepthToSpace SpaceToDepth", One(X(2, 8, 2, 4), X(0, 4, 2, 2)), blocksize=2, mode=One(None, "CRD")),
    Row("Trilu", CUBE, One(None, -1, 2, 9, -9), upper=FLAG),
    Row("EyeLike", One(X(3, 4), X(0, 2)), k=One(None, -1, 5), dtype=One(None, 7)),
    Row("Range", X(), X(), One(X(low=1), X(low=-2, high=-1)), opsets=[11]),
    Row("ConstantOfShape", One([], [0, 2], [2, 3])),
    # Indexing.
    Row("Gather", X(3, 3, 4), One(indices(size=3), indices(0, size=3), indices(2, 2, size=3)), axis=AXIS),
    Row("GatherElements", X(3, 3, 4), One(indices(2, 3, 2, size=3), indices(0, 1, 1, size=3)), axis=AXIS),
    Row("GatherND", X(2, 3, 4), One(indices(2, 1, size=2), indices(2, 5, 2, size=2), indices(2, 0, 1, size=2)), batch_dims=FLAG),
    Row("Scatter ScatterElements", X(3, 3, 4), indices(2, 3, 2, size=3), X(2, 3, 2), axis=AXIS),
    Row("ScatterElements", X(3, 4), indices(3, 2, size=3), X(3, 2), axis=FLAG, reduction=One("add", "mul", "min", "max"), opsets=[18], dtypes="f4 i4 u1"),
    Row("ScatterND", X(3, 3, 4), [[0, -1], [2, 1]], X(2, 4), reduction=One(None, "add", "mul")),
    Row("ScatterND", X(3, 4), indices(0, 1, size=3), X(0, 4)),
    Row("OneHot", indices(2, 3, size=6), One(4, [4]), floats(2), axis=AXIS, opsets=[11]),
    Row("ReverseSequence", X(3, 3, 2), X(3, low=1, dtype="i8"), batch_axis=0, time_axis=1),
    Row("Compress", X(3, 3, 4), One(X(3, dtype="?"), X(2, dtype="?"), X(0, dtype="?")), axis=AXIS),
    Row("NonZero", One(CUBE, X(5))),
    Row("Unique", One(X(6, 2, 1, low=0, high=1), X(0, 2, 1)), axis=One(None, 0), sorted=FLAG, outputs=One(1, 4)),
    # Products and windows.
    Row("MatMul", One(X(3), X(2, 3), X(2, 1, 4, 3)), One(X(3), X(3, 2), X(5, 3, 1))),
    Row("MatMul", One(X(0, 3), X(2, 4, 3)), One(X(3, 0), X(3, 2))),
    Row("MatMul Gemm", X(2, 0), X(0, 3), C=X(3)),
    Row("Gemm", X(3, 3), X(3, 3), One(X(), X(3), X(3, 1), X(3, 3)), transA=FLAG, transB=FLAG, alpha=One(None, 2.0), beta=One(None, 0.0, -1.0)),
    Row("Einsum", X(2, 3, 3), X(2, 3, 3), equation=One("bij, bjk -> bik", "...ii,...jk->...k", "aBc,acD->DB", "bij,bij->")),
    Row("Conv", IMAGE, One(X(6, 2, 3, 2), X(2, 2, 1, 1)), group=2, pads=PADS, strides=STEPS, dilations=One(None, [2, 2])),
    Row("Conv", IMAGE, One(X(3, 4, 3, 2), X(3, 4, 1, 1)), One(None, X(3)), auto_pad=SAME, strides=STEPS),
    Row("Conv MaxPool", IMAGE, W=X(3, 4, 3, 2), kernel_shape=[3, 2], auto_pad="", strides=STEPS),
    Row("ConvTranspose", IMAGE, X(4, 3, 3, 2), group=One(None, 2), pads=PADS, strides=[2, 3], dilations=STEPS, output_padding=One(None, [1, 0])),
    Row("ConvTranspose", X(1, 2, 3, 4), One(X(2, 3, 3, 4), X(2, 3, 2, 3)), One(None, X(3)), auto_pad=SAME, strides=STEPS),
    Row("ConvTranspose", X(1, 2, 3, 4), X(2, 3, 3, 3), output_shape=One([6, 8], [7, 7], [8, 10]), auto_pad=One(None, "SAME_UPPER", "SAME_LOWER"), strides=[2, 2]),
    Row("ConvTranspose", X(1, 2, 3, 4), X(2, 3, 3, 3), One(None, X(3)), output_shape=One([11, 18], [8, 17]), auto_pad=One(None, "SAME_UPPER"), strides=[3, 4]),
    Row("MaxPool AveragePool LpPool", IMAGE, kernel_shape=One([2, 2], [3, 2]), pads=PADS, strides=STEPS, ceil_mode=FLAG,
        dilations=One(None, [2, 1]), p=One(None, 3), storage_order=FLAG, outputs=One(1, 2), dtypes="f4 f8 f2 i1"),
    Row("AveragePool", IMAGE, kernel_shape=[3, 2], pads=PADS, strides=STEPS, ceil_mode=FLAG, count_include_pad=1, opsets=range(19, 28)),
    Row("MaxPool AveragePool LpPool", IMAGE, kernel_shape=One([2, 3], [3, 4]), auto_pad=SAME, strides=STEPS, count_include_pad=FLAG),
    Row("MaxPool AveragePool LpPool", X(2, 3, 2, 5), kernel_shape=One([3, 2], [2, 7], [3, 6]), strides=One([2, 3], [3, 3]), ceil_mode=FLAG,
        auto_pad=One(None, "VALID"), outputs=One(1, 2)),
    Row("GlobalAveragePool GlobalMaxPool GlobalLpPool", One(IMAGE, X(2, 3, 4)), p=One(None, 1)),
    Row("MaxUnpool", X(1, 2, 2), [[[1, 2], [4, 7]]], kernel_shape=[2], strides=[2]),
    Row("MaxUnpool", X(1, 2, 2), [[[1, 2], [5, 8]]], One([1, 2, 5], [1, 2, 6]), kernel_shape=[2], strides=[2]),
    Row("Col2Im", One(X(2, 8, 6), X(0, 8, 6)), One([4, 6], [5, 7]), [2, 2], strides=[2, 2], dtypes="f4"),
    Row("Col2Im", X(2, 8, 12), [3, 4], [2, 2], pads=[1, 2, 0, 0], dilations=[1, 2], dtypes="f4"),
    Row("Col2Im", X(2, 8, 6), [3, 4], [2, 2], dtypes="i4 i1", by_reference=True),
    # Resampling. A scale such as 0.7 is a little less as an f32.
    Row("Upsample Resize", X(1, 2, 5, 10), scales=One([1, 1, 2.0, 3], [1, 1, 1.4, 1.1]), mode=One(None, "linear"), opsets=range(7, 11), dtypes="f4"),
    Row("Resize", X(1, 2, 5, 10), One([1, 1, 0.6, 0.7], [1, 1, 2, 0.3]), mode=One(None, "linear"), opsets=[10], dtypes="f4"),
    Row("Resize", X(1, 2, 5, 10), np.zeros(0, "f4"), One([1, 1, 0.6, 0.7], [1, 1, 1.4, 1.1], [1, 1, 0.3, 2.5]), mode=One(None, "linear", "cubic"),
        coordinate_transformation_mode=MAPPING, nearest_mode=ROUNDING, opsets=range(11, 28), dtypes="f4"),
    Row("Resize", X(1, 2, 5, 3), None, One([1, 1, 1.5, 2.5], [1, 1, 0.7, 0.8]), mode=One("linear", "cubic"), coordinate_transformation_mode="align_corners", opsets=[13], dtypes="f4"),
    Row("Resize", One(X(1, 2, 49, 6), X(1, 1, 14, 3)), None, None, One([1, 9], [7, 1], [18, 15]), axes=[2, 3], mode=One(None, "linear", "cubic"),
        coordinate_transformation_mode=One(MAPPING, "align_corners"), nearest_mode=ROUNDING, opsets=range(18, 28), dtypes="f4"),
    Row("Resize", X(1, 2, 8, 6), None, None, One([3, 4], [5, 9]), axes=[2, 3], mode=One("linear", "cubic"), antialias=1,
        exclude_outside=FLAG, keep_aspect_ratio_policy=One(None, "not_larger", "not_smaller"), opsets=[19], dtypes="f4", by_reference=True),
    Row("Resize", X(1, 1, 49, 2), None, None, [1, 1, 1, 2], mode="linear", coordinate_transformation_mode="pytorch_half_pixel", opsets=[13], dtypes="f4"),
    Row("GridSample", One(X(2, 3, 4, 5), X(2, 1, 1, 3)), X(2, 3, 2, 2, low=-2, high=2), mode=One(None, "nearest"),
        padding_mode=One(None, "border", "reflection"), align_corners=FLAG, dtypes=FLOATS),
    Row("GridSample", X(0, 3, 4, 5), X(0, 3, 2, 2), dtypes=FLOATS),
    Row("AffineGrid", X(2, 2, 3), One([2, 1, 3, 4], [2, 1, 2, 5]), align_corners=FLAG),
    # Quantization.
    Row("QuantizeLinear", X(3, 3, low=-99, high=99), HALF, One(None, X(dtype="u1"), X(dtype="i1")), dtypes="f4"),
    Row("QuantizeLinear", X(3, 3, low=-99, high=99), floats(3, low=1), X(3, dtype="i1"), axis=One(None, 0, -1), opsets=range(13, 28), dtypes="f4"),
    Row("DequantizeLinear", ANY, HALF, One(None, X()), dtypes="i1 u1"),
    Row("DequantizeLinear", X(3, 5), floats(3, 3), One(None, X(3, 3)), axis=One(1, -1), block_size=2, opsets=range(21, 28), dtypes="i1 u1"),
    Row("DynamicQuantizeLinear", One(X(7), X(3, low=1), X(low=-3, high=-1)), outputs=3),
    Row("MatMulInteger", One(X(2, 3, high=99), X(2, 2, 3), X(3)), X(3, 4, high=99), One(None, X()), One(None, X(), X(4))),
    Row("ConvInteger", X(2, 4, 5, 5, high=255), X(2, 2, 3, 2, high=255), One(None, X()), One(None, X()), group=2, pads=PADS, strides=STEPS, dtypes="u1"),
    Row("QLinearMatMul", X(2, 2, 3, high=9), HALF, X(), X(3, 4, high=9), HALF, X(), np.float32(0.37), X()),
    Row("QLinearConv", X(1, 2, 4, 4, high=9), HALF, X(), X(3, 2, 2, 2, high=9), One(HALF, floats(3, low=1)), X(), np.float32(0.37), X(),
        One(None, X(3, dtype="i4")), pads=PADS),
    # Recurrence and attention.
    *(recurrent(operator, gates, directions)
      for operator, gates in [("RNN", 1), ("GRU", 3), ("LSTM", 4)] for directions in (1, 2)),
    recurrent("GRU", 3, 1, activations=["HardSigmoid", "LeakyRelu"], activation_alpha=[0.3, 0.1], activation_beta=[0.4]),
    recurrent("LSTM", 4, 1, activations=["sigmoid", "TANH", "softsign"]),
    Row("Attention", X(2, 4, 3, 2), X(2, 2, 5, 2), X(2, 2, 5, 3), One(None, X(3, 5), X(2, 1, 3, 5)), is_causal=FLAG,
        scale=One(None, 0.5), softcap=One(None, 2.0), by_reference=True, dtypes="f4"),
    Row("Attention", X(2, 4, 1, 2), X(2, 2, 5, 2), X(2, 2, 5, 3), nonpad_kv_seqlen=X(2, low=1, high=5, dtype="i8"), is_causal=FLAG,
        scale=One(None, 0.5), opsets=[24], dtypes="f4"),
    Row("CausalConvWithState", X(2, 3, 5), X(3, 1, 3), One(None, X(3)), One(None, X(2, 3, 2)), activation=One(None, "silu"), outputs=2,
        by_reference=True, dtypes="f4"),
    Row("RotaryEmbedding", X(2, 2, 3, 4), X(5, 2), X(5, 2), X(2, 3, low=0, dtype="i8"), interleaved=FLAG),
    # Signals and determinants.
    Row("DFT", One(X(2, 6, 1), X(2, 5, 3, 2), X(1, 7, 2)), One(None, 4, 9), axis=One(None, 1, -2), inverse=FLAG, dtypes="f4 f8"),
    Row("DFT", X(2, 6, 3, 1), One(None, 4, 9), axis=One(1, 2), onesided=1, dtypes="f4 f8"),
    Row("STFT", X(2, 21, 1), One(1, 4), One(None, X(8)), 8, onesided=FLAG, dtypes="f4 f8"),
    Row("STFT", One(X(2, 21, 2), X(2, 21)), 3, None, One(5, 21), onesided=0, dtypes="f4"),
    Row("MelWeightMatrix", One(5, 40), One(16, 255, 512), 16000, One(0.0, 125.0), One(3800.0, 7600.0), dtypes="i8"),
    Row("Det", One(X(1, 1), X(3, 3, low=-1, high=1), X(2, 3, 2, 2), X(0, 2, 2)), dtypes="f4"),
    # Detection.
    Row("NonMaxSuppression", X(2, 40, 4, low=0, high=5), X(2, 3, 40), One(None, [3], [99]), One(None, [0.3], [0.7]), One(None, [0.5]),
        center_point_box=FLAG, dtypes="f4"),
    Row("RoiAlign", X(2, 3, 9, 8), REGIONS, X(5, low=0, high=1, dtype="i8"), output_height=One(None, 3),
        output_width=One(None, 2), sampling_ratio=One(None, 1, 3), spatial_scale=One(None, 0.6), mode=One(None, "avg"),
        coordinate_transformation_mode=One(None, "output_half_pixel"), dtypes="f4"),
    Row("RoiAlign", X(2, 3, 9, 8), REGIONS, X(5, low=0, high=1, dtype="i8"), output_height=3, output_width=One(None, 2), mode="max",
        sampling_ratio=One(None, 2), dtypes="f4"),
    Row("MaxRoiPool", X(2, 3, 9, 8), np.insert(REGIONS, 0, [0, 1, 1, 0, 1], 1), pooled_shape=One([1, 1], [3, 2], [7, 7]),
        spatial_scale=One(None, 0.6), dtypes="f4"),
    Row("DeformConv", X(2, 4, 5, 6), X(6, 2, 2, 3), X(2, 24, 4, 4), One(None, X(6)), One(None, X(2, 12, 4, 4)), group=2, offset_group=2, dtypes="f4"),
    Row("DeformConv", X(1, 2, 5, 6), X(3, 2, 2, 2), X(1, 8, 2, 3), pads=[1, 0, 0, 1], strides=[2, 2], dilations=[2, 1], dtypes="f4"),
]
# fmt: on
