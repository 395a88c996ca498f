"""The export script, on checkpoints of random weights in the published layouts."""

import argparse
import importlib

import pytest
import timm
import torch
import torchvision
from torch import nn
from torch.nn import functional
from torchrl import envs

import tdchain
from tdchain import export
from tensordict import TensorDict


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    torch.manual_seed(0)
    return tmp_path


@pytest.fixture
def exported(capsys):
    def run(*args):
        """The chain of the line that the script prints."""
        export.main([*args, "-o", "out.onnx"])
        return tdchain.Chain("transforms:\n" + capsys.readouterr().out.splitlines()[-1])

    return run


def trained(module):
    module.train()(torch.randn(4, 3, 64, 64))  # Batch norms get statistics.
    return module.eval()


@pytest.mark.parametrize(
    "kind, name", [("r3m", "resnet18"), ("r3m", "resnet34"), ("r3m", "resnet50"), ("vip", "resnet50")]
)
def test_a_checkpoint_gives_what_torchrl_makes_of_it(kind, name, exported, views, agree, monkeypatch):
    network = trained(torchvision.models.get_model(name, num_classes=1024))
    if kind == "r3m":
        network.fc = nn.Identity()
    weights = {f"module.convnet.{key}": value for key, value in network.state_dict().items()}
    torch.save({kind: weights | {"module.lang_rew.pred.0.weight": torch.ones(2)}, "global_step": 5}, "model.pt")
    loader = importlib.import_module(f"torchrl.envs.transforms.{kind}")
    monkeypatch.setattr(loader, "load_state_dict_from_url", lambda *_, **__: torch.load("model.pt"))
    theirs = getattr(envs, f"{kind.upper()}Transform")(name, ["pixels"], download=True).eval()
    data, key = {"pixels": views((2,), 100, 120)}, f"{kind}_vec"
    agree(key, exported(kind, "model.pt").reset(data)[key], theirs(TensorDict(data, [2]))[key])


def masked_autoencoder(width, depth):
    shapes = {
        "cls_token": (1, 1, width),
        "pos_embed": (1, 197, width),
        "mask_token": (1, 1, 8),
        "decoder_pos_embed": (1, 197, 8),
    }
    layers = {"patch_embed.proj": (width, 3, 16, 16), "norm": (width,), "decoder_blocks.0.norm1": (8,)}
    block = {"norm1": (width,), "attn.qkv": (3 * width, width), "attn.proj": (width, width), "norm2": (width,)}
    block |= {"mlp.fc1": (4 * width, width), "mlp.fc2": (width, 4 * width)}
    layers |= {f"blocks.{i}.{name}": shape for i in range(depth) for name, shape in block.items()}
    for name, shape in layers.items():
        shapes |= {f"{name}.weight": shape, f"{name}.bias": shape[:1]}
    return {name: torch.randn(shape) / (1 if len(shape) == 1 else 20) for name, shape in shapes.items()}


def class_token(w, images, depth, heads):
    def layer(name):
        return w[f"{name}.weight"], w[f"{name}.bias"]

    def norm(x, name):
        return functional.layer_norm(x, x.shape[-1:], *layer(name), eps=1e-6)

    x = functional.conv2d(images, *layer("patch_embed.proj"), stride=16).flatten(2).mT
    x = torch.cat([w["cls_token"].expand(len(x), -1, -1), x], 1) + w["pos_embed"]
    for block in (f"blocks.{i}" for i in range(depth)):
        parts = functional.linear(norm(x, f"{block}.norm1"), *layer(f"{block}.attn.qkv"))
        mixed = functional.scaled_dot_product_attention(*parts.unflatten(-1, (3, heads, -1)).permute(2, 0, 3, 1, 4))
        x = x + functional.linear(mixed.transpose(1, 2).flatten(2), *layer(f"{block}.attn.proj"))
        hidden = functional.gelu(functional.linear(norm(x, f"{block}.norm2"), *layer(f"{block}.mlp.fc1")))
        x = x + functional.linear(hidden, *layer(f"{block}.mlp.fc2"))
    return norm(x, "norm")[:, 0]


def normalised(pixels):
    return torchvision.transforms.Normalize(*export.IMAGENET)(pixels.permute(0, 3, 1, 2) / 255)


@pytest.mark.parametrize("width, heads", [(768, 12), (1024, 16)])
def test_a_masked_autoencoder_gives_its_class_token(width, heads, exported, views, agree):
    weights, pixels = masked_autoencoder(width, 2), views((2,), 256, 256)
    torch.save({"model": weights, "args": argparse.Namespace(epochs=1)}, "vc1.pth")
    wanted = class_token(weights, normalised(pixels[:, 16:-16, 16:-16]), 2, heads)
    agree("class token", exported("vc1", "vc1.pth").reset({"pixels": pixels})["VC1_vec"], wanted)


@pytest.mark.parametrize(
    "kind, name", [("torchvision", "resnet18"), ("torchvision", "squeezenet1_1"), ("timm", "test_vit")]
)
def test_a_classifier_loses_its_last_layer(kind, name, exported, agree):
    network = (timm.create_model if kind == "timm" else torchvision.models.get_model)(name).eval()
    torch.save(network.state_dict(), "weights.pt")
    exported(kind, name, "--weights", "weights.pt")
    images, features = torch.randn(2, 3, *[160 if kind == "timm" else 96] * 2), []
    head = {"resnet18": "fc", "squeezenet1_1": "classifier", "test_vit": "head"}[name]
    getattr(network, head).register_forward_pre_hook(lambda _, inputs: features.extend(inputs))
    network(images)
    found = tdchain.Chain([{"ModuleTransform": {"model": "out.onnx"}}]).reset({"pixels": images})["embedding"]
    agree("features", found, features[0].mean((2, 3)) if features[0].ndim == 4 else features[0])


class Marker:
    def __reduce__(self):
        return open, ("ran", "w")


def test_a_wrong_checkpoint_is_one_line_and_leaves_no_file(folder):
    torch.save({"r3m": Marker()}, "code.pt")
    torch.save({"vip": {"module.convnet.conv1.weight": torch.ones(1)}}, "short.pt")
    (folder / "cut.pt").write_bytes((folder / "short.pt").read_bytes()[:200])
    for args, words in [
        (["r3m", "code.pt"], "could run code"),
        (["r3m", "short.pt"], 'no "module.convnet.conv1.weight" under "r3m"; it holds vip'),
        (["vip", "short.pt"], "the weights do not fit"),
        (["vip", "cut.pt"], "damaged"),
        (["vc1", "missing.pt"], "No such file"),
        (["torchvision", "resnet19"], "no image classifier"),
        (["timm", "resnet19"], "no model"),
    ]:
        with pytest.raises(SystemExit, match=words) as stop:
            export.main([*args, "-o", "out.onnx"])
        assert "\n" not in str(stop.value)
    assert sorted(path.name for path in folder.iterdir()) == ["code.pt", "cut.pt", "short.pt"]
