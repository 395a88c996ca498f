"""`tdchain convert`, and the manners of the commands that stream."""

import array
import os
import pty
import resource
import signal
import subprocess

from support import BUILD, Case, check, episodes, metadata_of, tensor, values_of


class Convert(Case):
    def grid(self, key="x"):
        return self.file({key: tensor("I32", [3, 4], lambda env, step: 10 * env + step)}, batch_size=[3, 4])

    def test_every_format_gives_back_many_windows(self):
        wide = check.Tensor("I32", [2, 9, 40000], array.array("i", range(720000)).tobytes())
        for names in (["time", None], [None, "time"]):
            source = self.file({"a.b": wide}, batch_size=[2, 9], names=names)
            for middle in ("middle.npz", f"{names[0]}/"):
                self.succeeds("convert", source, "-o", middle)
                self.succeeds("convert", middle, "-o", self.out)
                self.assertTrue(check.parse(self.out.read_bytes())[1]["a.b"] == wide)
                self.assertEqual(metadata_of(self.out)["names"], names)

    def test_many_envs_before_time_come_back_from_many_windows(self):
        envs, steps = 64, 5
        small = check.Tensor("I32", [envs, steps], array.array("i", range(envs * steps)).tobytes())
        large = check.Tensor("U8", [envs, steps, 130_001], os.urandom(envs * steps * 130_001))
        source = self.file({"small": small, "large": large}, batch_size=[envs, steps])
        for middle in ("middle.npz", "middle/"):
            self.succeeds("convert", source, "-o", middle)
            self.succeeds("convert", middle, "-o", self.out)
            self.assertTrue(check.parse(self.out.read_bytes())[1] == {"small": small, "large": large})

    def test_many_keys_come_back(self):
        keys = {f"k{i}": tensor("I32" if i % 2 else "U8", [3], [i, 1, 2]) for i in range(100)}
        for metadata in ({"batch_size": [3]}, {}):
            source = self.file(keys, **metadata)
            for middle in ("middle.npz", f"{len(metadata)}/"):
                self.succeeds("convert", source, "-o", middle)
                self.succeeds("convert", middle, "-o", self.out)
                self.succeeds("diff", source, self.out)

    def test_choosing_envs_and_steps(self):
        self.succeeds("convert", self.grid(), "-o", self.out, "--envs=-1,0:1", "--steps", "1:-1")
        self.assertEqual(values_of(self.out), {"x": [21, 22, 1, 2]})
        self.fails("convert", self.grid(), "-o", self.out, "--envs", "3", saying=["none of the 3 envs"])
        self.fails("convert", self.grid(), "-o", self.out, "--steps", "a", saying=["FIRST:STOP"])

    def test_choosing_keys(self):
        self.succeeds("convert", self.rollout(), "-o", self.out, "--keys", "next", "--keys", "action")
        self.assertEqual(set(values_of(self.out)), set(episodes()) - {"observation"})
        self.fails("convert", self.rollout(), "-o", self.out, "--keys", "acton", saying=["action"])

    def test_csv_keeps_keys_as_text_and_the_inputs_numbering(self):
        table = self.succeeds("convert", self.grid('=A1,"'), "-o/dev/stdout", "--to=csv", "--envs=2", "--steps=2:")
        self.assertEqual(table, 'step,env,"\'=A1,"""\n2,2,22\n3,2,23\n')

    def test_no_nan_has_a_sign_in_csv(self):
        source = self.file({"x": tensor("F32", [1], [-float("nan")])}, batch_size=[1])
        self.assertEqual(self.succeeds("convert", source, "-o/dev/stdout", "--to=csv"), 'step,env,"x"\n0,0,nan\n')

    def test_safetensors_to_a_pipe(self):
        self.succeeds("convert", self.grid(), "-o", self.out)
        command = [BUILD / "tdchain", "convert", self.grid(), "-o", "/dev/stdout", "--to", "safetensors"]
        self.assertEqual(subprocess.check_output(command), self.out.read_bytes())

    def test_refusals_leave_nothing(self):
        self.fails("convert", self.grid(), "-o", "out.bin", saying=["--to"])
        self.fails("convert", self.grid("shape"), "-o", "out/", saying=["reserves", "--rename"])
        self.fails("convert", self.grid(), "-o", f"{self.folder}/", saying=["not empty"])

    def test_a_failed_write_leaves_nothing(self):
        source = self.file({"x": check.Tensor("U8", [9000], bytes(9000))}, batch_size=[9000])
        for output in ("o.safetensors", "o.npz", "o.csv", "o/"):
            result = subprocess.run(
                [BUILD / "tdchain", "convert", source, "-o", f"{self.folder}/{output}"],
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096)),
                capture_output=True,
            )
            self.assertIn(b"File too large", result.stderr)
            self.assertEqual(list(self.folder.iterdir()), [source])


class Manners(Case):
    def test_a_terminal_sees_progress_and_ctrl_c_leaves_no_file(self):
        steps = 1 << 31
        folder = self.folder / "long"
        folder.mkdir()
        (folder / "meta.json").write_text(f'{{"shape": [{steps}], "x": {{"shape": [{steps}], "dtype": "uint8"}}}}')
        with open(folder / "x.memmap", "wb") as sparse:
            sparse.truncate(steps)
        ours, theirs = pty.openpty()
        self.addCleanup(os.close, ours)
        with subprocess.Popen(
            [BUILD / "tdchain", "convert", folder, "-o", self.folder / "o.csv"],
            stderr=theirs,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            os.close(theirs)
            bar = os.read(ours, 200)
            process.send_signal(signal.SIGINT)
        self.assertRegex(bar.decode(), r"% +\d+ steps/s +\d+:\d\d left")
        self.assertEqual(process.returncode, -signal.SIGINT)
        self.assertEqual(list(self.folder.iterdir()), [folder])

    def test_replay_without_an_output_summarises(self):
        summary = self.succeeds("replay", self.chain("RewardSum"), self.rollout())
        self.assertRegex(summary, r"(?s)steps: 4\nenvs: 1\nepisodes ended: 1\n.*episode_reward +float32 \[1\]")

    def test_skip_leaves_out_a_transform_that_drives(self):
        chain = self.chain("FrameSkipTransform: {frame_skip: 2}", "RewardSum")
        self.fails("replay", chain, self.rollout(), saying=["FrameSkipTransform", "--skip"])
        self.assertIn("episode_reward", self.succeeds("replay", chain, self.rollout(), "--skip", "FrameSkipTransform"))
        self.fails("replay", chain, self.rollout(), "--skip", "RewardSun", saying=["RewardSum"])

    def test_the_manual_and_completion_know_the_options(self):
        self.assertIn(r"\-\-time\-dim", self.succeeds("manual", "man"))
        self.assertIn("'*--rename=[", self.succeeds("manual", "zsh"))
        for words, expected in (("conv", "convert"), ("convert --ti", "--time-dim"), ("list --ti", "")):
            line = f"COMP_WORDS=(tdchain {words}); COMP_CWORD={len(words.split())}; _tdchain _ {words.split()[-1]}"
            script = f'{self.succeeds("manual", "bash")}{line}; printf %s "${{COMPREPLY[*]}}"'
            self.assertEqual(subprocess.check_output(["bash", "-c", script], text=True), expected)
