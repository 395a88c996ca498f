"""Turn an image encoder into the ONNX file of R3MTransform, VIPTransform, VC1Transform or ModuleTransform.

The file takes normalised float32 [batch, 3, height, width] and gives [batch, features]. It is checked
against PyTorch before it is written. This script needs nothing else of tdchain.
"""

import argparse
import json
import os
import pickle
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

IMAGENET = ((0.485, 0.456, 0.406), (0.229, 0.224, 0.225))
TOLERANCE = 1e-3

Weights = dict[str, Any]


class ExportError(Exception):
    """A cause that one line explains."""


@dataclass
class Encoder:
    module: Any
    size: int = 224
    transform: str = "R3MTransform"
    colours: Sequence[Sequence[float]] = IMAGENET  # The mean and the deviation that it was trained with.


# ---- Checkpoints ----


def read_checkpoint(path: str) -> Any:
    """Tensors and plain data alone: a checkpoint gets no chance to run code."""
    import torch

    try:
        if path.endswith(".safetensors"):
            from safetensors.torch import load_file

            return load_file(path)
        with torch.serialization.safe_globals([argparse.Namespace]):  # MAE's trainer saves its arguments.
            return torch.load(path, map_location="cpu", weights_only=True)
    except OSError:
        raise
    except pickle.UnpicklingError:
        raise ExportError(f"{path} is no checkpoint, or holds objects that could run code when loaded") from None
    except Exception as error:  # Each layer of the format has an exception of its own.
        raise ExportError(f"{path} is damaged, or no checkpoint: {error}") from None


def read_weights(path: str, entry: str, prefix: str, needed: str) -> Weights:
    """What a published checkpoint has under `entry`, with names that start with `prefix`."""
    saved = read_checkpoint(path)
    weights = saved.get(entry) if isinstance(saved, Mapping) else None
    if not isinstance(weights, Mapping) or prefix + needed not in weights:
        found = ", ".join(map(str, list(saved)[:5])) if isinstance(saved, Mapping) else type(saved).__name__
        raise ExportError(f'{path} has no "{prefix}{needed}" under "{entry}"; it holds {found}')
    return {name.removeprefix(prefix): value for name, value in weights.items() if name.startswith(prefix)}


def fill(module: Any, weights: Weights, *unused: str) -> Any:
    """Every weight must find its place, but those whose names start with one of `unused`."""
    try:
        module.load_state_dict({name: value for name, value in weights.items() if not name.startswith(unused)})
    except RuntimeError as error:
        raise ExportError(f"the weights do not fit: {' '.join(str(error).split())[:400]}") from None
    return module


def published_resnet(path: str, entry: str) -> Any:
    from torch import nn
    from torchvision import models

    weights = read_weights(path, entry, "module.convnet.", "conv1.weight")
    depth = 50 if "layer1.0.conv3.weight" in weights else 34 if "layer1.2.conv1.weight" in weights else 18
    module = models.get_model(f"resnet{depth}")
    head = weights.get("fc.weight")
    module.fc = nn.Identity() if head is None else nn.Linear(module.fc.in_features, len(head))
    return fill(module, weights)


def r3m(source: str, _: str | None) -> Encoder:
    return Encoder(published_resnet(source, "r3m"), 244)


def vip(source: str, _: str | None) -> Encoder:
    return Encoder(published_resnet(source, "vip"), 244, "VIPTransform")


def vc1(source: str, _: str | None) -> Encoder:
    """The encoder of a masked autoencoder, which gives its class token after the last norm."""
    from timm.models.vision_transformer import VisionTransformer

    weights = read_weights(source, "model", "", "pos_embed")
    tokens, width = weights["pos_embed"].shape[1:]
    size = 16 * round((tokens - 1) ** 0.5)
    depth = len({name.split(".")[1] for name in weights if name.startswith("blocks.")})
    module = VisionTransformer(size, 16, num_classes=0, embed_dim=width, depth=depth, num_heads=width // 64)
    return Encoder(fill(module, weights, "decoder", "mask_token"), size, "VC1Transform")


# ---- Libraries of models ----


def remove_classifier(module: Any) -> str:
    """Returns the name of what it removed: the last linear layer or, in SqueezeNet, what stands for it."""
    from torch import nn

    linear = [name for name, layer in module.named_modules() if isinstance(layer, nn.Linear)]
    name = linear[-1] if linear else "classifier"
    module.set_submodule(name, nn.Identity() if linear else nn.AdaptiveAvgPool2d(1))
    return name


def from_torchvision(source: str, weights: str | None) -> Encoder:
    from torchvision import models

    if source not in models.list_models(module=models):
        raise ExportError(f'torchvision has no image classifier "{source}"')
    published = models.get_model_weights(source).__members__
    chosen = published.get(weights or "DEFAULT")
    module = models.get_model(source, weights=chosen)
    head = remove_classifier(module)
    if weights and not chosen:
        fill(module, read_checkpoint(weights), head + ".")
    recipe = (chosen or published["DEFAULT"]).transforms()
    return Encoder(module, recipe.crop_size[0], colours=(recipe.mean, recipe.std))


def from_timm(source: str, weights: str | None) -> Encoder:
    import timm

    if ":" not in source and not timm.is_model(source):
        raise ExportError(f'timm has no model "{source}"')
    module = timm.create_model(source, pretrained=not weights, num_classes=0)
    recipe = module.pretrained_cfg
    if weights:
        heads = [recipe["classifier"]] if isinstance(recipe["classifier"], str) else recipe["classifier"]
        fill(module, read_checkpoint(weights), *(head + "." for head in heads))
    return Encoder(module, recipe["input_size"][-1], colours=(recipe["mean"], recipe["std"]))


def from_transformers(source: str, _: str | None) -> Encoder:
    """A transformer's class token after its last norm, or a convolutional network's pooled features."""
    import transformers
    from torch import nn

    def embedding(_module: Any, _inputs: Any, result: Any) -> Any:
        tokens = result.last_hidden_state
        return tokens[:, 0] if tokens.ndim == 3 else result.pooler_output.flatten(1)

    transformers.logging.set_verbosity_error()  # It would list the classifier's weights as unused.
    module = transformers.AutoModel.from_pretrained(source)
    module.register_forward_hook(embedding)
    recipe = transformers.AutoImageProcessor.from_pretrained(source)
    size = (getattr(recipe, "crop_size", None) or recipe.size).get("height") or 224
    return Encoder(nn.Sequential(module), size, "VC1Transform", (recipe.image_mean, recipe.image_std))


KINDS: dict[str, Callable[[str, str | None], Encoder]] = {
    "r3m": r3m,
    "vip": vip,
    "vc1": vc1,
    "torchvision": from_torchvision,
    "timm": from_timm,
    "transformers": from_transformers,
}

# ---- The file ----


def images(count: int, size: int) -> Any:
    import torch

    return torch.randn(count, 3, size, size, generator=torch.Generator().manual_seed(size))


def runs_at(module: Any, size: int) -> bool:
    try:
        module(images(1, size))
    except (AssertionError, RuntimeError, ValueError):
        return False
    return True


def verify(module: Any, path: Path, sizes: Sequence[int]) -> None:
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    session = onnxruntime.InferenceSession(path, providers=["CPUExecutionProvider"])
    for count, size in zip((3, 1), sizes):
        pixels = images(count, size)
        wanted, (found,) = module(pixels).numpy(), session.run(None, {"pixels": pixels.numpy()})
        error = abs(found - wanted).max() / abs(wanted).max()
        if not error <= TOLERANCE:
            raise ExportError(f"at a size of {size}, the export differs from PyTorch by {error:.2g}")


def export(encoder: Encoder, output: Path, fixed_size: int | None = None) -> None:
    """The batch size is left free, and so is the image's, unless it is given or the encoder has only one."""
    import torch

    module, size = encoder.module.float().eval(), fixed_size or encoder.size
    with torch.no_grad(), tempfile.TemporaryDirectory(dir=output.parent) as folder:
        if not runs_at(module, size):
            raise ExportError(f"the encoder does not take images of {size} by {size}")
        other = size + 37 if not fixed_size and runs_at(module, size + 37) else size
        free = dict.fromkeys((0,) if other == size else (0, 2, 3), torch.export.Dim.DYNAMIC)
        draft = Path(folder, output.name)
        try:
            names = {"input_names": ["pixels"], "output_names": ["embedding"]}
            program = torch.onnx.export(module, (images(2, size),), dynamic_shapes=(free,), verbose=False, **names)
            program.save(draft, external_data=False)
            verify(module, draft, (size, other))
        except ImportError:
            raise
        except Exception:
            if other == size:
                raise
            return export(encoder, output, size)  # Its code has a branch for each size.
        # Past 2 GB the weights are a second file, which must be there first.
        for file in sorted(Path(folder).iterdir(), reverse=True):
            file.replace(output.with_name(file.name))


def chain_item(encoder: Encoder, output: Path, size: int) -> str:
    arguments: dict[str, Any] = {"model": str(output)}
    if size != (224 if encoder.transform == "VC1Transform" else 244):
        arguments["size"] = size
        if encoder.transform == "VC1Transform":
            arguments["resize_size"] = size * 256 // 224
    if tuple(map(tuple, encoder.colours)) != IMAGENET:
        arguments["mean"], arguments["std"] = encoder.colours
    listed = ", ".join(f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in arguments.items())
    return f"- {encoder.transform}: {{{listed}}}"


def main(argv: Sequence[str] | None = None) -> None:
    parser = argparse.ArgumentParser(prog="python -m tdchain.export", description=__doc__)
    parser.add_argument("kind", choices=KINDS)
    parser.add_argument("source", help="the checkpoint for r3m, vip and vc1, and otherwise the model's name")
    parser.add_argument("-o", "--output", type=Path, required=True, help="the ONNX file to write")
    parser.add_argument("--weights", help="for torchvision and timm: a saved state dict, in place of a download")
    parser.add_argument("--size", type=int, help="take only images of this side")
    args = parser.parse_args(argv)
    if args.weights and args.kind not in ("torchvision", "timm"):
        parser.error("--weights goes with torchvision and timm")
    if not args.output.parent.is_dir() or args.output.is_dir():
        parser.error(f"{args.output} is no place for a file")
    if any(os.path.realpath(args.output) == os.path.realpath(path) for path in (args.source, args.weights) if path):
        parser.error("the output would replace the checkpoint")
    try:
        encoder = KINDS[args.kind](args.source, args.weights)
        export(encoder, args.output, args.size)
    except ImportError as error:
        sys.exit(f"{error}; the extra [export] of tdchain installs all that this script can need")
    except (ExportError, OSError) as error:
        sys.exit(str(error))
    print(chain_item(encoder, args.output, args.size or encoder.size))


if __name__ == "__main__":
    main()
