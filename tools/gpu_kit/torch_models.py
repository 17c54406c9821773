"""The models of networks.cc and of the llm example, in PyTorch alone."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

CLASSES, VOCABULARY, HEAD_WIDTH, PATCH = 1000, 30522, 64, 16


class Bottleneck(nn.Module):
    """Each bias stands for a batch normalization that has been folded in."""

    def __init__(self, inputs: int, width: int, stride: int, is_first: bool) -> None:
        super().__init__()
        self.branch = nn.Sequential(
            nn.Conv2d(inputs, width, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, width, 3, stride, 1),
            nn.ReLU(inplace=True),
            nn.Conv2d(width, 4 * width, 1),
        )
        self.shortcut = (
            nn.Conv2d(inputs, 4 * width, 1, stride) if is_first else nn.Identity()
        )

    def forward(self, x: Tensor) -> Any:
        return self.branch(x).add_(self.shortcut(x)).relu_()


def resnet(shape: list[int], width: int, depths: list[int]) -> nn.Module:
    layers = [
        nn.Conv2d(shape[1], width, 7, 2, 3),
        nn.ReLU(inplace=True),
        nn.MaxPool2d(3, 2, 1),
    ]
    channels = width
    for stage, depth in enumerate(depths):
        for block in range(depth):
            stride = 2 if stage > 0 and block == 0 else 1
            layers.append(Bottleneck(channels, width << stage, stride, block == 0))
            channels = 4 * width << stage
    head = [nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(channels, CLASSES)]
    return nn.Sequential(*layers, *head)


class Encoder(nn.Module):
    def __init__(self, width: int, norm_first: bool) -> None:
        super().__init__()
        self.norm_first = norm_first
        self.projections = nn.Linear(width, 3 * width)
        self.output = nn.Linear(width, width)
        self.mlp = nn.Sequential(
            nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
        )
        self.norm1, self.norm2 = nn.LayerNorm(width), nn.LayerNorm(width)

    def attend(self, x: Tensor) -> Any:
        parts = self.projections(x).view(*x.shape[:2], 3, -1, HEAD_WIDTH)
        heads = functional.scaled_dot_product_attention(*parts.permute(2, 0, 3, 1, 4))
        return self.output(heads.transpose(1, 2).reshape(x.shape))

    def forward(self, x: Tensor) -> Any:
        if self.norm_first:
            x = x + self.attend(self.norm1(x))
            return x + self.mlp(self.norm2(x))
        x = self.norm1(x + self.attend(x))
        return self.norm2(x + self.mlp(x))


class Bert(nn.Module):
    def __init__(self, shape: list[int], width: int, depths: list[int]) -> None:
        super().__init__()
        self.words = nn.Embedding(VOCABULARY, width)
        self.positions = nn.Parameter(torch.randn(shape[1], width))
        encoders = (Encoder(width, norm_first=False) for _ in range(depths[0]))
        self.layers = nn.Sequential(nn.LayerNorm(width), *encoders)

    def forward(self, ids: Tensor) -> Any:
        return self.layers(self.words(ids) + self.positions)


class Vit(nn.Module):
    def __init__(self, shape: list[int], width: int, depths: list[int]) -> None:
        super().__init__()
        self.patches = nn.Conv2d(shape[1], width, PATCH, PATCH)
        self.first = nn.Parameter(torch.randn(width))
        self.positions = nn.Parameter(torch.randn((shape[2] // PATCH) ** 2 + 1, width))
        encoders = (Encoder(width, norm_first=True) for _ in range(depths[0]))
        self.layers = nn.Sequential(*encoders)
        self.head = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, CLASSES))

    def forward(self, images: Tensor) -> Any:
        x = self.patches(images).flatten(2).transpose(1, 2)
        x = torch.cat([self.first.expand(len(x), 1, -1), x], 1) + self.positions
        return self.head(self.layers(x)[:, 0])


NETWORKS: dict[str, Callable[[list[int], int, list[int]], Callable[..., Any]]] = {
    "resnet50": resnet,
    "bert": Bert,
    "vit": Vit,
}


def random_input(shape: list[int]) -> Tensor:
    return torch.randint(VOCABULARY, shape) if len(shape) == 2 else torch.randn(shape)


class LlamaLayer(nn.Module):
    def __init__(self, sizes: list[int], capacity: int) -> None:
        super().__init__()
        _, width, mlp_width, _, heads, key_heads, self.head_width = sizes
        self.query = nn.Linear(width, heads * self.head_width, bias=False)
        self.key = nn.Linear(width, key_heads * self.head_width, bias=False)
        self.value = nn.Linear(width, key_heads * self.head_width, bias=False)
        self.output = nn.Linear(heads * self.head_width, width, bias=False)
        self.gate = nn.Linear(width, mlp_width, bias=False)
        self.up = nn.Linear(width, mlp_width, bias=False)
        self.down = nn.Linear(mlp_width, width, bias=False)
        self.norm1, self.norm2 = nn.RMSNorm(width, 1e-5), nn.RMSNorm(width, 1e-5)
        self.keys = torch.zeros(1, key_heads, capacity, self.head_width)
        self.values = torch.zeros_like(self.keys)

    def forward(self, x: Tensor, start: int, cos: Tensor, sin: Tensor) -> Any:
        n = len(x)

        def heads(t: Tensor) -> Tensor:
            return t.view(1, n, -1, self.head_width).transpose(1, 2)

        def rotate(t: Tensor) -> Tensor:
            low, high = t.chunk(2, -1)
            return t * cos + torch.cat([-high, low], -1) * sin

        h = self.norm1(x)
        self.keys[:, :, start : start + n] = rotate(heads(self.key(h)))
        self.values[:, :, start : start + n] = heads(self.value(h))
        h = functional.scaled_dot_product_attention(
            rotate(heads(self.query(h))),
            self.keys[:, :, : start + n],
            self.values[:, :, : start + n],
            is_causal=n > 1,
            enable_gqa=True,
        )
        x = x + self.output(h.transpose(1, 2).reshape(n, -1))
        h = self.norm2(x)
        return x + self.down(functional.silu(self.gate(h)) * self.up(h))


class Llama(nn.Module):
    """Takes a whole prompt or one more token, and gives the next one's logits."""

    def __init__(self, sizes: list[int], capacity: int) -> None:
        super().__init__()
        vocabulary, width, _, depth, _, _, head_width = sizes
        self.words = nn.Embedding(vocabulary, width)
        self.layers = nn.ModuleList(LlamaLayer(sizes, capacity) for _ in range(depth))
        self.norm = nn.RMSNorm(width, 1e-5)
        frequencies = 1e4 ** -(torch.arange(0, head_width, 2).float() / head_width)
        angles = torch.arange(capacity)[:, None] * frequencies.repeat(2)
        dtype = torch.get_default_dtype()
        self.cos, self.sin = angles.cos().to(dtype), angles.sin().to(dtype)

    def forward(self, tokens: Tensor, start: int) -> Tensor:
        x = self.words(tokens)
        places = slice(start, start + len(tokens))
        cos, sin = self.cos[places], self.sin[places]
        for layer in self.layers:
            x = layer(x, start, cos, sin)
        return functional.linear(self.norm(x[-1:]), self.words.weight)
