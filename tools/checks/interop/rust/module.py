"""Usage: module.py FOLDER

Saves a small PyTorch model as model.pt, with an input and its output as raw f32.
"""

import pathlib
import sys

import torch
from torch import nn


class Model(nn.Module):
    """The same as in module/src/main.rs."""

    def __init__(self) -> None:
        super().__init__()
        self.conv = nn.Conv2d(1, 2, 3)
        self.norm = nn.BatchNorm2d(2)
        self.layers = nn.ModuleList([nn.Linear(8, 8), nn.Linear(8, 3, bias=False)])

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        features: torch.Tensor = self.norm(self.conv(images)).flatten(1)
        for layer in self.layers:
            features = layer(features.relu())
        return features


def main() -> None:
    folder = pathlib.Path(sys.argv[1])
    torch.manual_seed(0)
    model = Model()
    images = torch.randn(16, 1, 4, 4)
    # Training moves the normalization's tensors off the values that burn starts with.
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for _ in range(20):
        optimizer.zero_grad()
        nn.functional.cross_entropy(model(images), torch.arange(16) % 3).backward()
        optimizer.step()
    model.eval()
    torch.save(model.state_dict(), folder / "model.pt")
    images.numpy().tofile(folder / "input.f32")
    model(images).detach().numpy().tofile(folder / "output.f32")


if __name__ == "__main__":
    main()
