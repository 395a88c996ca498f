"""The encoders, against their recipes as separate transforms followed by ONNX Runtime's own Python API."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tdchain

TINY = {"model": "encoder.onnx", "size": 16}
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]


def frames(*shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, (*shape, 3), np.uint8)


def normalised(mean=MEAN, std=STD):
    loc, scale = (np.reshape(x, (-1, 1, 1)) for x in (mean, std))
    return [
        "ToTensorImage",
        {"ObservationNorm": {"in_keys": "pixels", "loc": loc, "scale": scale, "standard_normal": True}},
    ]


def embed(pixels, recipe=None, model="encoder.onnx"):
    recipe = recipe or [*normalised(), {"Resize": {"w": 16}}]
    images = tdchain.Chain(recipe).reset({"pixels": pixels.reshape(-1, *pixels.shape[-3:])})["pixels"]
    (embedding,) = onnxruntime.InferenceSession(model).run(None, {"pixels": images})
    return embedding.reshape(*pixels.shape[:-3], -1)


def close(found, wanted):
    assert found.shape == wanted.shape
    assert_allclose(found, wanted, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("name, key", [("R3MTransform", "r3m_vec"), ("VIPTransform", "vip_vec")])
@pytest.mark.parametrize("model", ["encoder.onnx", "free_encoder.onnx", "split.onnx"])
@pytest.mark.parametrize(
    "pixels",
    [
        frames(3, 30, 21),
        frames(2, 4, 9, 9),
        frames(2, 40, 9).astype(np.int64),
        np.float16(frames(1, 33, 40) / 255),
        frames(1, 16, 16) / 255,
        frames(2, 8, 8)[..., :1],
    ],
)
def test_an_image_is_replaced_by_its_embedding(name, key, model, pixels):
    out = tdchain.Chain([{name: {"model": model, "size": 16, "model_name": "resnet50"}}]).reset({"pixels": pixels})
    assert list(out) == [key] and out[key].dtype == np.float32
    close(out[key], embed(np.broadcast_to(pixels, (*pixels.shape[:-1], 3))))


def test_cameras_are_joined_in_sorted_order_or_kept_apart():
    data = {"wrist": frames(3, 2, 20, 20), "head": frames(3, 2, 9, 12, seed=1)}
    cameras = TINY | {"in_keys": ["wrist", "head"]}
    out = tdchain.Chain([{"R3MTransform": cameras | {"tensor_pixels_keys": ["raw.a", "raw.b"]}}]).reset(data)
    close(out["r3m_vec"], np.concatenate([embed(data["head"]), embed(data["wrist"])], -1))
    assert set(out) == {"r3m_vec", "raw"}
    assert_array_equal(out["raw"]["a"], data["wrist"], strict=True)
    out = tdchain.Chain([{"R3MTransform": cameras | {"stack_images": False}}]).reset(data)
    close(out["r3m_vec_0"], embed(data["wrist"]))
    close(out["r3m_vec_1"], embed(data["head"]))


@pytest.mark.parametrize("shape, resized", [((30, 47), [18, 28]), ((11, 7), [28, 18]), ((18, 21), [18, 21])])
def test_vc1_resizes_the_short_side_and_crops(shape, resized):
    pixels = frames(2, *shape)
    arguments = TINY | {"resize_size": 18, "mean": 0.5, "std": [0.1, 0.2, 0.3], "del_keys": False}
    out = tdchain.Chain([{"VC1Transform": arguments}]).reset({"pixels": pixels})
    resize = {"Resize": {"w": resized, "interpolation": "bicubic", "channels_last": True}}
    close(out["VC1_vec"], embed(pixels, [resize, *normalised(0.5, [0.1, 0.2, 0.3]), {"CenterCrop": {"w": 16}}]))
    assert_array_equal(out["pixels"], pixels)


@pytest.mark.parametrize(
    "batch, time_dim", [((5,), 0), ((131,), 0), ((3, 70), 1), ((30, 7), 1), ((70, 3), 0), ((2, 3, 40), 2), ((0, 4), 1)]
)
def test_stored_steps_of_any_layout_are_embedded(batch, time_dim):
    data = {
        "cameras": {"top": frames(*batch, 6, 5)},
        "next": {"top": frames(*batch, 4, 4, seed=1)},
        "a": np.ones(batch),
    }
    keys = {"in_keys": ["cameras.top", "next.top"], "out_keys": ["cameras", "next.top"], "stack_images": False}
    chain = tdchain.Chain([{"VIPRewardTransform": TINY | keys}])
    out = chain.apply(data, batch_dims=len(batch), time_dim=time_dim)
    assert set(out) == {"a", "cameras", "next"} and out["cameras"].shape == (*batch, 5)
    if all(batch):
        close(out["cameras"], embed(data["cameras"]["top"]))
        close(out["next"]["top"], embed(data["next"]["top"]))
    assert_array_equal(
        chain.apply(data, batch_dims=len(batch), time_dim=time_dim, inverse=True)["next"]["top"], data["next"]["top"]
    )


# ---- VIPRewardTransform ----


def distance(pixels, goal):
    return np.linalg.norm(embed(pixels) - goal, axis=-1)


@pytest.mark.parametrize("key", ["goal_image", "goal_embedding"])
def test_the_reward_is_progress_toward_the_goal_of_each_episode(key):
    def data(seed):
        image = frames(4, 12, 10, seed=100 + seed)
        goal = image if key == "goal_image" else embed(image)
        return {"pixels": frames(4, 9, 9, seed=seed), key: goal, "reward": np.ones(4)}, embed(image)

    chain = tdchain.Chain([{"VIPRewardTransform": TINY}])
    first, goal = data(0)
    close(chain.reset(first)["goal_embedding"], goal)
    before = distance(first["pixels"], goal)
    for seed in range(1, 9, 2):
        step, _ = data(seed)
        out, now = chain.step(step), distance(step["pixels"], goal)
        assert set(out) == {"goal_embedding", "reward", "vip_vec"}
        close(out["reward"], before - now)
        (restart, new_goal), envs = data(seed + 1), np.arange(4) % 3 == seed % 3
        chain.reset(restart, envs)
        goal[envs] = new_goal[envs]
        before = np.where(envs, distance(restart["pixels"], goal), now)
        # A checkpoint has the goals and the distances.
        chain.save_state("state.safetensors")
        chain = tdchain.Chain(chain.yaml)
        chain.bind(first)
        chain.load_state("state.safetensors")


@pytest.mark.parametrize("argument", ["goal_image", "goal_embedding"])
@pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
def test_a_fixed_goal_under_autoreset(argument, autoreset):
    image, seen = frames(7, 7, seed=9), frames(4, 2, 9, 9)
    chain = tdchain.Chain(
        [{"VIPRewardTransform": TINY | {argument: image if "image" in argument else embed(image)}}], autoreset=autoreset
    )
    far, done, going = distance(seen, embed(image))[..., None], np.array([True, False]), np.zeros(2, bool)
    chain.reset({"pixels": seen[0], "done": going})
    if autoreset == "same_step":
        out = chain.step({"pixels": seen[2], "done": done}, final={"pixels": seen[1]})
        close(out["reward"], far[0] - [far[1, 0], far[2, 1]])
    else:
        close(chain.step({"pixels": seen[1], "done": done})["reward"], far[0] - far[1])
        close(chain.step({"pixels": seen[2], "done": going})["reward"], (far[1] - far[2]) * [[0], [1]])
    close(chain.step({"pixels": seen[3], "done": going})["reward"], far[2] - far[3])


def test_stacked_cameras_have_a_goal_image_each():
    data = {"b": frames(2, 8, 8), "a": frames(2, 8, 8, seed=1), "goal_image": frames(2, 2, 8, 8, seed=2)}
    chain = tdchain.Chain([{"VIPRewardTransform": TINY | {"in_keys": ["b", "a"]}}])
    start = chain.reset(data)
    out = chain.step(data | {"a": data["goal_image"][:, 0], "b": data["goal_image"][:, 1]})
    close(out["reward"], np.linalg.norm(start["vip_vec"] - start["goal_embedding"], axis=-1, keepdims=True))
    with pytest.raises(tdchain.LayoutError, match="a reset must be given the goal"):
        chain.reset({"a": data["a"], "b": data["b"]})


# ---- Refusals ----


@pytest.mark.parametrize(
    "name, arguments, words",
    [
        ("R3MTransform", {"size": 244}, r"gives float32\[1, 3, 244, 244\].*is float32\[\?, 3, 16, 16\]"),
        ("R3MTransform", {"model": "free_encoder.onnx", "size": 30}, r"is float32\[\?, 3, \?, \?\].*\[2, 3, 30, 30\]"),
        ("R3MTransform", {"model": "twice.onnx"}, r"here \[\?, 3, 16, 16\], but .* has float32\[\?, 2\]"),
        ("R3MTransform", {"in_keys": "planes"}, r"\[..., H, W, 3\], not \[3, 8, 8\]"),
        ("VC1Transform", {"in_keys": "vector"}, r"\[..., H, W, 3\], not \[3\]"),
        ("VIPRewardTransform", {}, "it needs goal_image or goal_embedding"),
        ("VIPRewardTransform", {"goal_embedding": [1, 2]}, r"the shape \[2\], but the cameras' has \[5\]"),
        ("VIPRewardTransform", {"goal_image": [[[0.5, 1, 1]]]}, "whole numbers from 0 to 255"),
        ("VIPRewardTransform", {"goal_image": [1, 2]}, r"not \[2\]"),
        ("R3MTransform", {"model": None}, '"model" is required'),
        ("R3MTransform", {"out_keys": ["a", "b"]}, "with stack_images, out_keys has one key"),
        ("R3MTransform", {"tensor_pixels_keys": ["a", "b"]}, "as many keys as in_keys"),
        ("R3MTransform", {"size": 0}, "size must be from 1"),
        ("R3MTransform", {"mean": [1, 2]}, "one finite number, or three"),
        ("VC1Transform", {"std": 0}, "std must be positive"),
        ("VC1Transform", {"resize_size": 8}, "resize_size must be from size"),
    ],
)
def test_what_does_not_fit_is_refused(name, arguments, words):
    data = {"pixels": frames(2, 8, 8), "planes": np.zeros((2, 3, 8, 8)), "vector": np.zeros((2, 3))}
    with pytest.raises((tdchain.LayoutError, tdchain.ConfigError), match=f"{name}: .*{words}"):
        tdchain.Chain([{name: TINY | arguments}]).bind(data)
