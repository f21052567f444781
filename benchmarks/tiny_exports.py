"""Exports tiny models of more architectures with both PyTorch exporters, as cases for `cases.py`.

    python benchmarks/tiny_exports.py FOLDER

Needs torch, transformers and onnxscript. The weights are random. An export that PyTorch refuses is skipped.
"""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers
from torch import Tensor, nn
from torch.nn import functional


class Recipe(NamedTuple):
    module: nn.Module
    feeds: list[dict[str, Tensor]]
    axes: list[dict[int, str]]


class FirstOutput(nn.Module):
    def __init__(self, kind: str, names: list[str], **config: Any) -> None:
        super().__init__()
        self.model = transformers.AutoModel.from_config(transformers.AutoConfig.for_model(kind, **config))
        self.names = names

    def forward(self, a: Tensor, b: Tensor | None = None, c: Tensor | None = None) -> Tensor:
        return self.model(**dict(zip(self.names, (a, b, c), strict=False)))[0]


class Detector(nn.Module):
    """YOLO's strided slices, upsampling and grid of offsets."""

    def __init__(self) -> None:
        super().__init__()
        self.stem, self.down, self.head = (
            nn.Conv2d(12, 8, 3, 1, 1),
            nn.Conv2d(4, 4, 3, 2, 1),
            nn.Conv2d(12, 18, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        x = functional.silu(self.stem(torch.cat([x[..., i::2, j::2] for j in (0, 1) for i in (0, 1)], 1)))
        y = self.head(
            torch.cat([x, functional.interpolate(self.down(x.chunk(2, 1)[1]), scale_factor=2.0)], 1)
        )
        batch, _, height, width = y.shape
        centres, rest = y.view(batch, 3, 6, height, width).permute(0, 1, 3, 4, 2).sigmoid().split([2, 4], -1)
        grid = torch.stack(torch.meshgrid(torch.arange(height), torch.arange(width), indexing="ij"), 2)
        return torch.cat([centres * 2 + grid.view(1, 1, height, width, 2).float(), rest], -1).view(
            batch, -1, 6
        )


class Upscaler(nn.Module):
    """Reflection, group and instance norms, a channel shuffle and a pixel shuffle."""

    def __init__(self) -> None:
        super().__init__()
        norms = nn.GroupNorm(2, 8), nn.InstanceNorm2d(8, affine=True)
        self.body, self.up = (
            nn.Sequential(nn.ReflectionPad2d(1), nn.Conv2d(3, 8, 3), *norms),
            nn.ConvTranspose2d(2, 3, 4, 2, 1),
        )

    def forward(self, x: Tensor) -> Tensor:
        batch, _, height, width = (y := self.body(x)).shape
        y = y.view(batch, 2, 4, height, width).transpose(1, 2).reshape(batch, -1, height, width)
        y = functional.pixel_shuffle(y * functional.adaptive_avg_pool2d(y, 1).sigmoid(), 2)
        return self.up(y) + functional.interpolate(x, scale_factor=4, mode="bilinear")


class Encoder(nn.Module):
    """PyTorch's own attention with a causal mask, then a flip and a roll."""

    def __init__(self) -> None:
        super().__init__()
        self.layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
        self.positions = nn.Parameter(torch.randn(40, 16))

    def forward(self, x: Tensor) -> Tensor:
        length = x.shape[1]
        y = self.layer(
            x + self.positions[:length], src_mask=torch.triu(torch.full((length, length), -torch.inf), 1)
        )
        return functional.normalize(y[:, -1] + y.flip(1).cumsum(1).mean(1) + torch.roll(y, 1, 1)[:, 0])


class Recurrent(nn.GRU):
    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x)[0]


def text(kind: str, decodes: bool = False, **config: Any) -> Recipe:
    names = ["input_ids", "attention_mask", "decoder_input_ids"][: 2 + decodes]
    feeds = []
    for batch, length in ((2, 7), (3, 11)):
        mask = torch.ones(batch, length, dtype=torch.long)
        mask[0, -1] = 0
        ids = torch.randint(3, 50, (batch, length))
        feeds.append(dict(zip(names, (ids, mask, ids[:, 2:].clone()), strict=False)))
    axes = [{0: "batch", 1: length} for length in ("sequence", "sequence", "target")[: len(names)]]
    return Recipe(
        FirstOutput(kind, names, **TINY | {"vocab_size": 50, "use_cache": False} | config), feeds, axes
    )


def noise(module: nn.Module, first: tuple[int, ...], second: tuple[int, ...]) -> Recipe:
    """The axes in which the two shapes differ are dynamic."""
    axes = {axis: f"size{axis}" for axis, (a, b) in enumerate(zip(first, second, strict=True)) if a != b}
    return Recipe(module, [{"x": torch.randn(first)}, {"x": torch.randn(second)}], [axes])


def vision(kind: str, first: tuple[int, int], second: tuple[int, int], **config: Any) -> Recipe:
    return noise(FirstOutput(kind, ["pixel_values"], **config), (2, 3, *first), (3, 3, *second))


def speech(kind: str, **config: Any) -> Recipe:
    front = {"conv_dim": (8, 8), "conv_stride": (5, 2), "conv_kernel": (10, 3)}
    positions = {"num_conv_pos_embeddings": 4, "num_conv_pos_embedding_groups": 2}
    return noise(FirstOutput(kind, ["input_values"], **TINY | front | positions | config), (2, 200), (3, 333))


TINY = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
SWIN = {
    "image_size": 32,
    "patch_size": 2,
    "embed_dim": 8,
    "depths": [2, 1],
    "num_heads": [2, 2],
    "window_size": 4,
}
SEGFORMER = {"num_encoder_blocks": 2, "depths": [1, 1], "sr_ratios": [2, 1], "hidden_sizes": [8, 16]}
RECIPES: dict[str, Callable[[], Recipe]] = {
    "t5": lambda: text("t5", decodes=True, d_kv=8, d_ff=32, num_decoder_layers=1),
    "bart": lambda: text("bart", decodes=True, decoder_layers=1, encoder_ffn_dim=32, decoder_ffn_dim=32),
    "deberta": lambda: text(
        "deberta-v2", relative_attention=True, position_buckets=8, pos_att_type=["p2c", "c2p"]
    ),
    "mpnet": lambda: text("mpnet"),
    "mistral": lambda: text("mistral", num_key_value_heads=1, sliding_window=4),
    "bloom": lambda: text("bloom"),
    "gptj": lambda: text("gptj", rotary_dim=4),
    "opt": lambda: text("opt", ffn_dim=32, word_embed_proj_dim=16),
    "convbert": lambda: text("convbert", embedding_size=16, conv_kernel_size=3),
    "swin": lambda: vision("swin", (32, 48), (64, 40), **SWIN),
    "segformer": lambda: vision("segformer", (32, 48), (64, 40), **SEGFORMER),
    "mobilenet": lambda: vision(
        "mobilenet_v1", (64, 64), (96, 96), depth_multiplier=0.05, initializer_range=0.4
    ),
    "mobilevit": lambda: vision(
        "mobilevit", (64, 64), (64, 64), hidden_sizes=[8] * 3, neck_hidden_sizes=[8] * 7
    ),
    "beit": lambda: vision(
        "beit", (32, 32), (32, 32), **TINY, image_size=32, use_relative_position_bias=True
    ),
    "wav2vec2": lambda: speech("wav2vec2"),
    "conformer": lambda: speech("wav2vec2-conformer", max_source_positions=64, conv_depthwise_kernel_size=3),
    "detector": lambda: noise(Detector(), (2, 3, 32, 48), (3, 3, 64, 40)),
    "upscaler": lambda: noise(Upscaler(), (2, 3, 8, 10), (3, 3, 7, 12)),
    "encoder": lambda: noise(Encoder(), (2, 9, 16), (3, 14, 16)),
    "gru": lambda: noise(Recurrent(8, 8, bidirectional=True, batch_first=True), (2, 9, 8), (3, 14, 8)),
}


def export(recipe: Recipe, stem: Path, dynamo: bool) -> None:
    names = list(recipe.feeds[0])
    script = {"opset_version": 17, "dynamic_axes": dict(zip(names, recipe.axes, strict=True))}
    options = (
        {"dynamic_shapes": tuple(recipe.axes), "external_data": False, "verbose": False} if dynamo else script
    )
    inputs = tuple(recipe.feeds[0].values())
    torch.onnx.export(
        recipe.module.eval(), inputs, f"{stem}.onnx", input_names=names, dynamo=dynamo, **options
    )
    for suffix, feeds in zip(("feeds", "feeds2"), recipe.feeds, strict=True):
        np.savez(f"{stem}.{suffix}.npz", **{name: tensor.numpy() for name, tensor in feeds.items()})


if __name__ == "__main__":
    (folder := Path(sys.argv[1])).mkdir(parents=True, exist_ok=True)
    for name, make in RECIPES.items():
        for exporter in ("script", "dynamo"):
            torch.manual_seed(0)
            try:
                export(make(), folder / f"{name}_{exporter}", exporter == "dynamo")
            except torch.onnx.OnnxExporterError:
                print(f"PyTorch cannot export {name} with {exporter}")
