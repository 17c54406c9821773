"""Trains the same network in PyTorch from the same start, and loads our result.

Usage: against_pytorch.py COMMAND...   (the example, with any flags)
"""

import re
import subprocess
import sys
import tempfile
from collections import OrderedDict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file

DATA = Path(__file__).parents[1] / "digits"
STEPS, COMPARED, BATCH = 300, 20, 32


def digits(prefix: str) -> tuple[Any, Any]:
    images = torch.tensor(np.load(DATA / f"{prefix}images.npy")).view(-1, 1, 8, 8)
    return images / 16, torch.tensor(np.load(DATA / f"{prefix}labels.npy"))


def network(weights: Any) -> Any:
    nn = torch.nn
    layers = OrderedDict(
        conv1=nn.Conv2d(1, 8, 3, padding=1),
        relu1=nn.ReLU(),
        conv2=nn.Conv2d(8, 16, 3, padding=1),
        relu2=nn.ReLU(),
        pool=nn.MaxPool2d(2),
        flatten=nn.Flatten(),
        fc=nn.Linear(256, 10),
    )
    model = nn.Sequential(layers)
    model.load_state_dict(weights)
    return model


def first_losses(model: Any) -> list[float]:
    images, labels = digits("training_")
    optimizer = torch.optim.AdamW(model.parameters())
    losses = []
    for step in range(COMPARED):
        batch = (step * BATCH + torch.arange(BATCH)) % len(images)
        optimizer.param_groups[0]["lr"] = 0.01 * (1 - step / STEPS)
        optimizer.zero_grad()
        loss = torch.nn.functional.cross_entropy(model(images[batch]), labels[batch])
        loss.backward()
        optimizer.step()
        losses.append(loss.item())
    return losses


def main() -> int:
    def train(*flags: str) -> str:
        return subprocess.check_output([*sys.argv[1:], *flags], text=True)

    with tempfile.TemporaryDirectory() as folder:
        train("--steps=0", f"--output={folder}/start.safetensors")
        text = train(f"--steps={STEPS}", "--every=1", f"--output={folder}/end.pt")
        theirs = first_losses(network(load_file(f"{folder}/start.safetensors")))
        trained = network(torch.load(f"{folder}/end.pt"))
    ours = [float(loss) for loss in re.findall(r"loss (\S+)", text)[:COMPARED]]
    error = np.abs(np.divide(ours, theirs) - 1).max()
    images, labels = digits("")
    accuracy = (trained(images).argmax(1) == labels).float().mean().item()
    print(text.splitlines()[0])
    print(f"the first {COMPARED} losses differ from PyTorch's by at most {error:.1e}")
    print(f"PyTorch finds an accuracy of {accuracy:.3f} with our weights")
    agrees = f"accuracy: {accuracy:.3f}" in text
    return 0 if error < 1e-3 and accuracy > 0.95 and agrees else 1


if __name__ == "__main__":
    sys.exit(main())
