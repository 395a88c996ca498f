"""Reading the files that tests/formats/make_fixtures.py had the real libraries write."""

import json
import shutil

from support import ROOT, Case, metadata_of, tensor, values_of

FIXTURES = ROOT / "tests" / "fixtures" / "formats"


class Formats(Case):
    def read(self, name, *options):
        self.succeeds("convert", FIXTURES / name, "-o", self.out, *options)
        return values_of(self.out)

    def refuses(self, name, *saying, options=()):
        self.fails("convert", FIXTURES / name, "-o", self.out, *options, saying=[str(name), *saying])

    def copy(self, name):
        return shutil.copytree(FIXTURES / name, self.folder / name)


class Strangers(Formats):
    def test_a_file_of_another_kind_is_called_what_it_is(self):
        for name, start, kind in (
            ("a.npy", b"\x93NUMPY\1\0v\0{'descr'", "numpy.savez"),
            ("a.pkl", b"\x80\5\x95\x10\1\0\0\0\0\0\0}", "pickle"),
            ("a.safetensors", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
            ("a.hdf5", b"version https://git-lfs.github.com/spec/v1", "git lfs pull"),
            ("a.yaml", b"transforms: []", "a chain"),
        ):
            (self.folder / name).write_bytes(start)
            self.refuses(self.folder / name, kind)

    def test_a_chain_in_the_place_of_the_input(self):
        self.fails("replay", self.rollout(), self.chain(), saying=["the chain comes first"], status=2)

    def test_a_key_cannot_steer_the_terminal(self):
        source = self.file({"a\x1b[2J\nb": tensor("U8", [1], [0])})
        self.assertIn("a?[2J?b", self.succeeds("inspect", source))
        self.fails("convert", source, "-o", self.out, "--keys", "c", saying=["a?[2J?b"])

    def test_hdf5_is_not_written_as_something_else(self):
        self.fails("replay", self.chain(), self.rollout(), "-o", self.folder / "out.h5", saying=["only read"])


class Memmap(Formats):
    def test_values_and_encoded_names(self):
        out = self.read("memmap", "--time-dim", "-1", "--rename", "a b/c=,observation=seen")
        self.assertEqual(out["next.seen"], [1, 2, 3, 101, 102, 103])
        self.assertEqual(set(out), {"seen", "empty", "next.seen", "next.reward", "next.done"})
        self.succeeds("convert", FIXTURES / "memmap", "-o", self.out, "--time-dim", "1")
        self.assertEqual(self.shapes()["a b/c"], ("BF16", [2, 3]))

    def test_the_time_dim_must_be_given(self):
        self.refuses("memmap", "--time-dim")
        self.refuses("memmap", "no dim", options=["--time-dim", "2"])
        self.refuses("memmap", "no such key", options=["--rename", "absent=x"])

    def test_a_cut_off_leaf(self):
        folder = self.copy("memmap")
        (folder / "next/reward.memmap").write_bytes(b"1234")
        self.refuses(folder, "next: reward", "cut off")

    def test_no_name_leads_outside(self):
        folder = self.copy("memmap")
        (folder / "next").rename(self.folder / "elsewhere")
        (folder / "next").symlink_to("../elsewhere")
        self.refuses(folder, "symbolic link")
        for name, cause in (("..", "no name of a file"), ("../elsewhere", "No such file")):
            (folder / "meta.json").write_text(json.dumps({"shape": [], name: {"type": "TensorDict"}}))
            self.refuses(folder, cause)

    def test_a_part_of_an_input_is_not_replaced(self):
        folder = self.copy("buffer-ring")
        self.fails("convert", folder, "-o", folder / "storage/meta.json", "--to", "csv", saying=["replace the input"])


class ReplayBuffer(Formats):
    def test_valid_rows_come_oldest_first(self):
        self.assertEqual(self.read("buffer-part")["observation"], [0, 1, 2])
        self.assertEqual(self.read("buffer-ring")["observation"], [2, 3, 4, 5])
        self.assertEqual(self.read("buffer-envs")["observation"], [2, 102, 3, 103, 4, 104, 5, 105])
        self.assertEqual(metadata_of(self.out), {"batch_size": [4, 2], "names": ["time", None]})
        self.assertEqual(self.read("buffer-trajectories", "--time-dim", "1")["observation"], [100, 101, 2, 3, 102, 103])

    def test_replay_goes_on_across_the_end_of_the_ring(self):
        out = self.replay(self.chain("RewardSum"), FIXTURES / "buffer-ring")
        self.assertEqual(out["next.episode_reward"], [1, 2.5, 4.5, 7])

    def test_a_length_past_the_capacity(self):
        folder = self.copy("buffer-ring")
        (folder / "storage/storage_metadata.json").write_text('{"len": 5}')
        self.refuses(folder, "length 5")


class Npz(Formats):
    def test_compressed_arrays_in_any_order(self):
        grid = list(range(6))
        expected = {"fortran": grid, "big": grid, "half": grid, "a.b": [0, 0, 0, 1, 1, 1]}
        self.assertEqual(self.read("orders.npz", "--batch-dims", "1"), expected)
        self.assertEqual(self.read("orders.npz", "--batch-dims", "1", "--steps", "1")["fortran"], [2, 3])

    def test_ambiguous_dims_name_the_option(self):
        self.refuses("orders.npz", "--batch-dims", options=["--steps", "1"])
        self.refuses("envs.npz", "--batch-dims")
        self.refuses("envs.npz", "--time-dim", options=["--batch-dims", "2"])
        out = self.read("envs.npz", "--batch-dims", "2", "--time-dim", "1")
        self.assertEqual(out["next.observation"], [1, 1, 3, 5, 6, 7])

    def test_nothing_is_unpickled(self):
        self.refuses("objects.npz", "infos", "nothing is unpickled", "--rename infos=")
        self.assertNotIn("infos", self.succeeds("inspect", FIXTURES / "objects.npz", "--rename", "infos="))

    def test_a_reward_belongs_to_the_move_from_its_row(self):
        out = self.read("one-more.npz")
        self.assertEqual((out["observation"], out["next.observation"], out["next.reward"]), ([0, 1], [1, 2], [10, 20]))
        self.assertEqual(self.shapes()["next.terminated"], ("BOOL", [2, 1]))
        self.assertEqual(self.read("paired.npz")["next.observation"], [1, 5])

    def test_lengths_that_fit_no_layout_name_the_key(self):
        self.refuses("two-more.npz", '"observations"', "[4]")

    def test_a_changed_byte_fails_the_checksum(self):
        damaged = self.folder / "damaged.npz"
        damaged.write_bytes(
            (FIXTURES / "paired.npz").read_bytes().replace(b"\x05\0\0\0\0\0\0\0", b"\x06" + bytes(7), 1)
        )
        self.refuses(damaged, "CRC")


class Hdf5(Formats):
    def test_no_episode_borrows_the_next_ones_first_observation(self):
        out = self.read("d4rl.hdf5")
        self.assertEqual(out["observation"], [0, 1, 50, 51, 90])
        self.assertEqual(out["next.observation"], [1, 1, 51, 51, 91])
        self.assertEqual(out["next.done"], [0, 1, 0, 1, 0])
        self.assertEqual((out["action"], out["info.qpos"]), ([0, 1, 2, 3, 4], [0, 1, 2, 3, 4]))

    def test_timeouts_end_episodes_too(self):
        out = self.replay(self.chain("RewardSum"), FIXTURES / "d4rl.hdf5")
        self.assertEqual(out["next.episode_reward"], [10, 30, 30, 70, 50])

    def test_every_kind_of_storage_after_a_user_block(self):
        out = self.read("storage.hdf5", "--batch-dims", "1")
        self.assertEqual(out, {"plain": [0, 1, 2], "big": [0, 1, 2], "packed": [0, 1, 2], "unwritten": [7, 7, 7]})

    def test_no_other_file_is_opened(self):
        for name in ("link.hdf5", "external.hdf5", "virtual.hdf5"):
            self.refuses(name, "rewards", "another file")

    def test_minari_episodes_lie_end_to_end(self):
        for name in ("minari-v0", "minari-v0/data", "minari-v0/data/main_data.hdf5"):
            out = self.read(name)
            self.assertEqual((out["observation.x"], out["next.observation.x"]), ([0, 1, 10], [1, 2, 11]))
            self.assertEqual((out["next.terminated"], out["next.truncated"]), ([0, 1, 0], [0, 0, 1]))
            self.assertEqual(self.shapes()["observation.pixels"], ("U8", [3, 32, 32, 3]))
            self.assertEqual(set(out["observation.pixels"][3072:]), {0, 9})

    def test_cut_off_files(self):
        for name, cause in (("d4rl.hdf5", "truncated"), ("orders.npz", "cut off")):
            whole = (FIXTURES / name).read_bytes()
            for length in (200, len(whole) - 9):
                (self.folder / name).write_bytes(whole[:length])
                self.refuses(self.folder / name, cause)
