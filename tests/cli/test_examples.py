"""The examples, and the guide that quotes them."""

import re
import subprocess

from support import BUILD, ROOT, Case, metadata_of, values_of

EXAMPLES, CONFIGS = ROOT / "examples", ROOT / "configs"


class Guide(Case):
    def test_all_of_its_code_comes_from_the_examples(self):
        sources = [path.read_text() for path in EXAMPLES.rglob("*.c")]
        own = (ROOT / "docs" / "own-transforms.md").read_text().split("## Arguments and state")[1].split("\n## ")[0]
        blocks = re.findall(r"```c\n(.*?)```", (ROOT / "docs" / "embedding.md").read_text() + own, re.DOTALL)
        self.assertTrue(blocks)
        for block in blocks:
            self.assertTrue(any(block in source for source in sources), block)


class Examples(Case):
    def refuses(self, *args, program, saying):
        result = self.launch(*args, program=f"examples/{program}")
        self.assertEqual(result.returncode, 1)
        self.assertIn(saying, result.stderr)

    def test_a_checkpoint_of_many_envs_deploys_on_one(self):
        chain = CONFIGS / "classic-control.yaml"
        self.succeeds(chain, self.out, program="examples/quickstart")
        self.assertIn("stayed up for 500 steps", self.succeeds(chain, self.out, program="examples/deploy"))
        edited = self.chain("RunningNorm: {in_keys: [observation]}")
        self.refuses(edited, self.out, program="deploy", saying="RunningNorm: the state has no")

    def test_the_ball_can_be_caught_from_the_chains_frames(self):
        self.succeeds(EXAMPLES / "catch.yaml", self.out, program="examples/catch")
        self.assertEqual(metadata_of(self.out), {"batch_size": [400, 16], "names": ["time", None]})
        out = values_of(self.out)
        chasing, idle = slice(0, None, 2), slice(1, None, 2)
        self.assertGreater(sum(out["next.reward"][chasing]), 4 * sum(out["next.reward"][idle]))
        self.assertEqual(sum(out["next.done"][chasing]), 0)
        # Each miss ends an episode, and only the third a game.
        lives = [left for left, done in zip(out["next.lives"][1::16], out["next.done"][1::16]) if done]
        self.assertEqual(lives[:6], [2, 1, 0, 2, 1, 0])

    def test_foragers_keep_a_score_each_and_their_rollout_replays(self):
        self.succeeds(CONFIGS / "multi-agent.yaml", self.out, program="examples/foragers")
        out = values_of(self.out)
        self.assertEqual(len(out["agents.observation"]), 300 * 8 * 3 * 3 * 8)
        self.assertGreater(max(out["next.agents.episode_reward"]), 3)
        self.assertTrue(any(out["next.done"]))
        again = self.folder / "again.safetensors"
        self.succeeds("replay", self.chain("RewardSum: {in_keys: agents.reward, out_keys: sum}"), self.out, "-o", again)
        self.assertEqual(values_of(again)["next.sum"], out["next.agents.episode_reward"])

    def test_a_users_transform_takes_arguments_and_restarts_for_each_env(self):
        def smooth(arguments):
            return self.succeeds(f"transforms: [Smooth: {{{arguments}}}]", program="examples/smooth").splitlines()

        self.assertEqual(smooth("rate: 0.5"), ["4 4", "10 0", "17 4"])
        self.assertEqual(smooth("rate: 1"), ["8 8", "16 0", "24 8"])
        self.refuses("transforms: [Smooth: {rate: 2}]", program="smooth", saying="Smooth: rate must be")
        self.refuses("transforms: [Smooth: {rat: 1}]", program="smooth", saying='did you mean "rate"')

    def test_the_simulators_shared_object_needs_no_library(self):
        symbols = subprocess.check_output(["nm", "-D", BUILD / "examples" / "cartpole.so"], text=True)
        self.assertEqual(re.findall(r"(\w) (tdc_\w+)", symbols), [("D", "tdc_simulator_v1")])

    def test_replay_refuses_a_transform_that_drives_the_simulator(self):
        recording = ROOT / "tests" / "conformance" / "inputs" / "cartpole.safetensors"
        chain = self.chain("FrameSkipTransform: {frame_skip: 2}")
        self.fails("replay", chain, recording, "-o", self.out, saying=["FrameSkipTransform", "drives the simulator"])
