"""Real weights, against the same pipeline in TorchRL or PyTorch."""

import onnx
import pytest
import timm
import torch
import transformers
from tensordict.nn import TensorDictModule
from torchrl import envs
from torchrl.data import Composite, Unbounded
from torchvision import transforms

import tdchain
from tensordict import TensorDict


@pytest.fixture(scope="module")
def resnet():
    return timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()


@pytest.fixture(scope="module")
def vit():
    return transformers.ViTForImageClassification.from_pretrained("google/vit-base-patch16-224").vit


def with_network(transform, network):
    next(member for member in transform if hasattr(member, "convnet")).convnet = network
    return transform.eval()


@pytest.mark.parametrize("name", ["R3MTransform", "VIPTransform"])
@pytest.mark.parametrize(
    "arguments",
    [
        {"in_keys": ["wrist"]},
        {"in_keys": ["wrist", "head"]},
        {"in_keys": ["wrist", "head"], "stack_images": False, "size": 160, "tensor_pixels_keys": ["a", "b"]},
    ],
    ids=["one", "stacked", "apart"],
)
def test_embeddings_are_torchrls(name, arguments, resnet, models, views, agree):
    arguments = arguments | {"model_name": "resnet50"}
    data = {"wrist": views((3,), 84, 84), "head": views((3,), 300, 400)}
    wanted = with_network(getattr(envs, name)(**arguments), resnet)(TensorDict(data, [3]))
    chain = tdchain.Chain([{name: arguments | {"model": models / "resnet18.onnx"}}])
    for how, out in [("live", chain.reset(data)), ("stored", chain.apply(data))]:
        assert set(out) == set(wanted.keys())
        for key in sorted(key for key in out if "_vec" in key):
            agree(f"{key}, {how}", out[key], wanted[key])


class Film(envs.EnvBase):
    def __init__(self, frames):
        super().__init__(batch_size=frames.shape[1:2])
        self.frames = iter(frames)
        pixels = Unbounded(frames.shape[1:], dtype=torch.uint8)
        self.observation_spec = Composite(pixels=pixels, shape=self.batch_size)

    def _reset(self, _):
        return TensorDict({"pixels": next(self.frames)}, self.batch_size)

    def _step(self, _):
        return self._reset(None).update(self.full_done_spec.zero()).set("reward", torch.zeros(*self.batch_size, 1))

    def _set_seed(self, seed):
        pass


@pytest.mark.parametrize("key", ["goal_image", "goal_embedding"])
def test_vip_rewards_are_torchrls(key, resnet, models, views, agree):
    frames, goal = views((6, 2), 200, 200), views((2,), 200, 200, seed=1)
    env = envs.TransformedEnv(Film(frames), with_network(envs.VIPRewardTransform("resnet50"), resnet))
    chain = tdchain.Chain([{"VIPRewardTransform": {"model": models / "resnet18.onnx"}}])
    theirs = env.reset(TensorDict({"goal_image": goal}, [2]))
    goal_embedding = theirs["goal_embedding"]
    goal = goal if key == "goal_image" else goal_embedding
    agree("goal", chain.reset({"pixels": frames[0], key: goal})["goal_embedding"], goal_embedding)
    rewards = []
    for frame in frames[1:]:
        theirs = env.step(theirs.set("goal_embedding", goal_embedding))["next"]
        rewards.append((chain.step({"pixels": frame, key: goal})["reward"], theirs.pop("reward").reshape(2, 1)))
    agree("rewards", *map(torch.stack, zip(*rewards)))


@pytest.mark.parametrize("size", [(300, 400), (131, 100)], ids=["shrunk", "enlarged"])
@pytest.mark.parametrize("as_bytes", [True, False], ids=["bytes", "floats"])
def test_vc1s_recipe_with_a_vision_transformer(size, as_bytes, vit, models, views, agree):
    pixels = views((2,), *size) if as_bytes else views((2,), *size) / 255
    resize = transforms.Resize(256, transforms.InterpolationMode.BICUBIC)
    images = transforms.CenterCrop(224)(resize(pixels.permute(0, 3, 1, 2))) / (255 if as_bytes else 1)
    images = transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])(images)
    wanted = vit(images).last_hidden_state[:, 0]
    chain = tdchain.Chain([{"VC1Transform": {"model": models / "vit.onnx"}}])
    agree("class token", chain.reset({"pixels": pixels})["VC1_vec"], wanted)


def test_module_transform_is_torchrls(resnet, models, views, agree):
    pixels = {"pixels": views((2,), 150, 210)}
    module = TensorDictModule(resnet, ["pixels"], ["features"])
    wanted = envs.Compose(envs.ToTensorImage(), envs.transforms.ModuleTransform(module=module))(TensorDict(pixels, [2]))
    ours = {"ModuleTransform": {"model": models / "resnet18.onnx", "out_keys": ["features"]}}
    agree("features", tdchain.Chain(["ToTensorImage", ours]).apply(pixels)["features"], wanted["features"])


def test_the_kl_reward_with_a_classifier_as_the_reference_policy(resnet, models, views, agree, tmp_path):
    head = timm.create_model("resnet18.a1_in1k", pretrained=True).fc
    model = onnx.parser.parse_model("""<ir_version: 8, opset_import: ["": 18]>
        policy (float[N, 512] r3m_vec, int64[N, 1] action) => (float[N, 1] log_prob) {
            logits = Gemm <transB = 1> (r3m_vec, weight, bias)
            all = LogSoftmax(logits)
            log_prob = GatherElements <axis = 1> (all, action)
        }""")
    model.graph.initializer.extend(onnx.numpy_helper.from_array(w.numpy(), n) for n, w in head.state_dict().items())
    onnx.save(model, tmp_path / "policy.onnx")
    frames, actions = views((4, 2), 200, 200), torch.arange(0, 800, 100).reshape(4, 2)
    reward, own = torch.ones(2, 1), torch.tensor([[-0.5], [-2.0]])
    encoder = with_network(envs.R3MTransform("resnet18", ["pixels"]), resnet)
    reference = head(encoder(TensorDict({"pixels": frames}, [4, 2]))["r3m_vec"]).log_softmax(-1)
    wanted = reward - 0.1 * (own - reference.gather(-1, actions[..., None]))

    penalty = {"model": tmp_path / "policy.onnx", "log_prob_key": "log_prob", "coef": 0.1}
    chain = tdchain.Chain([{"R3MTransform": {"model": models / "resnet18.onnx"}}, {"KLRewardTransform": penalty}])
    chain.reset({"pixels": frames[0], "action": actions[0], "reward": reward, "log_prob": own})
    found = []
    for action, frame in zip(actions, frames[1:]):
        chain.inverse({"action": action})
        found.append(chain.step({"pixels": frame, "reward": reward, "log_prob": own})["reward"])
    agree("rewards", torch.stack(found), wanted[:3])
