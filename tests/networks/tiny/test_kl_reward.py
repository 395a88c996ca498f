"""KLRewardTransform. The reference model's log-probability is minus the squared distance of action from observation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import tdchain

MODEL = {"model": "log_prob.onnx", "log_prob_key": "log_prob", "coef": 0.5}


def normal(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def reference(observation, action):
    return -((action - observation) ** 2).sum(-1)


def test_the_model_judges_the_action_on_the_observation_that_it_was_chosen_on():
    seen, actions, log_probs, rewards = normal(0, 5, 3, 2), normal(1, 5, 3, 2), normal(2, 5, 3), normal(3, 5, 3, 1)
    chain = tdchain.Chain({"spec": {"log_prob": {"role": "action"}}, "transforms": [{"KLRewardTransform": MODEL}]})
    chain.bind({"observation": seen[0], "action": actions[0], "log_prob": log_probs[0], "reward": rewards[0]})
    assert list(chain.reset({"observation": seen[0]})) == ["observation"]
    before = seen[0]
    for t in range(1, 5):
        chain.inverse({"action": actions[t], "log_prob": log_probs[t]})
        out = chain.step({"observation": seen[t], "reward": rewards[t]})
        wanted = reference(before, actions[t])[:, None]
        assert_allclose(out["ref_log_probs"], wanted, rtol=1e-5)
        assert_allclose(out["kl_penalty"], log_probs[t, :, None] - wanted, rtol=1e-5)
        assert_allclose(out["reward"], rewards[t] - 0.5 * out["kl_penalty"], rtol=1e-5)
        before = chain.reset({"observation": -seen[t]}, [t % 3])["observation"]


def test_stored_steps_have_the_choice_at_the_root_and_the_results_under_next():
    batch = {"observation": normal(0, 2, 6, 2), "action": normal(1, 2, 6, 2), "log_prob": normal(2, 2, 6)}
    batch["next"] = {"observation": normal(3, 2, 6, 2), "reward": normal(4, 2, 6, 1)}
    out = tdchain.Chain([{"KLRewardTransform": MODEL}]).apply(batch, batch_dims=2)["next"]
    penalty = (batch["log_prob"] - reference(batch["observation"], batch["action"]))[..., None]
    assert_allclose(out["kl_penalty"], penalty, rtol=1e-5)
    assert_allclose(out["reward"], batch["next"]["reward"] - 0.5 * penalty, rtol=1e-5)


@pytest.mark.parametrize("add_to_reward", [True, False])
def test_the_reference_may_be_a_key_with_a_value_for_each_token(add_to_reward):
    data = {
        "log_probs": {"full": np.float32([[-1, -2, -3]])},
        "ref": np.float32([[-2, -2, -1]]),
        "reward": np.ones((1, 1, 1)),
    }
    arguments = {"ref_log_prob_key": "ref", "out_keys": ["reward", "kl", "theirs"], "add_to_reward": add_to_reward}
    chain = tdchain.Chain([{"KLRewardTransform": arguments}])
    chain.reset(data)
    out = chain.step(data)
    assert_array_equal(out["kl"], [[[1], [0], [-2]]])
    assert_array_equal(out["reward"], [[[0], [1], [3]]] if add_to_reward else [[[1]]])


def test_a_chain_without_rewards_needs_no_reference():
    chain = tdchain.Chain([{"KLRewardTransform": MODEL | {"model": "missing.onnx"}}], mode="eval")
    assert list(chain.reset({"observation": normal(0, 1, 2)})) == ["observation"]


@pytest.mark.parametrize(
    "arguments, words",
    [
        ({"model": None}, "either model or ref_log_prob_key"),
        ({"ref_log_prob_key": "log_prob"}, "either model or ref_log_prob_key"),
        ({"out_keys": ["a", "b"]}, "out_keys"),
        ({"model_keys": "observation"}, 'model_keys gives 1, .*"observation", "action"'),
        ({"log_prob_key": "action"}, r'"action": it has the shape \[2\], but the reference log-probability has \[\]'),
        ({"model": "twice.onnx", "log_prob_key": "action"}, r"the shape \[2\], and the reward \[1\]; sum it"),
    ],
)
def test_what_does_not_fit_is_refused(arguments, words):
    data = {
        "observation": normal(0, 3, 2),
        "action": normal(0, 3, 2),
        "log_prob": normal(0, 3),
        "reward": normal(0, 3, 1),
    }
    with pytest.raises((tdchain.LayoutError, tdchain.ConfigError), match="KLRewardTransform: .*" + words):
        tdchain.Chain([{"KLRewardTransform": MODEL | arguments}]).bind(data)
