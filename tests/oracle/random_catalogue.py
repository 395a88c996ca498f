"""The rest of the deterministic transforms, for the chains of random_case.py.

A transform with a threshold (a sign, a cast) only gets values that every tool holds bit for bit.
"""

from dataclasses import replace

import torch

import cases
from makers import BF16, F16, F64, U8
from random_case import F32, Chain, Leaf

# TorchRL no longer carries the keys of these from step to step once SelectTransform follows.
FED_BACK = ("RewardSum", "StepCounter", "TargetReturn", "TrajCounter", "EndOfLifeTransform")


def observed(leaf):
    return leaf.kind != "reward"


def reshaped(leaf, shape):
    return replace(leaf, shape=tuple(shape), kind="vector")


def dtype_name(dtype):
    return str(dtype).removeprefix("torch.")


class Catalogue(Chain):
    def new_key(self, stem):
        return f"{self.rng.choice(['', 'made.'])}{stem}_{len(self.items)}"

    def drop(self, keys):
        self.leaves = {key: leaf for key, leaf in self.leaves.items() if key not in keys}

    def spare_observations(self):
        """Some observations, but never all of them."""
        keys = self.pick(observed)
        return keys if len(keys) < sum(map(observed, self.leaves.values())) else keys[1:]

    def least_rank(self, keys):
        return min(len(self.leaves[key].shape) for key in keys)

    # ---- Keys ----

    def ExcludeTransform(self):
        keys = self.spare_observations()
        self.drop(keys)
        return {"excluded_keys": keys}

    def SelectTransform(self):
        if all(map(self.once, FED_BACK)) and (keys := self.pick(observed)):
            self.drop([key for key, leaf in self.leaves.items() if observed(leaf) and key not in keys])
            return {"selected_keys": keys}

    def RenameTransform(self):
        if keys := self.pick(observed):
            out_keys = [self.new_key(f"renamed{index}") for index in range(len(keys))]
            self.leaves |= {out: self.leaves[key] for key, out in zip(keys, out_keys)}
            args = self.some(create_copy=True)
            self.drop([] if args else keys)
            return {"in_keys": keys, "out_keys": out_keys} | args

    def RemoveEmptySpecs(self):
        return {}

    def FiniteTensorDictCheck(self):
        if all(leaf.finite for leaf in self.leaves.values()):
            return {}

    # ---- Shapes ----

    def UnsqueezeTransform(self):
        if keys := self.pick(lambda leaf: observed(leaf) and len(leaf.shape) < 4):
            dim = -self.rng.randint(1, self.least_rank(keys) + 1)
            return {"dim": dim} | self.map(keys, lambda x: reshaped(x, torch.empty(x.shape).unsqueeze(dim).shape))

    def SqueezeTransform(self):
        if keys := self.pick(lambda leaf: observed(leaf) and len(leaf.shape) > 1):
            dim = -self.rng.randint(1, self.least_rank(keys))
            return {"dim": dim} | self.map(keys, lambda x: reshaped(x, torch.empty(x.shape).squeeze(dim).shape))

    def PermuteTransform(self):
        if keys := self.pick(lambda leaf: observed(leaf) and len(leaf.shape) > 1):
            count = self.rng.randint(2, self.least_rank(keys))
            dims = self.rng.sample(range(-count, 0), count)
            return {"dims": dims} | self.map(
                keys, lambda x: reshaped(x, [*x.shape[:-count], *(x.shape[d] for d in dims)])
            )

    def FlattenObservation(self):
        if keys := self.pick(lambda leaf: observed(leaf) and len(leaf.shape) > 1):
            first = -self.rng.randint(1, self.least_rank(keys))
            last = self.rng.randint(first, -1)
            args = self.map(keys, lambda x: reshaped(x, torch.empty(x.shape).flatten(first, last).shape))
            return {"first_dim": first, "last_dim": last} | args

    def Stack(self):
        for key in self.pick(lambda leaf: observed(leaf) and len(leaf.shape) < 4, most=1):
            like = self.leaves[key]
            keys = self.pick(lambda x, like=like: observed(x) and (x.shape, x.dtype) == (like.shape, like.dtype))
            parts, dim = [self.leaves[key] for key in keys], -self.rng.randint(1, len(like.shape) + 1)
            args = {"in_keys": keys, "out_key": self.new_key("stacked"), "dim": dim} | self.some(del_keys=False)
            self.drop(keys if args.get("del_keys", True) else [])
            self.leaves[args["out_key"]] = Leaf(
                tuple(torch.stack([torch.empty(like.shape)] * len(keys), dim).shape),
                like.dtype,
                finite=all(part.finite for part in parts),
                rounded=any(part.rounded for part in parts),
            )
            return args

    def ExpandAs(self):
        for key in self.pick(observed, most=1):
            out_key = self.new_key("over")
            self.leaves[out_key] = Leaf(self.leaves[key].shape, torch.bool)
            return {"in_key": "done", "ref_key": key, "out_key": out_key}

    def window(self, **placement):
        if keys := self.pick(lambda leaf: leaf.kind == "image"):
            args = {"w": self.rng.randint(1, 30)} | self.some(h=self.rng.randint(1, 30), **placement)
            size = args["w"], args.get("h", args["w"])
            return args | self.map(keys, lambda leaf: replace(leaf, shape=(*leaf.shape[:-2], *size)))

    def Crop(self):
        if all(min(leaf.shape[-2:]) >= 4 for leaf in self.leaves.values() if leaf.kind == "image"):
            return self.window(top=self.rng.randint(-1, 4), left=self.rng.randint(-1, 4))

    def CenterCrop(self):
        return self.window()

    # ---- Values ----

    def DTypeCastTransform(self):
        for key in self.pick(lambda leaf: leaf.kind == "vector" and not leaf.rounded, most=1):
            before = self.leaves[key]
            # PyTorch takes float64 to a half float by way of float32, and so rounds twice.
            halves = [] if before.dtype == F64 else [F16, BF16]
            dtype = self.rng.choice([F32, F64, *halves] + [torch.int64, torch.int32, torch.bool] * before.finite)
            self.needs_named_casts = True
            args = self.map([key], lambda leaf, dtype=dtype: replace(leaf, dtype=dtype))
            return {"dtype_in": dtype_name(before.dtype), "dtype_out": dtype_name(dtype)} | args

    def SignTransform(self):
        if keys := self.pick(lambda leaf: self.computable(leaf) and not leaf.rounded and leaf.dtype != U8):
            return self.map(keys, lambda leaf: replace(leaf, clipped=True), rename=not self.has_reward(keys))

    def BinarizeReward(self):
        keys = self.pick(lambda leaf: leaf.kind == "reward" and leaf.shape[-1] == 1 and not leaf.rounded)
        if keys and self.last:
            return {"in_keys": keys}

    def LineariseRewards(self):
        for key in self.pick(self.unclipped_reward, most=1):
            weights = [self.number(0.1, 2) for _ in range(self.leaves[key].shape[-1])]
            args = self.map([key], lambda x: self.computed(replace(x, shape=(*x.shape[:-1], 1))), rename=False)
            return args | self.some(weights=weights)

    def SuccessReward(self):
        reward = self.leaves.get("reward")
        for key in self.pick(lambda x: reward and observed(x) and x.shape == reward.shape and x.finite, most=1):
            self.leaves["reward"] = self.computed(Leaf(reward.shape, F32, "reward"))
            return {"success_key": key} | self.some(scale=self.number(-2, 2))

    def VecNorm(self):
        # The oracle's float32 sums of squares are good for values of order one, above a wide floor.
        if keys := self.pick(lambda leaf: leaf.kind != "screen" and leaf.finite and leaf.dtype in (F32, F64)):
            self.allow(cases.STATS)
            args = {"eps": 0.1} | self.some(decay=self.rng.choice([0.5, 0.9, 1.0]))
            return args | self.map(keys, self.computed, rename=not self.has_reward(keys))

    # ---- Episodes ----

    def TargetReturn(self):
        for key in self.pick(lambda leaf: leaf.kind == "reward" and (leaf.shape, leaf.dtype) == ((1,), F32), most=1):
            self.allow(cases.FLOAT)
            args = {"target_return": self.number(-5, 5), "in_keys": [key], "out_keys": [self.new_key("goal")]}
            return args | {"reset_key": "_reset"} | self.some(mode="constant")

    def TimeMaxPool(self):
        if keys := self.pick(lambda leaf: observed(leaf) and leaf.dtype != torch.bool):
            return {"T": self.rng.randint(1, 4), "reset_key": "_reset"} | self.map(keys, lambda leaf: leaf)

    def EndOfLifeTransform(self):
        keys = self.pick(lambda leaf: leaf.shape == (1,) and leaf.dtype == torch.int64, most=1)
        if keys and not self.items:  # The oracle reads the lives from the recording.
            return {"eol_attribute": keys[0], "lives_key": "lives"}

    def TensorDictPrimer(self):
        self.needs_named_casts = True
        spec = {"shape": [self.rng.randint(1, 4) for _ in range(self.rng.randint(1, 2))]}
        spec |= self.some(dtype=self.rng.choice(["float64", "float16", "int64"]))
        return {"primers": {self.new_key("primed"): spec}, "reset_key": "_reset"} | self.some(default_value=2.0)

    def TrajCounter(self):
        if self.once("TrajCounter"):
            return self.some(out_key="episode")

    def NextObservationDelta(self):
        keys = self.pick(lambda leaf: observed(leaf) and leaf.dtype in (F32, F64) and not leaf.rounded)
        if keys and self.last:  # The oracle takes the earlier value from the end of the chain.
            return {"in_keys": keys} | self.some(delta_dtype="float32")

    def ActionScaling(self):
        return {"loc": self.number(-1, 1), "scale": self.number(0.5, 2)} | self.some(standard_normal=False)
