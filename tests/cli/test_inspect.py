"""inspect, episodes and diff."""

import json
import math
import statistics

from support import Case, encode, episodes, tensor

NAN, INF = math.nan, math.inf


class Inspect(Case):
    def test_statistics_leave_out_what_is_not_finite(self):
        path = self.file({"a.x": tensor("F32", [5], [1, NAN, 3, -INF, 8])}, batch_size=[5])
        found = json.loads(self.succeeds("inspect", path, "--json"))
        self.assertEqual((found["steps"], found["envs"]), (5, 1))
        key = found["keys"]["a.x"]
        self.assertAlmostEqual(key.pop("std"), statistics.pstdev([1, 3, 8]))
        self.assertEqual(key, {"dtype": "float32", "shape": [5], "min": 1, "max": 8, "mean": 4, "nan": 1, "inf": 1})

    def test_statistics_span_windows_and_keep_a_small_spread(self):
        values = [1e9 + i % 7 for i in range(150_000)]
        path = self.file({"x": tensor("F64", [len(values)], values)}, batch_size=[len(values)])
        key = json.loads(self.succeeds("inspect", path, "--json"))["keys"]["x"]
        self.assertAlmostEqual(key["mean"], statistics.fmean(values), places=5)
        self.assertAlmostEqual(key["std"], 2, places=4)

    def test_groups_form_a_tree(self):
        text = self.succeeds("inspect", self.rollout())
        self.assertRegex(text, r"\nnext\n  done .*\n  observation .*\n  reward +float32 +\[4, 1\] +1 +8 +3.75 ")

    def test_a_file_needs_no_batch_size_and_no_values(self):
        found = json.loads(self.succeeds("inspect", self.file({"x": tensor("F32", [0, 2], [])}), "--json"))
        self.assertEqual((found["steps"], found["keys"]["x"]["mean"]), (None, None))


class Episodes(Case):
    def listed(self, path, *options):
        return [tuple(e.values()) for e in json.loads(self.succeeds("episodes", path, "--json", *options))["episodes"]]

    def test_each_env_has_its_own_episodes_and_endings(self):
        tensors = {
            "next.agents.reward": tensor("F32", [2, 3, 2], lambda env, t, agent: 10 * env + t),
            "next.terminated": tensor("BOOL", [2, 3], [0, 1, 0, 0, 0, 1]),
            "next.truncated": tensor("BOOL", [2, 3], [0, 0, 0, 1, 0, 1]),
        }
        expected = [
            (1, 0, 1, 20, "truncated"),
            (0, 0, 2, 2, "terminated"),
            (1, 1, 2, 46, "terminated"),
            (0, 2, 1, 4, "unfinished"),
        ]
        self.assertEqual(self.listed(self.file(tensors, batch_size=[2, 3], names=[None, "time"])), expected)

    def test_the_summary_leaves_out_unfinished_episodes(self):
        text = self.succeeds("episodes", self.rollout(), "--summary")
        self.assertIn("finished: 1, done: 1\nunfinished: 1\n", text)
        self.assertIn("return: mean 3,", text)
        self.assertEqual(
            list(json.loads(self.succeeds("episodes", self.rollout(), "--summary", "--json"))), ["summary"]
        )

    def test_two_rewards_need_a_choice(self):
        path = self.file({f"next.{team}.reward": tensor("F32", [1], [ord(team)]) for team in "ab"}, batch_size=[1])
        self.fails("episodes", path, saying=["next.a.reward", "--reward"])
        self.assertEqual(self.listed(path, "--reward", "next.b.reward"), [(0, 0, 1, 98, "unfinished")])

    def test_no_steps_give_no_episodes(self):
        self.assertEqual(self.listed(self.file({"next.done": tensor("BOOL", [0], [])}, batch_size=[0])), [])


class Diff(Case):
    def other(self, tensors, **metadata):
        self.out.write_bytes(encode(tensors, **metadata))
        return self.out

    def differs(self, *args):
        result = self.launch("diff", *args, "--json")
        self.assertEqual(result.returncode, 1)
        self.assertIn("differ", result.stderr)
        return json.loads(result.stdout)

    def test_the_earliest_step_comes_first_whatever_the_layout(self):
        a = self.file(
            {k: tensor("F32", [2, 4, 3], lambda e, t, i: t) for k in "xy"}, batch_size=[2, 4], names=[None, "time"]
        )
        changed = {
            "x": tensor("F32", [4, 2, 3], lambda t, e, i: t + (t == 3)),
            "y": tensor("F32", [4, 2, 3], lambda t, e, i: t + 0.5 * ((t, e, i) == (2, 1, 2))),
        }
        b = self.other(changed, batch_size=[4, 2], names=["time", None])
        found = self.differs(a, b)
        self.assertEqual([key["count"] for key in found["keys"]], [6, 1])
        self.assertIn("y[2] at step 2, env 1: 2 in A, 2.5 in B", self.launch("diff", a, b).stdout)
        self.assertEqual(self.differs(a, b, "--atol", "0.5")["first"]["key"], "x")
        self.assertEqual(self.succeeds("diff", a, b, "--rtol", "0.2", "--keys", "y"), "")

    def test_the_first_difference_is_found_in_a_large_file(self):
        shape, wrong = [5, 700, 9], {(4, 650, 8), (3, 650, 2), (0, 699, 0)}
        a = self.file({"x": tensor("F32", shape, lambda e, t, i: t)}, batch_size=shape[:2])
        b = self.other({"x": tensor("F64", shape, lambda *at: at[1] + 0.25 + (at in wrong))}, batch_size=shape[:2])
        found = self.differs(a, b, "--atol", "0.25")["first"]
        self.assertEqual([found[name] for name in ("step", "env", "index", "count")], [650, 3, [2], 3])

    def test_a_rename_may_fit_one_file_alone(self):
        a, b = self.file({"x": tensor("F32", [1], [1])}), self.other({"y": tensor("F32", [1], [1])})
        self.assertEqual(self.succeeds("diff", a, b, "--rename", "y=x"), "")
        self.fails("diff", a, b, "--rename", "z=x", saying=["z=x", "no such key"])

    def test_nan_equals_only_nan(self):
        a = self.file({"x": tensor("F32", [2], [NAN, INF])})
        self.assertEqual(self.succeeds("diff", a, a), "")
        found = self.differs(a, self.other({"x": tensor("F32", [2], [0, -INF])}), "--rtol", "1")["first"]
        self.assertEqual((found["a"], found["count"]), ("nan", 2))

    def test_large_integers_are_exact(self):
        a, b = self.file({"x": tensor("I64", [1], [2**62])}), self.other({"x": tensor("I64", [1], [2**62 + 1])})
        self.assertEqual(self.differs(a, b)["first"]["b"], 2**62 + 1)

    def test_layouts_are_differences(self):
        changed = episodes() | {"action": tensor("I32", [4], [5, 6, 7, 8]), "observation": tensor("F32", [4], [0] * 4)}
        changed["extra"] = changed.pop("next.done")
        found = self.differs(self.rollout(), self.other(changed, batch_size=[4]))
        expected = {"action": "dtype", "observation": "shape", "next.done": "missing", "extra": "missing"}
        self.assertEqual({key["key"]: key["differs"] for key in found["keys"]}, expected)

    def test_a_shorter_file_differs(self):
        b = self.other({"action": tensor("I64", [2], [5, 6])}, batch_size=[2])
        self.assertEqual(self.differs(self.rollout(), b, "--keys", "action")["steps"], [4, 2])

    def test_bad_options_are_named(self):
        path = self.rollout()
        self.fails("diff", path, path, "--atol", "-1", saying=["--atol"])
        self.fails("diff", path, path, "--keys", "acton", saying=["--keys", "action"])
