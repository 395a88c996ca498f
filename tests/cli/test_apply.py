"""tdchain apply."""

from support import Case, episodes, metadata_of, tensor, values_of


class Apply(Case):
    def apply(self, chain, source, *options):
        self.assertEqual(self.succeeds("apply", chain, source, "-o", self.out, *options), "")
        return values_of(self.out)

    def test_each_direction_runs_its_own_transforms(self):
        chain, source = self.chain("RewardSum", "Reward2GoTransform"), self.rollout()
        self.assertEqual(self.apply(chain, source)["next.episode_reward"], [1, 3, 4, 12])
        self.assertEqual(self.apply(chain, source, "--inverse")["next.reward"], [3, 2, 12, 8])

    def test_metadata_stays_and_names_go_with_their_dims(self):
        source = self.file(episodes(), batch_size=[4], names=["time"], note="kept")
        self.apply(self.chain("RandomCropTensorDict: {sub_seq_len: 2}"), source)
        self.assertEqual(metadata_of(self.out), {"batch_size": [2], "names": ["time"], "note": "kept"})

    def test_statistics_fitted_on_a_file_serve_a_replay(self):
        chain, source, state = self.chain("RunningNorm"), self.rollout(), self.folder / "state"
        fitted = self.apply(chain, source, "--save-state", state)
        self.succeeds("replay", chain, source, "-o", self.out, "--load-state", state, "--freeze")
        self.assertEqual(values_of(self.out)["observation"], fitted["observation"])

    def test_a_long_file_gives_one_result_in_windows_or_whole(self):
        steps = 150_000
        rewards = tensor("F64", [steps, 1], range(steps))
        source = self.file(
            {"next.reward": rewards, "next.done": tensor("BOOL", [steps, 1], [0] * steps)}, batch_size=[steps]
        )
        doubled = self.apply(self.chain("RewardScaling: {in_keys: [next.reward], loc: 0, scale: 2}"), source)
        self.assertTrue(doubled["next.reward"] == list(range(0, 2 * steps, 2)))
        self.assertEqual(self.apply(self.chain("RewardSum"), source)["next.episode_reward"][-1], sum(range(steps)))

    def test_a_file_needs_a_time_dim(self):
        self.fails("apply", self.chain(), self.file(episodes()), "-o", self.out, saying=["no batch_size"])
        self.fails("apply", self.chain(), self.file(episodes(), batch_size=[]), "-o", self.out, saying=["time dim"])
