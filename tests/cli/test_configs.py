"""The chains in configs/, each on data of the layout that it describes, and the example."""

import math
import re
import tempfile
from pathlib import Path

from support import ROOT, Case, check, tensor, values_of

CONFIGS = ROOT / "configs"
INPUTS = ROOT / "tests" / "conformance" / "inputs"


class Configs(Case):
    def run_config(self, name, recording):
        source = INPUTS / f"{recording}.safetensors"
        return values_of(source), self.replay(CONFIGS / f"{name}.yaml", source)

    def assert_close(self, got, expected):
        self.assertEqual(len(got), len(expected))
        for a, b in zip(got, expected):
            self.assertAlmostEqual(a, b, places=5)

    def test_every_config_has_a_test(self):
        for path in CONFIGS.iterdir():
            self.assertTrue(hasattr(self, f"test_{path.stem.replace('-', '_')}"), path)

    def test_classic_control(self):
        for recording in ("acrobot", "pendulum", "cartpole"):
            raw, out = self.run_config("classic-control", recording)
            self.assert_close(out["next.reward"], [0.1 * reward for reward in raw["next.reward"]])
            self.assertLessEqual(max(map(abs, out["next.observation"])), 10)
        self.assertEqual(out["next.episode_reward"], out["next.step_count"])  # CartPole pays 1 a step.

    def test_locomotion(self):
        raw, out = self.run_config("locomotion", "robot")
        self.assertEqual(self.shapes()["next.observation"], ("F32", [3, 10, 5]))
        self.assertNotIn("position", out)
        self.assertEqual(out["action"], raw["action"])
        self.assertAlmostEqual(out["next.episode_reward"][0], raw["next.reward"][0], places=5)
        self.assertEqual([r > 0 for r in out["next.reward"]], [r > 0 for r in raw["next.reward"]])

    def test_atari(self):
        raw, out = self.run_config("atari", "console")
        self.assertEqual(self.shapes()["next.pixels"], ("F32", [3, 4, 84, 84]))
        self.assertEqual(out["pixels"][: 4 * 84 * 84], out["pixels"][: 84 * 84] * 4)
        self.assertTrue(0 <= min(out["next.pixels"]) < max(out["next.pixels"]) <= 1)
        self.assertEqual(out["next.reward"], [min(max(reward, -1), 1) for reward in raw["next.reward"]])

    def undriven(self, name):
        """A recording cannot be driven, so this leaves those transforms out. compare_wrappers.py runs them."""
        self.fails("check", CONFIGS / f"{name}.yaml", INPUTS / "console.safetensors", saying=["NoopResetEnv"])
        path = self.folder / "undriven.yaml"
        text = (CONFIGS / f"{name}.yaml").read_text()
        path.write_text(re.sub("  - (NoopResetEnv|MaxAndSkip|EpisodicLife|FireReset).*", "", text))
        return path

    def test_gymnasium_atari(self):
        screens = {
            key: tensor("U8", [1, 210, 160], [level] * 33600) for key, level in (("pixels", 9), ("next.pixels", 200))
        }
        source = self.file(screens | {"next.done": tensor("BOOL", [1], [0])}, batch_size=[1])
        out = self.replay(self.undriven("gymnasium-atari"), source)
        self.assertEqual(self.shapes()["next.pixels"], ("U8", [1, 4, 84, 84]))
        self.assertTrue(out["next.pixels"] == [9] * 3 * 84 * 84 + [200] * 84 * 84)

    def test_sb3_atari(self):
        source = INPUTS / "console.safetensors"
        out = self.replay(self.undriven("sb3-atari"), source)
        self.assertEqual(self.shapes()["next.pixels"], ("U8", [3, 84, 84, 4]))
        self.assertEqual([any(out["pixels"][age : 4 * 84 * 84 : 4]) for age in range(4)], [False, False, False, True])
        self.assertEqual(out["next.reward"], [(r > 0) - (r < 0) for r in values_of(source)["next.reward"]])

    def test_sb3_vec_normalize(self):
        self.run_config("sb3-vec-normalize", "cartpole")
        expected = INPUTS.parent / "core-sb3-cartpole" / "expected.safetensors"
        self.assertIsNone(check.compare(self.out.read_bytes(), expected.read_bytes(), 1e-5, 1e-5))

    def test_legged(self):
        """One step of a robot that is rolled and turned. tests/unit/robots.c has the inverse and eval mode."""
        sizes = {"base.quat": 4, "base.lin_vel": 3, "base.ang_vel": 3, "command": 3, "joints.pos": 12, "joints.vel": 12}
        data = {side + key: tensor("F32", [1, n], [0.5] * n) for key, n in sizes.items() for side in ("", "next.")}
        data |= {"action": tensor("F32", [1, 12], list(range(12))), "next.done": tensor("BOOL", [1, 1], [0])}
        seen = self.replay(CONFIGS / "legged.yaml", self.file(data, batch_size=[1]))["next.observation"]
        for got, clean in zip(seen[6:9], [0, -1, 0]):
            self.assertTrue(0 < abs(got - clean) <= 0.05, seen)
        self.assertEqual(seen[36:], list(range(12)))

    def test_multi_agent(self):
        raw, out = self.run_config("multi-agent", "team")
        self.assertEqual(self.shapes()["next.agents.observation"], ("F32", [3, 9, 3, 15]))
        self.assertEqual(out["next.agents.episode_reward"][:3], raw["next.agents.reward"][:3])
        self.assertLessEqual(max(map(abs, out["next.state"])), 5)


class CartPole(Case):
    def simulate(self, chain):
        raw, live = Path(tempfile.mkdtemp(dir=self.folder)) / "recording", self.folder / "live.safetensors"
        self.assertIn("episodes", self.succeeds(chain, raw, live, program="examples/cartpole"))
        return raw, live

    def test_replaying_the_recording_gives_the_live_bytes(self):
        stacked = self.chain("CatFrames: {N: 3, dim: -1, in_keys: [observation]}", "StepCounter: {max_steps: 7}")
        for chain in (CONFIGS / "classic-control.yaml", stacked):
            raw, live = self.simulate(chain)
            self.succeeds("replay", chain, raw, "-o", self.out)
            self.assertIsNone(check.compare(self.out.read_bytes(), live.read_bytes(), 0, 0))

    def test_an_episode_ends_when_the_cart_or_the_pole_is_out_of_bounds(self):
        self.succeeds("convert", self.simulate(CONFIGS / "classic-control.yaml")[0], "-o", self.out)
        raw = values_of(self.out)
        positions, angles = raw["next.observation"][0::4], raw["next.observation"][2::4]
        out_of_bounds = [abs(x) > 2.4 or abs(a) > math.radians(12) for x, a in zip(positions, angles)]
        self.assertTrue(any(out_of_bounds))
        fell = [done and not cut for done, cut in zip(raw["next.done"], raw["next.truncated"])]
        self.assertTrue(fell == out_of_bounds)

    def test_a_recording_has_the_episodes_of_its_run(self):
        raw, live = self.simulate(self.chain("StepCounter: {max_steps: 70}"))
        self.assertGreater(len(list(raw.iterdir())), 2)
        self.assertIn("truncated", self.succeeds("episodes", raw, "--summary"))
        places = [[line.split()[:4] for line in self.succeeds("episodes", path).splitlines()] for path in (raw, live)]
        self.assertTrue(places[0][:-5] == places[1][:-5])
