"""The real models that are checked and timed, and their inputs.

They come from Hugging Face. Besides ONNX and onnxruntime, exporting them needs the
packages optimum-onnx, timm, torchvision and onnx-ir.
"""

import pathlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import quantizers

import onnx

Feed = dict[str, np.ndarray]
Maker = Callable[[pathlib.Path], None]


def download(repository: str, file: str, path: pathlib.Path) -> None:
    from huggingface_hub import hf_hub_download

    path.symlink_to(hf_hub_download(repository, file))


def by_optimum(name: str, task: str, path: pathlib.Path) -> None:
    """Fills the folder of `path`."""
    from optimum.exporters.onnx import main_export

    main_export(name, path.parent, task=task, do_validation=False, no_post_process=True)


def export(model: Any, example: Any, axes: dict[int, str], path: pathlib.Path) -> None:
    import torch

    torch.onnx.export(
        model.eval(),
        (example,),
        path,
        input_names=["input"],
        dynamic_axes={"input": axes},
        opset_version=17,
        dynamo=False,
    )


def by_timm(name: str, path: pathlib.Path) -> None:
    import timm
    import torch

    model = timm.create_model(name, pretrained=True)
    export(model, torch.zeros(1, 3, 224, 224), {0: "batch"}, path)


def detector(path: pathlib.Path) -> None:
    """Faster R-CNN on a pretrained ResNet-18, whose pyramid and heads are random."""
    import timm
    import torch
    from torchvision.models import detection

    torch.manual_seed(0)
    backbone = detection.backbone_utils.resnet_fpn_backbone(
        backbone_name="resnet18", weights=None
    )
    trained = timm.create_model("resnet18.a1_in1k", pretrained=True).state_dict()
    backbone.body.load_state_dict(trained, strict=False)
    model = detection.FasterRCNN(
        backbone, 4, min_size=256, max_size=320, rpn_post_nms_top_n_test=100
    )
    export(model, torch.rand(1, 3, 256, 320), {}, path)


def without_phase(source: pathlib.Path, path: pathlib.Path) -> None:
    """Kokoro takes the phases of a spectrum that is mostly rounding error, which makes
    its waveform chaotic. Here they are zero, and all else is as it was."""
    model = onnx.load(source)
    (angle,) = [node.output[0] for node in model.graph.node if node.op_type == "Atan"]
    (last,) = [n for n in model.graph.node if n.op_type == "Where" and angle in n.input]
    model.graph.initializer.append(
        onnx.numpy_helper.from_array(np.zeros(1, "f4"), "zero")
    )
    last.input[1:] = ["zero", "zero"]
    onnx.save(model, path)


MINILM = partial(download, "Xenova/all-MiniLM-L6-v2")
KOKORO = partial(download, "onnx-community/Kokoro-82M-v1.0-ONNX")
PIPER = "en/en_US/ljspeech/medium/en_US-ljspeech-medium.onnx"
WHISPER = partial(
    by_optimum, "openai/whisper-tiny", "automatic-speech-recognition-with-past"
)
MAKERS: dict[str, Maker] = {
    "minilm": partial(MINILM, "onnx/model.onnx"),
    "minilm-int8": partial(MINILM, "onnx/model_quantized.onnx"),
    "kokoro": partial(KOKORO, "onnx/model.onnx"),
    "kokoro-int8": partial(KOKORO, "onnx/model_quantized.onnx"),
    "piper": partial(download, "rhasspy/piper-voices", PIPER),
    "whisper/encoder_model": WHISPER,
    "whisper/decoder_with_past_model": WHISPER,
    "dinov2/model": partial(by_optimum, "facebook/dinov2-small", "feature-extraction"),
    "detr/model": partial(by_optimum, "facebook/detr-resnet-50", "object-detection"),
    "smollm2/model": partial(
        by_optimum, "HuggingFaceTB/SmolLM2-135M-Instruct", "text-generation-with-past"
    ),
    "resnet18": partial(by_timm, "resnet18.a1_in1k"),
    "resnet50": partial(by_timm, "resnet50.a1_in1k"),
    "detector": detector,
}

# The model that each is made from, and how.
DERIVED: dict[str, tuple[str, Callable[[pathlib.Path, pathlib.Path], None]]] = {
    "minilm-f16": ("minilm", quantizers.half),
    "minilm-4bit": ("minilm", quantizers.four_bits),
    "minilm-optimized": ("minilm", quantizers.optimized_minilm),
    "kokoro-steady": ("kokoro", without_phase),
    "kokoro-int8-steady": ("kokoro-int8", without_phase),
    "smollm2-int8": ("smollm2/model", quantizers.dynamic_int8),
    "smollm2-4bit": ("smollm2/model", quantizers.four_bits),
    "smollm2-dq8": ("smollm2/model", partial(quantizers.weights_only, bits=8)),
    "smollm2-dq4": ("smollm2/model", partial(quantizers.weights_only, bits=4)),
    "layers-dq8": ("layers", partial(quantizers.weights_only, bits=8)),
    "layers-dq4": ("layers", partial(quantizers.weights_only, bits=4)),
    "resnet18-qdq": (
        "resnet18",
        lambda source, path: quantizers.static_int8(source, path, images(4)),
    ),
}


def fetched(
    folder: pathlib.Path, name: str, makers: dict[str, Maker] = MAKERS
) -> pathlib.Path:
    """The model's file in `folder`, which is made if it is not there."""
    path = folder / f"{name}.onnx"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        if name in DERIVED:
            source, derive = DERIVED[name]
            derive(fetched(folder, source, makers), path)
        else:
            makers[name](path)
    return path


def noise(*shape: int) -> np.ndarray:
    return np.random.default_rng(shape).standard_normal(shape, np.float32)


def sentences(batch: int, length: int) -> Feed:
    ids = np.random.default_rng(0).integers(1000, 20000, (batch, length))
    mask = np.ones_like(ids)
    mask[1:, length // 2 :] = 0
    return {
        "input_ids": ids,
        "attention_mask": mask,
        "token_type_ids": np.zeros_like(ids),
    }


def images(batch: int) -> Feed:
    return {"input": noise(batch, 3, 224, 224)}


def phonemes(count: int) -> np.ndarray:
    """Letters, which both voices' alphabets have at these numbers."""
    return np.random.default_rng(0).integers(43, 62, (1, count))


def kokoro_line(count: int) -> Feed:
    """The style stands in for a voice's."""
    return {
        "input_ids": np.pad(phonemes(count), [(0, 0), (1, 1)]),
        "style": noise(1, 256) / 50,
        "speed": np.ones(1, np.float32),
    }


def piper_line(count: int) -> Feed:
    """Without noise, so that two runs can be compared."""
    return {
        "input": phonemes(count),
        "input_lengths": np.array([count]),
        "scales": np.array([0, 1, 0], np.float32),
    }


def transcription(count: int) -> list[Feed]:
    """Whisper-tiny's tokens after its first 4."""
    feeds: list[Feed] = [{"input_ids": np.array([[1000 + i]])} for i in range(count)]
    for layer in range(4):
        for side, length in [("decoder", 4), ("encoder", 1500)]:
            for part in "key", "value":
                past = np.roll(noise(1, 6, length, 64), layer + len(part))
                feeds[0][f"past_key_values.{layer}.{side}.{part}"] = past
    return feeds


def generation(prompt: int, count: int) -> list[Feed]:
    feeds: list[Feed] = [
        {
            "input_ids": np.arange(start, end)[None] + 1000,
            "position_ids": np.arange(start, end)[None],
            "attention_mask": np.ones((1, end), np.int64),
        }
        for start, end in [(0, prompt)] + [(i, i + 1) for i in range(prompt, count)]
    ]
    for layer in range(30):
        for part in "key", "value":
            empty = np.zeros((1, 3, 0, 64), np.float32)
            feeds[0][f"past_key_values.{layer}.{part}"] = empty
    return feeds
