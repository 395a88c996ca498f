"""Set-ups of Gymnasium, SB3 and rsl_rl, against the files that they become."""

import subprocess

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import wrappers

import tdchain
from tdchain.migrate import migrate


@pytest.fixture
def files(tmp_path):
    return tmp_path / "chain.yaml", tmp_path / "state.safetensors"


def load(files, mode="train"):
    chain = tdchain.Chain(files[0], mode=mode)
    chain.load_statistics(files[1])
    return chain


def close(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=2e-5, atol=2e-5)


def play(env, steps=50):
    env.reset(seed=1)
    env.action_space.seed(1)
    for _ in range(steps):
        env.step(env.action_space.sample())
    return env


def normalised(env):
    return wrappers.NormalizeReward(wrappers.NormalizeObservation(env, epsilon=0.01), gamma=0.9, epsilon=0.5)


@pytest.mark.parametrize("learning", [True, False])
def test_gymnasiums_vector_wrappers_go_on_as_they_would(files, learning):
    from tdchain.gym import VectorWrapper

    inner = wrappers.vector.NormalizeObservation(gym.make_vec("CartPole-v1", 3, "sync"), epsilon=0.01)
    theirs = play(wrappers.vector.NormalizeReward(inner, gamma=0.9, epsilon=0.5))
    inner.update_running_mean = theirs.update_running_mean = learning
    chain = migrate(theirs, *files)
    assert (chain.mode, chain.autoreset) == ("train" if learning else "frozen", "next_step")
    ours = VectorWrapper(gym.make_vec("CartPole-v1", 3, "sync"), load(files, chain.mode))
    close(ours.reset(seed=2)[0], theirs.reset(seed=2)[0])
    for _ in range(80):
        action = theirs.action_space.sample()
        for got, wanted in zip(ours.step(action)[:4], theirs.step(action)):
            close(got, wanted)


def test_a_vector_env_keeps_its_own_autoreset_mode_when_another_is_made(files):
    from tdchain.gym import VectorWrapper

    theirs = wrappers.vector.NormalizeReward(gym.make_vec("CartPole-v1", 2, "sync"))
    gym.make_vec("CartPole-v1", 2, "sync", vector_kwargs={"autoreset_mode": "SameStep"})
    assert migrate(theirs, *files).autoreset == "next_step"
    assert VectorWrapper(theirs, []).chain.autoreset == "next_step"


def test_a_lone_env_keeps_its_time_limit_and_may_have_other_keys_and_shapes(files):
    theirs = play(normalised(gym.make("Pendulum-v1", max_episode_steps=60)))
    raw = gym.make("Pendulum-v1")
    chain = migrate(theirs, *files, key="robot.state", reward_shape=[1])

    def row(observation, reward=0.0):
        return {"robot.state": observation[None], "reward": np.array([[reward]]), "done": np.zeros((1, 1), bool)}

    chain.reset(row(raw.reset(seed=2)[0]))
    theirs.reset(seed=2)
    theirs.discounted_reward[:] = 0
    for _ in range(60):
        action = theirs.action_space.sample()
        observation, reward, _, truncated, _ = theirs.step(action)
        ours = chain.step(row(*raw.step(action)[:2]))
        close(ours["robot"]["state"][0], observation)
        close(ours["reward"][0, 0], reward)
        assert chain.ended[0] == truncated
    assert truncated


def test_a_c_program_runs_the_files(files, build):
    env = normalised(gym.make("CartPole-v1"))
    for seed in range(20):
        env.reset(seed=seed)
        while not env.step(seed % 2)[2]:
            pass
    migrate(env, *files)
    command = [build / "examples" / "deploy", *files]
    assert "The pole stayed up" in subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_all_that_is_not_converted_is_named_and_nothing_is_written(files):
    class NormalizeReward(wrappers.NormalizeReward):
        pass

    env = wrappers.TransformReward(NormalizeReward(gym.make("CartPole-v1")), abs)
    with pytest.raises(tdchain.ConfigError, match=r"(?s)NormalizeReward: it is not.*TransformReward: it is not"):
        migrate(env, *files)
    assert not any(path.exists() for path in files)
    migrate(env, *files, skip=["TransformReward", "NormalizeReward"])
    assert files[0].read_text().startswith("# Left out: NormalizeReward\n# Left out: TransformReward\n")


def test_what_would_lose_statistics_or_change_them_is_refused(files):
    env = play(normalised(gym.make("Pendulum-v1")))
    with pytest.raises(tdchain.ConfigError, match="need a path for the state"):
        migrate(env, files[0])
    env.update_running_mean = False
    with pytest.raises(tdchain.ConfigError, match="NormalizeReward: frozen beside NormalizeObservation"):
        migrate(env, *files)
    env.return_rms.var = np.nan
    with pytest.raises(tdchain.ConfigError, match='statistics of "reward" are not finite'):
        migrate(env, *files)
    with pytest.raises(tdchain.ConfigError, match="NormalizeObservation: it is inside SyncVectorEnv"):
        migrate(gym.make_vec("CartPole-v1", 2, "sync", wrappers=[normalised]), *files)
    with pytest.raises(tdchain.ArgumentError, match="a list is not from"):
        migrate([], *files)


@pytest.mark.parametrize("training", [True, False])
@pytest.mark.parametrize("nested", [False, True])
def test_sb3s_vec_normalize_goes_on_as_it_would(files, training, nested):
    vec_env = pytest.importorskip("stable_baselines3.common.vec_env")

    def make():
        env = gym.make("Pendulum-v1", max_episode_steps=25)
        return wrappers.TimeAwareObservation(env, flatten=False) if nested else env

    keys = ["obs"] if nested else None
    options = {"clip_obs": 1.5, "clip_reward": 0.7, "gamma": 0.9, "epsilon": 0.01, "norm_obs_keys": keys}
    theirs = vec_env.VecNormalize(vec_env.DummyVecEnv([make] * 3), **options)
    actions = np.random.default_rng(0).uniform(-2, 2, (60, 3, 1))
    theirs.seed(0)
    theirs.reset()
    for action in actions:
        theirs.step(action)
    theirs.training = training
    chain = load(files, migrate(theirs, *files).mode)

    def check(call, observation, reward, done):
        raw = theirs.get_original_obs()
        data = {"reward": theirs.get_original_reward(), "done": done, **(raw if nested else {"observation": raw})}
        ours = call(data)
        for key, wanted in (observation if nested else {"observation": observation}).items():
            close(ours[key], wanted)
        if reward is not None:
            close(ours["reward"], reward)

    check(chain.reset, theirs.reset(), None, np.zeros(3, bool))
    for action in actions:
        check(chain.step, *theirs.step(action)[:3])

    with pytest.raises(tdchain.ConfigError, match="VecFrameStack: it is not converted"):
        migrate(vec_env.VecFrameStack(theirs, 2), *files)


@pytest.mark.parametrize("training", [True, False])
def test_rsl_rls_normaliser_keeps_its_formula_and_its_last_sample(files, training):
    torch = pytest.importorskip("torch")
    normalization = pytest.importorskip("rsl_rl.modules.normalization")
    batches = torch.randn(20, 8, 3, generator=torch.manual_seed(0)) * torch.tensor([1e-3, 1, 50]) + 0.01
    batches[-1] *= 1000  # Far beyond any default clip.
    theirs = normalization.EmpiricalNormalization(3, until=100)
    for batch in batches[:5]:
        theirs.update(batch)
    chain = load(files, migrate(theirs.train(training), *files, key="policy").mode)
    for batch in batches[5:]:
        theirs.update(batch)
        close(chain.reset({"policy": batch})["policy"], theirs(batch))

    scaler = normalization.EmpiricalDiscountedVariationNormalization([])
    rewards = batches[0, :, 2].contiguous()
    scaler(rewards)
    with pytest.raises(tdchain.ConfigError, match=r"call eval\(\) first"):
        migrate(scaler, *files)
    close(migrate(scaler.eval(), *files).apply({"reward": rewards})["reward"], scaler(rewards))
