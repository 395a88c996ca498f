"""Recordings from the command line. The fixtures were written by version 1, and are never rewritten.

They begin one step into a run of two envs that show 100 * episode + frame and pay the frame's
number. The first env's episodes last five frames. The chain skips a frame, and subtracts a 100 that
it read from a file.
"""

import json
import shutil
import struct

from support import BUILD, ROOT, Case, metadata_of, values_of

FIXTURES = ROOT / "tests" / "fixtures"


class Recording(Case):
    def setUp(self):
        super().setUp()
        self.run_folder = self.folder / "run"
        shutil.copytree(FIXTURES / "recording-v1", self.run_folder)

    def edit(self, name, old, new):
        path = self.run_folder / name
        self.assertIn(old, path.read_bytes())
        path.write_bytes(path.read_bytes().replace(old, new, 1))

    def expect_the_run(self, recording):
        self.succeeds("replay", recording, "-o", self.out)
        out = values_of(self.out)
        self.assertEqual(metadata_of(self.out), {"batch_size": [3, 2], "names": ["time", None]})
        self.assertEqual(out["observation"], [2, 2, 4, 4, 100, 6])
        self.assertEqual(out["action"], [0, 1, 0, 2, 0, 3])
        self.assertEqual(out["next.observation"], [4, 4, 5, 6, 102, 8])
        self.assertEqual(out["next.episode_reward"], [10, 10, 15, 21, 3, 36])

    def test_version_1_replays_with_its_own_chain(self):
        self.expect_the_run(self.run_folder)
        self.assertIn("steps: 3\nenvs: 2\nepisodes ended: 1\n", self.succeeds("replay", self.run_folder))

    def test_version_1_replays_compressed(self):
        packed = FIXTURES / "recording-v1-zstd"
        if "libzstd" in (BUILD / "formats-in-use").read_text():
            self.expect_the_run(packed)
        else:
            self.fails("replay", packed, saying=["compressed with zstd"])

    def test_another_chain_must_drive_the_simulator_alike(self):
        chain = self.chain("FrameSkipTransform: {frame_skip: 2}", "StepCounter")
        self.assertEqual(self.replay(chain, self.run_folder)["next.step_count"], [1, 1, 2, 2, 1, 3])
        self.out.unlink()
        chain = self.chain("FrameSkipTransform: {frame_skip: 3}")
        self.fails("replay", chain, self.run_folder, "-o", self.out, saying=["step 0", "as the recorded one did"])

    def test_other_commands_see_each_step_of_the_simulator(self):
        self.succeeds("convert", self.run_folder, "-o", self.out)
        out = values_of(self.out)
        self.assertEqual(out["observation"][0::2], [102, 103, 104, 105, 200, 201])
        self.assertEqual(out["next.reward"][0::2], [3, 4, 5, 0, 1, 2])
        self.assertEqual(out["action"][1::2], [1, 1, 2, 2, 3, 3])
        self.assertIn("next", self.succeeds("inspect", self.run_folder))

    def traced(self, key, step):
        found = json.loads(self.succeeds("trace", self.run_folder, "--key", key, "--step", step, "--json"))
        return [stage["values"] for stage in found["stages"]]

    def test_trace_follows_the_run_itself(self):
        for step, value in enumerate([4, 5, 102]):
            stages = self.traced("next.observation", step)
            self.assertEqual((stages[0], stages[-1]), ([value + 100], [value]))
        self.assertEqual(self.traced("episode_reward", 1)[-1], [10])
        self.assertEqual(self.traced("observation", 2)[-1], [100])
        self.assertIn("in 3 steps", self.succeeds("trace", self.run_folder, "--first-nonfinite"))
        self.fails("trace", self.run_folder, "--key", "observation", saying=["mid-episode", "next.observation"])
        self.fails("trace", self.run_folder, "--key", "action", saying=["is an action"])

    def test_report_needs_no_transform_left_out(self):
        page = self.folder / "page.html"
        self.succeeds("report", self.run_folder, "-o", page)
        self.assertIn("<small>Steps</small><b>3</b>", page.read_text())
        self.assertIn("<small>Mean return</small><b>12</b>", page.read_text())

    def test_an_env_that_a_step_left_out_has_no_step_there(self):
        first = json.loads(self.succeeds("episodes", self.run_folder, "--json"))["episodes"][0]
        self.assertEqual((first["length"], first["return"]), (3, 12))
        later = json.loads(self.succeeds("episodes", self.run_folder, "--json"))["episodes"][1]
        self.assertEqual((later["start"], later["length"]), (4, 2))

    def test_a_run_that_was_cut_short_replays_with_a_warning(self):
        (self.run_folder / "00000001.safetensors").rename(self.run_folder / ".tdchain-0.tmp")
        result = self.launch("replay", self.run_folder, "-o", self.out)
        self.assertEqual(result.returncode, 0)
        self.assertIn("was not closed; it has the first 2 steps", result.stderr)
        self.assertEqual(values_of(self.out)["next.observation"], [4, 4, 5, 6])

    def test_a_newer_version_is_refused(self):
        self.edit("header.safetensors", b'"recording_version":"1"', b'"recording_version":"2"')
        self.fails("replay", self.run_folder, saying=["header.safetensors", "version 2", "newer tdchain"])

    def test_a_damaged_chunk_is_named(self):
        first, second = (self.run_folder / f"0000000{n}.safetensors" for n in (0, 1))
        whole = second.read_bytes()
        second.write_bytes(whole[:-1])
        self.fails(
            "replay", self.run_folder, "-o", self.out, saying=[second.name, "cut off", "the first 2 steps replay"]
        )
        second.write_bytes(whole)
        self.edit(second.name, struct.pack("<3q", 5, 0, 0), struct.pack("<3q", 3, 0, 0))
        self.fails("replay", self.run_folder, saying=[second.name, "do not match"])
        first.write_bytes(whole)
        self.fails("inspect", self.run_folder, saying=[first.name, "not chunk 0"])
        first.unlink()
        self.fails("replay", self.run_folder, saying=[first.name, "No such file"])
