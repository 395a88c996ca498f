"""ModuleTransform."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

import tdchain


def module(model, *others, chain=None, **arguments):
    return tdchain.Chain([{"ModuleTransform": {"model": f"{model}.onnx", **arguments}}, *others], **chain or {})


def numbers(*shape, dtype=np.float32):
    return np.arange(np.prod(shape), dtype=dtype).reshape(shape)


@pytest.mark.parametrize("model", ["twice", "twice_of_three", "twice_of_one"])
@pytest.mark.parametrize("max_batch", [None, 1, 4])
@pytest.mark.parametrize(
    "batch, extra", [((), ()), ((7,), ()), ((7,), (3,)), ((2, 3), (2, 1)), ((0,), ()), ((2,), (0,))]
)
def test_any_envs_go_through_any_batch_size(model, max_batch, batch, extra):
    random = np.random.default_rng(0)
    chain = module(model, max_batch=max_batch, chain={"batch_size": batch})
    seen = numbers(*batch, *extra, 2)
    wanted = chain.reset({"observation": seen})["y"]
    assert_array_equal(wanted, 2 * seen)
    for call in [chain.step, chain.reset] * 10:
        seen, envs = seen + 100, np.asarray(random.random(batch) < 0.6)
        wanted[envs] = 2 * seen[envs]
        assert_array_equal(call({"observation": seen}, envs)["y"], wanted)


def test_inputs_may_be_strided_and_outputs_may_be_the_callers():
    chain, seen, out = module("same", in_keys="a", out_keys="a"), numbers(2, 4).T, np.zeros((4, 2), np.float32)
    assert_array_equal(chain.reset({"a": seen})["a"], seen)
    chain.step({"a": seen[::-1]}, out={"a": out})
    assert_array_equal(out, seen[::-1])


def test_keys_go_with_inputs_and_outputs_in_order():
    data = {"x": {"y": numbers(3, 2) - 2}, "count": numbers(3, 1, dtype=np.int16)}
    chain = module("pair", in_keys=["x.y", "count"], out_keys=["wide", "_", "x.up"])
    out = chain.reset(data)
    assert_array_equal(out["wide"], np.tile(data["x"]["y"], 2))
    assert_array_equal(out["x"]["up"], data["x"]["y"] > 0, strict=True)
    assert set(chain.output_spec) == {"count", "wide", "x.up", "x.y"}
    assert (chain.output_spec["wide"].kind, chain.output_spec["wide"].shape) == ("unbounded", (4,))
    out = module("pair").reset({"a": numbers(3, 2), "n": np.arange(3)})
    assert_array_equal(out["m"], -np.arange(3), strict=True)


def test_torchrls_arguments_are_understood():
    item = {"_target_": "torchrl.envs.ModuleTransform", "module": "twice.onnx", "no_grad": True, "device": "cpu"}
    assert_array_equal(tdchain.Chain([item]).reset({"observation": numbers(1, 2)})["y"], [[0, 2]])


def test_floats_are_cast_to_the_models():
    out = module("half").reset({"x": numbers(2, 2, dtype=np.float64)})
    assert_array_equal(out["y"], -numbers(2, 2, dtype=np.float16), strict=True)


def test_an_output_that_is_no_tensor_can_be_left_out():
    assert_array_equal(module("text", out_keys="y").reset({"x": numbers(1, 2)})["y"], [[0, -1]])


@pytest.mark.parametrize("shape", [(2,), (2, 1)])
def test_a_reward_keeps_its_shape_and_is_no_part_of_a_reset(shape):
    chain = module("table", out_keys="reward")
    data = {"index": np.array([2, 0]), "reward": np.zeros(shape, np.float32)}
    assert "reward" not in chain.reset(data)
    assert_array_equal(chain.step(data)["reward"], np.reshape([30, 10], shape))


def test_same_step_autoreset_runs_on_first_and_final_observations():
    chain = module("twice", chain={"autoreset": "same_step"})
    data = {"observation": numbers(3, 2), "done": np.array([False, True, False])}
    chain.reset(data)
    assert_array_equal(chain.step(data, final={"observation": numbers(3, 2) + 50})["y"], 2 * numbers(3, 2))
    assert_array_equal(chain.final()["y"][1], [104, 106])


@pytest.mark.parametrize("autoreset", ["same_step", "next_step"])
def test_a_statistic_after_it_learns_as_after_an_expression(autoreset):
    norm = {"RunningNorm": {"in_keys": "y"}}
    doubled = {"Assign": {"key": "y", "value": "2 * observation"}}
    chains = module("twice", norm, chain={"autoreset": autoreset}), tdchain.Chain([doubled, norm], autoreset=autoreset)
    random = np.random.default_rng(1)
    for step in range(12):
        data = {"observation": random.normal(size=(6, 2)).astype(np.float32), "done": random.random(6) < 0.3}
        assert_array_equal(*((chain.step if step else chain.reset)(data)["y"] for chain in chains))


def test_stored_steps_run_in_one_direction():
    batch = {"next": {"observation": numbers(3, 5, 2)}}
    for inverse in (False, True):
        chain = module("twice_of_three", in_keys="next.observation", out_keys="next.y", inverse=inverse)
        assert_array_equal(chain.apply(batch, batch_dims=2, inverse=inverse)["next"]["y"], 2 * numbers(3, 5, 2))
        assert list(chain.apply(batch, batch_dims=2, inverse=not inverse)["next"]) == ["observation"]


# ---- Actions ----


@pytest.mark.parametrize("agents", [(), (3,)])
def test_the_inverse_makes_actions_from_the_policys_and_the_last_observation(agents):
    chain, seen = module("controller", inverse=True), numbers(2, *agents, 2)
    chain.bind({"observation": seen, "action": np.zeros((2, *agents, 2))})
    assert {key: (s.dtype, s.shape) for key, s in chain.action_spec.items()} == {"gain": ("float32", (*agents, 1))}
    gain = numbers(2, *agents, 1) + 2
    chain.reset({"observation": seen})
    assert_array_equal(chain.inverse({"gain": gain})["action"], np.float64(gain * seen), strict=True)
    assert list(chain.step({"observation": seen + 1})) == ["observation"]
    assert_array_equal(chain.inverse({"gain": gain})["action"], gain * (seen + 1))


def test_an_action_may_keep_its_name_and_a_free_size_is_the_simulators():
    chain = module(
        "same",
        {"ClipTransform": {"in_keys_inv": "action", "high": 4}},
        in_keys="action",
        out_keys="action",
        inverse=True,
    )
    chain.bind({"observation": numbers(2, 1), "action": numbers(2, 3)})
    assert_array_equal(chain.inverse({"action": numbers(2, 3)})["action"], [[0, 1, 2], [3, 4, 4]])


# ---- Refusals ----


@pytest.mark.parametrize(
    "model, arguments, words",
    [
        ("twice", {"in_keys": "three"}, r'"three": each env gives float32\[3\].*twice.onnx is float32\[\?, 2\]'),
        ("twice", {"in_keys": "bytes"}, r"gives uint8\[2\].*is float32\[\?, 2\].*DTypeCastTransform"),
        ("table", {"in_keys": "x"}, r"gives float32\[2\].*is int64\[\?\]"),
        ("twice", {"in_keys": "y"}, 'no key "y"'),
        ("pair", {"in_keys": "x"}, 'in_keys gives 1, but the inputs of .* number 2: "a", "n"'),
        ("pair", {"in_keys": ["x", "bytes"]}, r'has \[\] of "a" and \[2\] of "n"'),
        ("same", {"out_keys": ["a", "b"]}, "2 keys are to be written, but the outputs of .* number 1"),
        ("total", {}, r'is the batch, but .* turns \[2, 2\] into "y" of \[\]'),
        ("assumes_one", {}, r'fails a trial run: "x" is float32\[\?, 2\] and was given \[2, 2\]: ONNX Runtime says'),
        ("text", {}, 'the output "words" of .* is no tensor of numbers'),
        ("reads_text", {}, 'the input "x" of .* is no tensor of numbers'),
        ("same", {"out_keys": "done"}, "is a flag"),
        ("same", {"out_keys": "action"}, 'takes "inverse: true"'),
        ("same", {"device": "cuda"}, "neither cpu nor the chain's device"),
        ("same", {"inverse": True}, 'the simulator has no action "y"'),
        ("controller", {"inverse": True, "in_keys": ["gain", "x"]}, r'makes the shape \[2\], but .*"action" has \[3\]'),
    ],
)
def test_a_model_that_does_not_fit_is_refused_when_planned(model, arguments, words):
    data = {"x": numbers(4, 2), "three": numbers(4, 3), "bytes": numbers(4, 2, dtype=np.uint8), "action": numbers(4, 3)}
    with pytest.raises(tdchain.LayoutError, match="ModuleTransform: .*" + words):
        module(model, **arguments).bind(data)


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({}, '"model" is required'),
        ({"model": "a", "module": "b"}, "given twice"),
        ({"model": "a", "max_batch": -1}, "max_batch"),
        ({"model": "a", "out_keys": ["_"]}, "out_keys has no key"),
        ({"model": "a", "out_keys": ["b", "b"]}, '"b" twice'),
    ],
)
def test_wrong_arguments_are_refused_when_read(arguments, words):
    with pytest.raises(tdchain.ConfigError, match=words):
        tdchain.Chain([{"ModuleTransform": arguments}])
