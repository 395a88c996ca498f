"""A seeded random recording and a valid chain for it.

It avoids what README.md lists as wrong in the oracle, and what has no one right answer within the
tolerances there: rounding ties in uint8 images, and more than one rounding to 16 bits.
"""

import random
from dataclasses import dataclass, replace

import torch

import cases
import makers
from makers import BF16, F16, F64, U8

F32 = torch.float32
HALF_TOLERANCES = {F16: cases.HALF, BF16: cases.BFLOAT}
WIDTHS = [1, 1, 2, 3, 4, 5, 7, 8, 9, 16, 17, 31, 33, 64, 67, 130]
NAMES = ["observation", "a", "a_b", "ab.c", "B", "z.y.x", "z.y.w", "z.v", "state.qpos", "state.qvel"]


@dataclass(frozen=True)
class Leaf:
    """What one env has under a key at the current end of the chain."""

    shape: tuple[int, ...]
    dtype: torch.dtype
    kind: str = "vector"  # vector, reward, screen (channels last) or image (channels first)
    finite: bool = True
    clipped: bool = False
    rounded: bool = False  # Arithmetic has touched it, so tools may differ in its last bits.


# ---- Recordings ----


def draw_leaves(rng):
    leaves = {}
    for name in rng.sample(NAMES, rng.randint(1, 4)):
        lead = rng.choice([(), (), (), (3,), (2, 3)])
        dtype = rng.choice([F32] * 8 + [F64] * 4 + [F16, BF16, U8, torch.int32, torch.int64, torch.bool])
        finite = dtype not in (F32, F64) or rng.random() < 0.85
        leaves[name] = Leaf((*lead, rng.choice(WIDTHS)), dtype, finite=finite)
    if rng.random() < 0.35:
        shape = (*rng.choice([(), (), (), (2,)]), rng.randint(4, 45), rng.randint(4, 45), rng.choice([3, 3, 3, 1]))
        leaves["pixels"] = Leaf(shape, rng.choice([U8, U8, U8, F32]), "screen")
    for name in rng.choice([["reward"]] * 4 + [["reward", "cost"], ["team.reward"]]):
        leaves[name] = Leaf(rng.choice([(1,), (1,), (1,), (3,), (2, 1)]), rng.choice([F32, F32, F64]), "reward")
    return leaves


def draw_field(rng, leaf):
    if leaf.dtype == torch.bool:
        return makers.flags(*leaf.shape)
    if not leaf.dtype.is_floating_point:
        low, high = (0, 256 if leaf.kind == "screen" else 9) if leaf.dtype == U8 else (-8, 9)
        return makers.integers(*leaf.shape, low=low, high=high, dtype=leaf.dtype)
    if leaf.kind == "screen":
        return makers.uniform(*leaf.shape, low=0.0, dtype=leaf.dtype)
    field = makers.normal(*leaf.shape, mean=rng.uniform(-1, 1), std=rng.uniform(0.5, 2), dtype=leaf.dtype)
    return field if leaf.finite else makers.spiked(field)


def draw_recording(rng, leaves):
    many = 9 if "pixels" in leaves else rng.choice([17, 70, 300, 1100])
    envs = rng.choice([(), (1,), (2,), (3,), (5,), (8,), (many,), (many,), (2, 3), (3, 1)])
    steps = rng.randint(1, 4 if envs == (many,) else 12)
    fields = {key: draw_field(rng, leaf) for key, leaf in leaves.items()}
    data = makers.rollout(
        rng.getrandbits(32),
        (*envs, steps),
        {key: field for key, field in fields.items() if leaves[key].kind != "reward"},
        rewards={key: field for key, field in fields.items() if leaves[key].kind == "reward"},
        actions={"action": rng.choice([makers.uniform(2), makers.uniform(1, dtype=F64), makers.integers(high=4)])},
        ends=rng.choice([0.0, 0.05, 0.2, 0.2, 0.5, 1.0]),
        group=("agents", 2) if rng.random() < 0.15 else None,
        continuous=rng.random() < 0.7,
    )
    if "agents" not in data.keys():
        for flag in rng.choice([[], [], [], ["truncated"], ["truncated", "terminated"]]):
            data = data.exclude(flag, ("next", flag))
    if rng.random() < 0.15:
        return makers.unnamed(data)
    order = list(range(len(envs)))
    order.insert(rng.randint(0, len(envs)), len(envs))
    return data.permute(*order)


# ---- Chains ----


class Chain:
    """Each transform's method returns its arguments, or None if no key suits it."""

    def __init__(self, rng, leaves):
        self.rng, self.leaves = rng, dict(leaves)
        self.items, self.tolerance = [], cases.EXACT
        self.last = False  # No transform will follow the one being drawn.
        self.needs_named_casts = False  # The oracle's DoubleToFloat would choose the wrong keys.

    def allow(self, tolerance):
        self.tolerance = tuple(map(max, self.tolerance, tolerance))

    def number(self, low, high):
        return round(self.rng.uniform(low, high), 3)

    def some(self, **options):
        """A random subset of optional arguments."""
        return {name: value for name, value in options.items() if self.rng.random() < 0.5}

    def pick(self, suits, most=3):
        keys = [key for key, leaf in self.leaves.items() if suits(leaf)]
        return self.rng.sample(keys, self.rng.randint(1, min(most, len(keys)))) if keys else []

    def map(self, keys, change, rename=True):
        """The key arguments of a transform that applies `change` to each of `keys`."""
        renamed = rename and self.rng.random() < 0.25
        out_keys = [f"{key}_{len(self.items)}" for key in keys] if renamed else keys
        self.leaves |= {out: change(self.leaves[key]) for key, out in zip(keys, out_keys)}
        return {"in_keys": keys} | ({"out_keys": out_keys} if renamed else {})

    def computed(self, leaf):
        self.allow(HALF_TOLERANCES.get(leaf.dtype, cases.FLOAT))
        return replace(leaf, dtype=leaf.dtype if leaf.dtype.is_floating_point else F32, rounded=True)

    @staticmethod
    def computable(leaf):
        rounded_half = leaf.rounded and leaf.dtype in HALF_TOLERANCES
        return leaf.kind != "screen" and leaf.dtype != torch.bool and not rounded_half

    def has_reward(self, keys):
        return any(self.leaves[key].kind == "reward" for key in keys)

    def has_integer(self, keys):
        return any(not self.leaves[key].dtype.is_floating_point for key in keys)

    @staticmethod
    def unclipped_reward(leaf):
        return leaf.kind == "reward" and not leaf.clipped

    @staticmethod
    def clipped(leaf):
        return replace(leaf, dtype=leaf.dtype if leaf.dtype.is_floating_point else F32, clipped=True)

    def affine(self, shape=()):
        def values(low, high):
            dims = shape[self.rng.randint(0, len(shape)) :]
            flat = [self.number(low, high) for _ in range(torch.Size(dims).numel())]
            return torch.tensor(flat, dtype=F64).reshape(dims).tolist()

        return {"loc": values(-1, 1), "scale": values(0.5, 2)} | self.some(standard_normal=True)

    def ObservationNorm(self):
        if keys := self.pick(self.computable):
            leaf = self.leaves[keys[0]]
            per_element = len(keys) == 1 and leaf.dtype not in HALF_TOLERANCES
            shape = leaf.shape[-2:] if per_element else ()
            return self.affine(shape) | self.map(keys, self.computed, rename=not self.has_reward(keys))

    def ClipTransform(self):
        if keys := self.pick(self.computable):
            low, high = {"low": self.number(-2, 0.2)}, {"high": self.number(0.3, 2)}
            bounds = self.rng.choice([low, high, low | high, low | high])
            if self.has_integer(keys):
                bounds = {"low": self.number(0, 0.2)} | high
            return bounds | self.map(keys, self.clipped, rename=not self.has_reward(keys))

    def RewardScaling(self):
        if keys := self.pick(self.unclipped_reward):
            return self.affine() | self.map(keys, self.computed)

    def RewardClipping(self):
        if keys := self.pick(self.unclipped_reward):
            return {"clamp_min": self.number(-2, 0), "clamp_max": self.number(0.1, 2)} | self.map(keys, self.clipped)

    def once(self, name):
        return all(name not in item for item in self.items)

    def RewardSum(self):
        self.allow(cases.FLOAT)
        self.needs_named_casts = True
        keys = self.pick(lambda leaf: leaf.kind == "reward")
        if self.once("RewardSum"):
            return self.some(in_keys=keys)
        return {"in_keys": keys[:1], "out_keys": [f"sum_{len(self.items)}"]}

    def StepCounter(self):
        if self.once("StepCounter"):
            rare = self.some(update_done=False, truncated_key="timeout", step_count_key="clock")
            limit = {"max_steps": self.rng.randint(1, 6)} if self.rng.random() < 0.8 else {}
            return limit | (rare if self.rng.random() < 0.3 else {})

    def InitTracker(self):
        if self.once("InitTracker"):
            return self.some(init_key="first")

    def DoubleToFloat(self):
        keys = [key for key, leaf in self.leaves.items() if leaf.dtype == F64]
        if not self.needs_named_casts and self.rng.random() < 0.6:
            self.map(keys, lambda leaf: replace(leaf, dtype=F32), rename=False)
            return {}
        if keys := self.pick(lambda leaf: leaf.dtype == F64):
            return self.map(keys, lambda leaf: replace(leaf, dtype=F32))

    def CatTensors(self):
        if not (first := self.pick(lambda leaf: leaf.kind in ("vector", "image"), most=1)):
            return None
        like = self.leaves[first[0]]
        dim = self.rng.choice([-1, -self.rng.randint(1, len(like.shape))])

        def resized(shape, size):
            return (*shape[:dim], size, *shape[len(shape) + dim + 1 :])

        def fits(leaf):
            same_rank = leaf.kind == like.kind and len(leaf.shape) == len(like.shape)
            return same_rank and resized(leaf.shape, 0) == resized(like.shape, 0)

        keys = list(dict.fromkeys(self.pick(fits, most=4) + self.pick(fits, most=4)))
        parts = [self.leaves[key] for key in keys]
        self.needs_named_casts |= len({part.dtype for part in parts}) > 1
        args = {"in_keys": keys, "dim": dim, "out_key": self.rng.choice([f"joined.n{len(self.items)}", keys[0]])}
        args |= self.some(sort=False, del_keys=False)
        if args.get("del_keys", True):
            self.leaves = {key: leaf for key, leaf in self.leaves.items() if key not in keys}
        self.leaves[args["out_key"]] = Leaf(
            resized(like.shape, sum(part.shape[dim] for part in parts)),
            torch.cat([torch.zeros(1, dtype=part.dtype) for part in parts]).dtype,
            like.kind,
            finite=all(part.finite for part in parts),
            rounded=any(part.rounded for part in parts),
        )
        return args

    def CatFrames(self):
        if keys := self.pick(lambda leaf: leaf.kind in ("vector", "image"), most=2):
            count, dim = self.rng.randint(1, 4), -self.rng.randint(1, min(len(self.leaves[k].shape) for k in keys))

            def stacked(leaf):
                shape = list(leaf.shape)
                shape[dim] *= count
                return replace(leaf, shape=tuple(shape))

            padding = self.some(padding="constant", padding_value=1)
            return {"N": count, "dim": dim, "reset_key": "_reset"} | padding | self.map(keys, stacked)

    def VecNormV2(self):
        if keys := self.pick(lambda leaf: self.computable(leaf) and leaf.finite and leaf.dtype not in HALF_TOLERANCES):
            self.allow(cases.STATS)
            args = self.some(decay=self.rng.choice([0.5, 0.9, 0.99, 1.0]), eps=0.1)
            if any(self.leaves[key].rounded for key in keys):
                args["eps"] = 0.1  # Dividing by a tiny deviation would magnify the earlier rounding.
            args |= {} if self.has_integer(keys) else self.some(reduce_batch_dims=True)
            return args | self.map(keys, self.computed)

    def ToTensorImage(self):
        if keys := self.pick(lambda leaf: leaf.kind == "screen"):
            args = {"dtype": "float64"} if self.rng.random() < 0.15 else {}

            def converted(leaf):
                *lead, height, width, channels = leaf.shape
                return self.computed(Leaf((*lead, channels, height, width), F64 if args else F32, "image"))

            return args | self.map(keys, converted)

    def GrayScale(self):
        if keys := self.pick(lambda leaf: leaf.kind == "image" and leaf.shape[-3] == 3):
            return self.map(keys, lambda leaf: replace(leaf, shape=(*leaf.shape[:-3], 1, *leaf.shape[-2:])))

    def Resize(self):
        if keys := self.pick(lambda leaf: leaf.kind == "image"):
            self.allow(cases.RESIZE)
            args = {"w": self.rng.randint(1, 50)} | self.some(h=self.rng.randint(1, 50))
            args |= {"interpolation": "nearest"} if self.rng.random() < 0.25 else {}
            size = args["w"], args.get("h", args["w"])
            return args | self.map(keys, lambda leaf: replace(leaf, shape=(*leaf.shape[:-2], *size)))

    def grow(self):
        names = [name for name in dir(self) if name[0].isupper()]
        names += [name for name in names if name.endswith(("Image", "GrayScale", "Resize", "Crop"))] * 3
        while (args := getattr(self, name := self.rng.choice(names))()) is None:
            pass
        self.items.append({name: args})


def draw_case(seed, repertoire):
    """The chain's items, the recording and the tolerance."""
    rng = random.Random(seed)
    leaves = draw_leaves(rng)
    data = draw_recording(rng, leaves)
    chain = repertoire(rng, leaves)
    for left in reversed(range(rng.randint(1, 8))):
        chain.last = not left
        chain.grow()
    items = chain.items
    if rng.random() < 0.15:
        start = rng.randrange(len(items))
        items = [*items[:start], {"Compose": {"transforms": items[start : start + 2]}}, *items[start + 2 :]]
    return items, data, chain.tolerance
