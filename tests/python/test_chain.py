"""tdchain.Chain on NumPy arrays."""

import array
import copy
import pickle
import weakref
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal, assert_equal

import tdchain
from tdchain import Chain, Spec

DOUBLE = [{"ObservationNorm": {"in_keys": ["observation"], "loc": 0, "scale": 2}}, "RewardSum", "StepCounter"]
LEARN = [{"RunningNorm": {}}, {"CatFrames": {"N": 2, "dim": -1, "in_keys": ["observation"]}}, "StepCounter"]


def row(value=1.0, envs=3, done=()):
    observation = value + np.arange(2 * envs, dtype=np.float32).reshape(envs, 2)
    return {"observation": observation, "reward": np.ones(envs, np.float32), "done": np.isin(range(envs), done)}


def started(config=DOUBLE, data=None, **options):
    chain = Chain(config, **options)
    chain.reset(data or row())
    return chain


# ---- Descriptions and errors ----


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_path_text_list_and_dict_describe_the_same_chain(tmp_path, encoding):
    text = "transforms:\n  - ClipTransform: {in_keys: [observation], low: -.inf, high: [1e-4, 3]} # é\n"
    path = tmp_path / "a: chain.yaml"
    path.write_text(text, encoding)
    listed = [{"ClipTransform": {"in_keys": ("observation",), "low": -np.inf, "high": np.array([1e-4, 3])}}]
    for config in (path, str(path), text, listed, {"transforms": listed}):
        chain = pickle.loads(pickle.dumps(Chain(config)))
        assert_allclose(chain.reset(row())["observation"], [[1e-4, 2], [1e-4, 3], [1e-4, 3]])


def test_failures_carry_the_library_message(tmp_path):
    with pytest.raises(tdchain.FileError, match=r"nowhere\.yaml"):
        Chain("nowhere.yaml")
    (tmp_path / "typo.yaml").write_text("transforms:\n  - RewardSun\n")
    with pytest.raises(tdchain.ConfigError, match=r"typo\.yaml:2:.*RewardSum"):
        Chain(tmp_path / "typo.yaml")
    with pytest.raises(tdchain.ArgumentError, match="reset the chain"):
        Chain(DOUBLE).step(row())
    with pytest.raises(tdchain.ArgumentError, match="train, frozen, eval"):
        Chain(DOUBLE, mode="test")
    with pytest.raises(tdchain.ArgumentError, match="cpu, cuda or cuda:N"):
        Chain(DOUBLE, device="tpu")


def looped():
    data = {}
    data["a"] = data
    return data


@pytest.mark.parametrize(
    ("data", "error", "message"),
    [
        (row() | {"observation": np.zeros((3, 2))}, tdchain.LayoutError, r'"observation" is float64\[3, 2\]'),
        (row(envs=4), tdchain.LayoutError, r"observation.*\[3\]"),
        (row() | {"a": {"b": np.zeros(3, complex)}}, tdchain.LayoutError, '"a.b": the dtype complex128'),
        (row() | {"a": None}, tdchain.LayoutError, '"a": the dtype object'),
        (row() | {"a": np.zeros([3] * 9)}, tdchain.LayoutError, "at most 8 dims"),
        (row() | {"a.b": np.zeros(3), "a": {"b": np.zeros(3)}}, tdchain.LayoutError, "given twice"),
        (row() | {"a" * 2000: np.zeros(3)}, tdchain.ArgumentError, "1024"),
        (row() | {1: np.zeros(3)}, TypeError, "a key is a str"),
        (np.zeros(3), TypeError, "a dict of arrays"),
        (looped(), tdchain.ArgumentError, "32 parts"),
    ],
)
def test_a_refused_step_changes_nothing(data, error, message):
    chain = started()
    chain.step(row())
    for _ in range(2):
        with pytest.raises(error, match=message):
            chain.step(data)
    assert chain.step(row())["step_count"].ravel().tolist() == [2, 2, 2]


def test_wrong_arguments_are_type_errors():
    chain = started()
    for call in (chain.step, lambda: chain.step(row(), cpy=False), lambda: chain.reset(row(), final=row())):
        with pytest.raises(TypeError):
            call()


# ---- Arrays in ----


def misaligned(values):
    result = np.zeros(values.nbytes + 1, np.uint8)[1:].view(values.dtype).reshape(values.shape)
    result[...] = values
    return result


@pytest.mark.parametrize(
    "form",
    [
        np.asfortranarray,
        lambda x: x[::-1].copy()[::-1],
        lambda x: np.repeat(x, 2, 1)[:, ::2],
        lambda x: x.astype(">f4"),
        misaligned,
        lambda x: memoryview(array.array("f", x.ravel())).cast("B").cast("f", x.shape),
    ],
)
def test_any_layout_and_any_buffer_give_the_same_values(form):
    chain, data = started(), row(5)
    result = chain.step(data | {"observation": form(data["observation"])})
    assert_array_equal(result["observation"], 2 * data["observation"])
    assert_array_equal(chain.step(row(7))["observation"], 2 * row(7)["observation"])


def test_keys_may_be_nested_or_dotted_and_in_any_order():
    x, y = np.ones((2, 1)), np.zeros((2, 1))
    chain = Chain([{"CatTensors": {"in_keys": ["a.x", "a.b.y"], "out_key": "c.d"}}])
    for data in ({"a": {"x": x, "b": {"y": y}}}, {"a.b.y": y, "a": {"x": x}}, {"a": {"b.y": y, "x": x}}):
        assert_equal(chain.reset(data), {"c": {"d": [[0, 1], [0, 1]]}})


def test_a_single_env_takes_plain_numbers():
    chain = Chain(DOUBLE, batch_size=())
    chain.bind({"observation": [0.0, 0.0], "reward": 0.0, "done": False})
    chain.reset({"observation": [1.0, 2.0]})
    result = chain.step({"observation": [3.0, 4.0], "reward": 1.5, "done": True})
    assert (result["observation"].tolist(), result["episode_reward"], chain.ended) == ([6, 8], 1.5, True)


@pytest.mark.parametrize("dtype", "?BbHhIiLlQqefd")
def test_every_dtype_passes_through(dtype):
    values = np.array([0, 1, 1], dtype)
    result = Chain([]).reset({"x": values})["x"]
    assert result.dtype == values.dtype
    assert_array_equal(result, values)


# ---- Results ----


def test_results_are_safe_to_keep_and_outlive_the_chain():
    chain = started()
    kept, view = chain.step(row(1)), chain.step(row(2), copy=False)
    chain.step(row(3))
    del chain
    _ = [started() for _ in range(20)]  # These would take over memory that had been freed.
    assert_array_equal(kept["observation"], 2 * row(1)["observation"])
    assert_array_equal(view["observation"], 2 * row(3)["observation"])
    assert kept["observation"].flags.writeable and not view["observation"].flags.writeable


@pytest.mark.parametrize("edit", [dict.clear, dict.popitem, lambda d: d.update(x=0), lambda d: d.update(z=0)])
def test_an_edit_to_the_dicts_of_a_view_does_not_reach_the_next(edit):
    data = {"a": {"x": np.ones(2), "y": np.ones(2)}, "z": np.ones(2)}
    chain = started([], data)
    edit(chain.step(data, copy=False)["a"])
    assert_equal(chain.step(data, copy=False), data)


@pytest.mark.parametrize("envs", [[1], np.array([1]), [False, True, False], np.array([[0], [1], [0]], np.uint8)])
def test_a_partial_reset_leaves_the_other_rows(envs):
    chain = started()
    chain.step(row(done=[1]))
    assert chain.ended.tolist() == chain.needs_reset.tolist() == [False, True, False]
    assert chain.reset(row(9), envs)["observation"].tolist() == [[2, 4], [22, 24], [10, 12]]
    assert chain.reset(row(0), [])["observation"].tolist() == [[2, 4], [22, 24], [10, 12]]
    assert chain.final()["observation"][1].tolist() == [6, 8]


def test_out_is_written_in_place_and_its_rows_reach_the_next_call():
    chain, rollout = started(), np.zeros((3, 3, 2), np.float32)
    out = {"observation": rollout[0]}
    assert chain.step(row(1), out=out) is out
    chain.reset(row(9), [1], out={"observation": rollout[1]})
    assert rollout[:2].tolist() == [[[2, 4], [6, 8], [10, 12]], [[2, 4], [22, 24], [10, 12]]]
    with pytest.raises(tdchain.LayoutError):
        chain.step({}, out={"observation": rollout[2]})
    assert_array_equal(chain.output()["observation"], rollout[1])
    before = rollout.copy()
    chain.step(row(5))
    assert_array_equal(rollout, before)


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ({"observaton": np.zeros((3, 2), np.float32)}, "observation"),
        ({"observation": np.zeros((3, 1), np.float32)}, r"float32\[3, 2\]"),
        ({"observation": np.zeros((2, 3), np.float32).T}, "strided"),
        ({"observation": np.broadcast_to(np.float32(0), (3, 2))}, "cannot be written"),
        ({"observation": misaligned(np.zeros((3, 2), np.float32))}, "cannot be written"),
        ({"step_count": [[0], [0], [0]]}, "cannot be written"),
        (None, "overlaps the input"),
    ],
)
def test_an_unfit_out_is_refused(out, message):
    data = row()
    with pytest.raises(tdchain.Error, match=message):
        started().step(data, out=out or {"observation": data["observation"]})


def test_same_step_final_observations_go_through_the_chain():
    chain = started(autoreset="same_step")
    chain.step(row(0, done=[2]), final={"observation": row(100)["observation"]})
    assert chain.restarted.tolist() == [False, False, True]
    assert chain.final()["observation"][2].tolist() == [208, 210]


# ---- Actions and specs ----


def test_the_inverse_and_the_specs_follow_the_description():
    chain = Chain([{"RescaleAction": {"min_action": 0, "max_action": 1, "in_keys_inv": "torque"}}, "ToTensorImage"])
    chain.set_role("torque", "action")
    torque = Spec("float32", (2,), "bounded", [-1, -4], [1, 4])
    chain.bind_spec({"pixels": Spec("uint8", (2, 2, 3)), "torque": torque}, 1)
    assert chain.input_spec["torque"] == torque
    assert chain.action_spec == {"torque": Spec("float32", (2,), "bounded", 0, 1)}
    assert chain.output_spec == {"pixels": Spec("float32", (3, 2, 2), "bounded", 0, 1)}
    actions, out = {"torque": np.float32([[0, 0.75]])}, {"torque": np.zeros((1, 2), np.float32)}
    assert chain.inverse(actions)["torque"].tolist() == [[-1, 2]]
    assert chain.inverse(actions, out=out)["torque"].tolist() == [[-1, 2]]
    assert pickle.loads(pickle.dumps(chain)).inverse(actions)["torque"].tolist() == [[-1, 2]]
    assert "ToTensorImage" in chain.explain()


def test_equal_seeds_give_equal_noise():
    def noise(seed):
        chain = Chain([{"ObservationNoise": {"in_keys": ["observation"], "scale": 1}}], seed=seed)
        return copy.copy(chain).reset(row())["observation"].tolist()

    assert noise(1) == noise(1) != noise(2)


# ---- State ----


def through_a_file(chain, folder):
    chain.save_state(folder / "state")
    other = Chain(LEARN)
    other.bind(row())
    other.load_state(Path(folder, "state"))
    return other


def through_a_dict(chain, _):
    other = started(LEARN)
    other.load_state(chain.state())
    return other


@pytest.mark.parametrize(
    "clone", [lambda c, _: pickle.loads(pickle.dumps(c)), lambda c, _: copy.deepcopy(c), through_a_file, through_a_dict]
)
def test_a_copy_goes_on_bit_for_bit(clone, tmp_path):
    chain = started(LEARN)
    chain.step(row(4))
    assert_equal(clone(chain, tmp_path).step(row(9)), chain.step(row(9)))


def test_statistics_load_into_another_batch_size_and_freeze(tmp_path):
    chain = started(LEARN)
    chain.save_statistics(tmp_path / "statistics")
    for source in (chain.statistics(), tmp_path / "statistics"):
        other = Chain(LEARN, mode="frozen")
        other.load_statistics(source)
        other = pickle.loads(pickle.dumps(other))
        assert_array_equal(other.reset(row(envs=1))["observation"], chain.output()["observation"][:1])
        assert_equal(other.statistics(), chain.statistics())
        assert other.mode == "frozen"


def test_merged_deltas_are_the_statistics_of_all_the_data():
    chains = [started(LEARN, row(value)) for value in (0, 10)]
    deltas = [chain.delta() for chain in chains]
    for chain in chains:
        chain.merge(deltas)
        learnt = chain.statistics()["statistics"]["RunningNorm"]["observation"]
        assert learnt["count"].tolist() == [6, 6]
        assert_allclose(learnt["mean"], [7, 8], rtol=1e-4)


def test_apply_without_copy_shares_what_it_does_not_compute_and_keeps_it_alive():
    batch = {"x": np.ones((3, 2)), "other": np.arange(6.0).reshape(3, 2), "fixed": np.broadcast_to(1.0, (3, 2))}
    result = Chain([{"ClipTransform": {"in_keys": "x", "high": 0}}]).apply(batch, copy=False)
    assert [key for key in batch if np.shares_memory(result[key], batch[key])] == ["other"]
    other = weakref.ref(batch.pop("other"))
    assert other() is not None and result["other"].sum() == 15
    del result
    assert other() is None


def test_apply_transforms_stored_steps_and_shares_nothing_with_them():
    frames = np.arange(6.0).reshape(3, 2, 1)  # Time, envs, features.
    batch = {"x": frames, "other": np.zeros((3, 2)), "next": {"done": np.zeros((3, 2, 1), bool)}}
    result = Chain([{"CatFrames": {"N": 2, "dim": -1, "in_keys": "x"}}]).apply(batch, batch_dims=2, time_dim=0)
    assert result["x"][:, 0].tolist() == [[0, 0], [0, 2], [2, 4]]
    assert not np.shares_memory(result["other"], batch["other"])
