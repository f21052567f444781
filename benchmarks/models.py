"""The full-size models of the benchmarks: downloaded or exported once, into a cache folder.

    python benchmarks/models.py [NAME ...]

The folder is $ONNXLINT_MODELS, or ~/.cache/onnxlint/models. MiniLM needs huggingface_hub; the exported
models need torch and transformers. Neither is needed once the files are there.
"""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

CACHE = Path(os.environ.get("ONNXLINT_MODELS", Path.home() / ".cache/onnxlint/models"))

Feeds = dict[str, np.ndarray]


class Recipe(NamedTuple):
    write: Callable[[Path], None]
    feeds: Callable[..., Feeds]
    sizes: tuple[tuple[int, ...], ...]
    """Arguments for `feeds`: the sizes at which the model is measured."""


def model_path(name: str) -> Path:
    """The model's file, which is made if it is not in the cache."""
    path = CACHE / f"{name}.onnx"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        partial = path.with_suffix(".partial")
        MODELS[name].write(partial)
        partial.rename(path)
    return path


def tokens(*extra: str) -> Callable[..., Feeds]:
    def feeds(*shape: int) -> Feeds:
        ids = np.random.default_rng(0).integers(1000, 20000, shape)
        others = {name: np.zeros_like(ids) for name in extra}
        return {"input_ids": ids, "attention_mask": np.ones_like(ids), **others}

    return feeds


def noise(name: str) -> Callable[..., Feeds]:
    return lambda *shape: {name: np.random.default_rng(0).standard_normal(shape, dtype="float32")}


def minilm(path: Path) -> None:
    from huggingface_hub import hf_hub_download

    shutil.copyfile(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model.onnx"), path)


def resnet50(path: Path) -> None:
    """The ONNX Model Zoo's graph from onnx's wheel, whose constant weights would verify nothing."""
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light/light_resnet50.onnx")
    graph, random = model.graph, np.random.default_rng(0)
    weights = {tensor.name: tensor for tensor in graph.initializer}
    inputs = [value for value in graph.input if value.name not in weights]
    nodes = []
    for node in graph.node:
        if node.op_type != "ConstantOfShape":
            nodes.append(node)
            continue
        shape = numpy_helper.to_array(weights.pop(node.input[0]))
        scale = shape[1:].prod() ** -0.5
        values = random.uniform(0.3, 0.6, shape) if len(shape) == 1 else random.normal(0, scale, shape)
        weights[node.output[0]] = numpy_helper.from_array(values.astype("float32"), node.output[0])
    graph = helper.make_graph(nodes, "resnet50", inputs, graph.output, list(weights.values()))
    onnx.save(helper.make_model(graph, ir_version=7, opset_imports=model.opset_import), path)


def export(
    path: Path, module: Any, feeds: Feeds, axes: dict[Any, Any], run: Callable[..., Any] | None = None
) -> None:
    """Writes the first output of `module`, with `axes` left dynamic: of every input, or by input."""
    import torch

    class Exported(torch.nn.Module):
        def __init__(self) -> None:
            super().__init__()
            self.model = module

        def forward(self, *inputs: Any) -> Any:
            return run(*inputs) if run else module(**dict(zip(feeds, inputs, strict=True)))[0]

    torch.onnx.export(
        Exported().eval(),
        tuple(map(torch.from_numpy, feeds.values())),
        path,
        input_names=list(feeds),
        output_names=["output"],
        dynamic_axes={name: axes.get(name, axes) for name in feeds},
        opset_version=17,
        dynamo=False,
    )


def vit(path: Path) -> None:
    from transformers import ViTForImageClassification

    module = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    export(path, module, noise("pixel_values")(2, 3, 224, 224), {0: "batch"})


def distilgpt2(path: Path) -> None:
    from transformers import GPT2Model

    module = GPT2Model.from_pretrained("distilbert/distilgpt2", use_cache=False)
    export(path, module, tokens()(2, 9), {0: "batch", 1: "sequence"})


def whisper_encoder(path: Path) -> None:
    from transformers import WhisperModel

    module = WhisperModel.from_pretrained("openai/whisper-tiny").encoder
    export(path, module, noise("input_features")(2, 80, 3000), {0: "batch"})


def mobilenet(path: Path) -> None:
    """MobileNetV2 with random weights."""
    import torch
    from transformers import MobileNetV2Config, MobileNetV2ForImageClassification

    torch.manual_seed(0)
    module = MobileNetV2ForImageClassification(MobileNetV2Config(num_labels=1000, tf_padding=False))
    feeds = noise("pixel_values")(2, 3, 224, 224)
    # Without real statistics in its batch normalisations, every output would be zero.
    for layer in module.modules():
        if isinstance(layer, torch.nn.BatchNorm2d):
            layer.momentum = 1.0
    module.train()(torch.from_numpy(feeds["pixel_values"]))
    export(path, module, feeds, {0: "batch", 2: "height", 3: "width"})


def unet(path: Path) -> None:
    """A U-Net of four levels with random weights, which goes up by transposed convolutions."""
    import torch
    from torch import nn

    def block(before: int, after: int) -> nn.Module:
        first, second = nn.Conv2d(before, after, 3, padding=1), nn.Conv2d(after, after, 3, padding=1)
        return nn.Sequential(first, nn.ReLU(), second, nn.ReLU())

    torch.manual_seed(0)
    widths = [32, 64, 128, 256]
    downs = [block(before, after) for before, after in zip([3, *widths], widths, strict=False)]
    ups = [nn.ConvTranspose2d(2 * width, width, 2, stride=2) for width in widths[-2::-1]]
    merges = [block(2 * width, width) for width in widths[-2::-1]]
    head = nn.Conv2d(widths[0], 2, 1)

    def run(image: torch.Tensor) -> torch.Tensor:
        skips = [downs[0](image)]
        for down in downs[1:]:
            skips.append(down(nn.functional.max_pool2d(skips[-1], 2)))
        x = skips.pop()
        for up, merge in zip(ups, merges, strict=True):
            x = merge(torch.cat([skips.pop(), up(x)], 1))
        return head(x)

    module = nn.ModuleList([*downs, *ups, *merges, head])
    for weight in module.parameters():
        if weight.ndim > 1:
            nn.init.kaiming_normal_(weight)
    export(path, module, noise("image")(2, 3, 64, 64), {0: "batch", 2: "height", 3: "width"}, run)


def convnext(path: Path) -> None:
    """ConvNeXt-T with random weights."""
    import torch
    from transformers import ConvNextConfig, ConvNextForImageClassification

    torch.manual_seed(0)
    module = ConvNextForImageClassification(ConvNextConfig(num_labels=1000, layer_scale_init_value=0.5))
    export(path, module, noise("pixel_values")(2, 3, 224, 224), {0: "batch", 2: "height", 3: "width"})


IMAGE = ((1, 3, 224, 224),)
MODELS = {
    "minilm": Recipe(minilm, tokens("token_type_ids"), ((1, 13), (1, 127), (3, 77))),
    "resnet50": Recipe(resnet50, noise("gpu_0/data_0"), IMAGE),
    "vit": Recipe(vit, noise("pixel_values"), IMAGE),
    "mobilenet": Recipe(mobilenet, noise("pixel_values"), IMAGE),
    "convnext": Recipe(convnext, noise("pixel_values"), IMAGE),
    "unet": Recipe(unet, noise("image"), ((1, 3, 200, 152),)),
    "distilgpt2": Recipe(distilgpt2, tokens(), ((1, 101),)),
    "whisper_encoder": Recipe(whisper_encoder, noise("input_features"), ((1, 80, 3000),)),
}

if __name__ == "__main__":
    for name in sys.argv[1:] or MODELS:
        print(model_path(name))
