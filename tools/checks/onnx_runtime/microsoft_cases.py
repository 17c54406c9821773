"""The operators that onnxruntime's optimizer and quantizers write.

Scales are such that no result lies halfway between two bytes.
"""

from functools import partial
from typing import Any

import numpy as np
from case_table import One, OwnRow, Row, X

FLAG = One(None, 0, 1)
EPSILON = One(None, 0.01)
SCALE = One(None, 0.4)
FILTER = One(None, -3.0)
A, B, C = np.float32(0.37), np.float32(0.23), np.float32(0.41)
BYTES = partial(X, low=-99, high=99)
UNSIGNED = partial(X, high=255, dtype="u1")
# Small enough that onnxruntime's sums of pairs cannot saturate on any processor.
WEIGHTS = partial(X, low=-60, high=60, dtype="i1")
SMALL = partial(X, low=-1, high=1)
ZERO = X(high=9)
Bytes = partial(OwnRow, dtypes="u1 i1")
Mixed = partial(OwnRow, narrows=False)


def ints(*shape: int, low: int = 0, high: int = 1, dtype: str = "i4") -> X:
    return X(*shape, low=low, high=high, dtype=dtype)


def scales(*shape: int) -> One:
    count = int(np.prod(shape))
    return One(np.linspace(0.01, 0.02, count, dtype="f4").reshape(shape))


def masks(keys: int) -> One:
    """For a batch of 2 with 3 queries. Each keeps the first key."""
    flags = np.random.default_rng(keys).integers(0, 2, (2, 3, keys), "i4")
    flags[..., 0] = 1
    return One(None, ints(2, low=1, high=keys), flags[:, 0], flags)


def grouped(steps: int, lengths: list[int], room: int, **named: Any) -> list[Row]:
    """4 heads that share 2, with a cache of `room` rows and those `lengths` after."""
    total = max(lengths)
    used = np.arange(room)[:, None] < np.reshape(lengths, (-1, 1, 1, 1)) - steps
    batch = len(lengths)
    past = np.random.default_rng(0).integers(-4, 5, (2, batch, 2, room, 16)) / 4 * used
    rest = [*past.astype("f4")] if room else [None, None]
    rest += [np.array(lengths, "i4") - 1, np.int32(total)]
    common = {"num_heads": 4, "kv_num_heads": 2, "scale": SCALE, "outputs": 3, **named}
    separate = [SMALL(batch, steps, width) for width in (64, 32, 32)]
    angles = [SMALL(9, 8), SMALL(9, 8)]
    return [
        OwnRow("GroupQueryAttention", *separate, *rest, None, None, None,
               One(None, X(batch, 4, steps, total), X(1, 1, steps, total)), One(None, X(4)), softcap=One(None, 2.0),
               local_window_size=One(None, 1, 2), **common),
        OwnRow("GroupQueryAttention", SMALL(batch, steps, 128), None, None, *rest, *angles, do_rotary=1, rotary_interleaved=FLAG,
               smooth_softmax=FLAG, narrows=False, **common),
    ]  # fmt: skip


# fmt: off
MICROSOFT_ROWS: list[Row] = [
    # Activations and normalizations.
    OwnRow("Gelu QuickGelu FastGelu", One(X(2, 3, 4), X(5))),
    OwnRow("QuickGelu", X(2, 3), alpha=1.0),
    OwnRow("BiasGelu FastGelu", X(2, 3, 4), X(4)),
    OwnRow("LayerNormalization", X(2, 3, 4), X(4), One(None, X(4)), epsilon=EPSILON, domain=""),
    OwnRow("SimplifiedLayerNormalization", X(2, 3, 4), X(4), epsilon=EPSILON, axis=One(None, 2), domain=""),
    Mixed("SimplifiedLayerNormalization", X(2, 3, 4), X(3, 4), axis=1, outputs=2, domain=""),
    OwnRow("SkipLayerNormalization", X(2, 3, 8), One(X(2, 3, 8), X(1, 3, 8), X(3, 8)), X(8), One(None, X(8)), One(None, X(8)),
           epsilon=EPSILON, outputs=One(1, (0, 3))),
    OwnRow("SkipSimplifiedLayerNormalization", X(2, 3, 8), X(2, 3, 8), X(8), One(None, X(8)), epsilon=EPSILON, outputs=One(1, (0, 3))),
    OwnRow("EmbedLayerNormalization", ints(2, 3, high=6), ints(2, 3), X(7, 8), X(5, 8), X(2, 8), X(8), X(8), One(None, ints(2, 3)),
           One(None, ints(2, 3, high=4), ints(1, 3, high=4)), epsilon=EPSILON, outputs=One(2, 3)),
    OwnRow("EmbedLayerNormalization", ints(2, 3, high=6), None, X(7, 8), X(5, 8), None, X(8), X(8), outputs=2),
    Mixed("QEmbedLayerNormalization", ints(2, 3, high=6), ints(2, 3), UNSIGNED(7, 8), UNSIGNED(5, 8), UNSIGNED(2, 8), UNSIGNED(8), UNSIGNED(8),
          ints(2, 3), A, B, C, scales(), scales(), *[UNSIGNED()] * 5, epsilon=EPSILON, outputs=2),
    # Products.
    OwnRow("FusedMatMul", One(X(3, 3), X(2, 3, 3), X(3)), One(X(3, 3), X(2, 3, 3)), transA=FLAG, transB=FLAG, alpha=SCALE),
    OwnRow("FusedMatMul", One(X(3, 3), X(2, 3, 3), X(3)), X(3), transB=FLAG),
    OwnRow("FusedMatMul", X(3, 3, 3, 3), X(3, 3, 3, 3), transA=FLAG, transB=FLAG, transBatchA=FLAG, transBatchB=FLAG),
    OwnRow("FusedGemm", X(3, 3), X(3, 3), One(None, X(3), X(3, 1)), transA=FLAG, transB=FLAG, alpha=SCALE, beta=SCALE,
           activation=One("Relu", "Sigmoid", "Tanh", "Softplus", "Softsign")),
    OwnRow("FusedGemm", X(2, 3), X(3, 4), activation=One("LeakyRelu", "Elu", "ThresholdedRelu"), activation_alpha=0.5),
    OwnRow("FusedGemm", X(2, 3), X(3, 4), activation="HardSigmoid", activation_alpha=0.3, activation_beta=0.4),
    OwnRow("FusedGemm", X(2, 3), X(3, 4), activation="Selu", activation_alpha=1.5, activation_gamma=0.4),
    OwnRow("FusedConv", X(2, 4, 5, 5), X(6, 2, 3, 3), One(None, X(6)), One(None, X(2, 6, 5, 5)), group=2, pads=[1, 1, 1, 1],
           activation=One("Relu", "Sigmoid", "Tanh", "HardSwish")),
    OwnRow("FusedConv", X(1, 2, 7), X(3, 2, 2), activation=One("Clip", "HardSigmoid"), activation_params=[0.25, 0.75], strides=One(None, [2])),
    OwnRow("FusedConv", X(1, 2, 7), X(3, 2, 2), activation="LeakyRelu", activation_params=[0.1]),
    # Attention.
    OwnRow("Attention", SMALL(2, 3, 6), SMALL(6, 24), SMALL(24), masks(3), None, One(None, X(2, 2, 3, 3), X(1, 1, 3, 3)), num_heads=2,
           unidirectional=FLAG, scale=SCALE, mask_filter_value=FILTER),
    OwnRow("Attention", SMALL(2, 3, 6), SMALL(6, 24), SMALL(24), masks(5), SMALL(2, 2, 2, 2, 4), num_heads=2, unidirectional=FLAG, outputs=2),
    OwnRow("Attention", SMALL(2, 3, 6), SMALL(6, 20), SMALL(20), One(None, np.array([3, 2, 1, 0], "i4"), ints(2, 1)), num_heads=2,
           qkv_hidden_sizes=[4, 4, 12]),
    OwnRow("MultiHeadAttention", X(2, 3, 8), X(2, 5, 8), X(2, 5, 6), One(None, X(22)), masks(5), One(None, X(2, 2, 3, 5)), num_heads=2,
           scale=SCALE, mask_filter_value=FILTER, narrows=False),
    OwnRow("MultiHeadAttention", X(2, 3, 8), X(2, 3, 8), X(2, 3, 8), None, masks(5), None, X(2, 2, 2, 4), X(2, 2, 2, 4), num_heads=2,
           unidirectional=FLAG, outputs=3),
    Mixed("MultiHeadAttention", X(2, 3, 8), X(2, 2, 5, 4), X(2, 2, 5, 4), One(None, X(24)), num_heads=2),
    *grouped(3, [3, 3], 0), *grouped(1, [5, 5], 4), *grouped(1, [6, 3], 8), *grouped(3, [7], 4),
    *grouped(3, [7], 4, outputs=4, qk_output=2), *grouped(1, [5], 4, outputs=4, qk_output=1),
    OwnRow("RotaryEmbedding", One(X(2, 3, 8), X(2, 2, 3, 4)), One([1], ints(2, 3, high=5, dtype="i8")), X(6, 2), X(6, 2), interleaved=FLAG),
    OwnRow("RotaryEmbedding", X(2, 3, 12), ints(2, 3, high=5, dtype="i8"), X(6, 2), X(6, 2), num_heads=2, rotary_embedding_dim=4, interleaved=FLAG),
    # Bytes.
    Mixed("QuantizeLinear", X(2, 3), A, One(UNSIGNED(), WEIGHTS(), ints(high=999, dtype="u2"))),
    Mixed("DequantizeLinear", WEIGHTS(2, 3), scales(3), WEIGHTS(3), axis=One(1, -1)),
    Mixed("DynamicQuantizeMatMul", One(X(2, 3, 5), X(1, 5), X(0, 5)), WEIGHTS(5, 4), scales(), One(None, WEIGHTS()), One(None, X(4))),
    Mixed("DynamicQuantizeMatMul", X(3, 5), UNSIGNED(5, 4), scales(4), One(None, UNSIGNED(4))),
    Mixed("MatMulIntegerToFloat", UNSIGNED(2, 3, 5), WEIGHTS(5, 4), A, scales(4), One(None, UNSIGNED()), One(None, WEIGHTS(4)), One(None, X(4))),
    Mixed("QAttention", UNSIGNED(2, 3, 6), WEIGHTS(6, 24), SMALL(24), np.float32(0.01), One(scales(), scales(24)), masks(3),
          One(None, UNSIGNED()), num_heads=2, unidirectional=FLAG),
    Mixed("QAttention", UNSIGNED(2, 3, 6), WEIGHTS(6, 24), SMALL(24), np.float32(0.01), scales(), None, UNSIGNED(), WEIGHTS(),
          SMALL(2, 2, 2, 2, 4), num_heads=2, unidirectional=1, outputs=2),
    *(Mixed("DynamicQuantizeLSTM", X(4, 3, 5), WEIGHTS(n, 5, 8), WEIGHTS(n, 2, 8), One(None, SMALL(n, 16)), None, One(None, SMALL(n, 3, 2)),
            One(None, SMALL(n, 3, 2)), One(None, SMALL(n, 6)), scales(*shape), np.zeros(shape, "i1"), scales(*shape), np.zeros(shape, "i1"),
            hidden_size=2, direction=way, outputs=One(1, 3))
      for n, way, shape in [(1, "forward", (1,)), (1, "reverse", (1, 8)), (2, "bidirectional", (2,))]),
    Mixed("QGemm", UNSIGNED(3, 3), A, UNSIGNED(), WEIGHTS(3, 3), scales(3), WEIGHTS(3), One(None, ints(3, high=99)), transA=FLAG, transB=FLAG, alpha=SCALE),
    Mixed("QGemm", UNSIGNED(2, 3), A, UNSIGNED(), WEIGHTS(3, 4), scales(), WEIGHTS(), One(None, ints(4, high=99)), C, UNSIGNED()),
    Bytes("QLinearAdd", BYTES(2, 3, 4), A, ZERO, One(BYTES(2, 3, 4), BYTES(3, 1), BYTES()), B, ZERO, C, ZERO),
    Bytes("QLinearMul", X(2, 3, 4, high=20), A, ZERO, One(X(2, 3, 4, high=20), X(4)), B, ZERO, np.float32(0.413), ZERO),
    Bytes("QLinearLeakyRelu", BYTES(3, 9), A, ZERO, C, ZERO, alpha=SCALE),
    Bytes("QLinearSigmoid", BYTES(3, 9), np.float32(0.05), ZERO, np.float32(0.0041), ZERO),
    Bytes("QLinearSoftmax", X(2, 3, 4, high=9), A, X(), np.float32(1 / 256), X(), axis=One(-1, 1), opset=One(11, 13)),
    Bytes("QLinearAveragePool", BYTES(2, 5, 5, 5), A, ZERO, np.float32(0.4099), ZERO, kernel_shape=[3, 3], strides=One(None, [2, 1]), pads=One(None, [1, 0, 0, 1]),
          count_include_pad=FLAG, channels_last=FLAG),
    Bytes("QLinearGlobalAveragePool", BYTES(2, 3, 5, 3), A, X(), C, X(), channels_last=FLAG),
    # onnxruntime crashes if only some of the scales are constants.
    *(Bytes("QLinearWhere", X(2, 3, dtype="?"), BYTES(2, 3), A, X(), BYTES(3), B, X(), C, X(), constant_share=share) for share in (0, 1)),
    Bytes("QLinearConcat", C, X(), BYTES(2, 2), A, X(), BYTES(2, 2), B, X(), axis=One(0, -1)),
]
# fmt: on
