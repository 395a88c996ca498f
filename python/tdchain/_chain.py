"""The chain. Its step, reset and inverse are the extension's own, so that a loop runs no Python of ours."""

import operator
import os
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from copy import deepcopy
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias, get_args

from tdchain import _config, _core
from tdchain._errors import ArgumentError
from tdchain._spec import Spec, number_of, pack, unpack

# Each in the order of its C enum.
Mode: TypeAlias = Literal["train", "frozen", "eval"]
Autoreset: TypeAlias = Literal["disabled", "next_step", "same_step"]
Role: TypeAlias = Literal["observation", "reward", "flag", "action"]
WHOLE_STATE, STATISTICS = range(2)
OUTPUT, RESET_OUTPUT, FINAL = range(3)
INPUT_SPEC, OUTPUT_SPEC, ACTION_SPEC = range(3)
ENDED, NEEDS_RESET, RESTARTED = range(3)

Data: TypeAlias = Mapping[str, Any]
Result: TypeAlias = dict[str, Any]
FilePath: TypeAlias = str | os.PathLike[str]


def leaves(data: Data, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """The arrays of nested dicts, with their dotted keys."""
    for name, value in data.items():
        if isinstance(value, dict):
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def lookup(data: Any, key: str) -> Any:
    """The array of a dotted key in nested dicts."""
    if key in data:
        return data[key]
    name, _, rest = key.partition(".")
    return lookup(data[name], rest)


def _cuda_index(device: object) -> int:
    match = re.fullmatch(r"cpu(:0)?|(cuda)(?::(\d+))?", str(device))
    if not match:
        raise ArgumentError(f"a device is cpu, cuda or cuda:N, not {device!r}")
    return int(match[3] or 0) if match[2] else -1


class Chain(_core.Chain):
    """Transforms that are planned once and then run on nested dicts of NumPy, PyTorch or JAX arrays.

    `config` is the path of a YAML file, YAML text, a list of transforms or a dict of the whole document.
    `batch_size` defaults to the first dim of the arrays; a single env without one has `batch_size=()`.
    `autoreset` and `seed` override the YAML's. `stream` is the address of the CUDA stream to work on.
    """

    yaml: _config.Document
    """The chain's description, as text."""

    def __init__(
        self,
        config: _config.Config,
        *,
        batch_size: int | Sequence[int] | None = None,
        autoreset: Autoreset | None = None,
        mode: Mode = "train",
        seed: int | None = None,
        threads: int = 1,
        device: object = "cpu",
        stream: int = 0,
    ) -> None:
        path = _config.as_path(config)
        text = None if path else _config.as_text(config)
        name = os.fsencode(path or getattr(config, "origin", "<string>"))
        super().__init__(name, text, _cuda_index(device), stream, threads, number_of(mode, Mode), batch_size)
        self.yaml = _config.Document(_config.read(path) if path else text)
        self.yaml.origin = Path(os.fsdecode(name)).absolute()
        self.threads, self.device, self.stream = threads, str(device), stream
        self._roles: dict[str, Role] = {}
        self._early: bytes | Data | None = None  # Statistics that the library keeps to itself until it is bound.
        self._seeded: int | None = None
        if seed is not None:
            self.seed(seed)
        if autoreset is not None:
            self.autoreset = autoreset

    # ---- Settings ----

    def bind(self, example: Data) -> None:
        """Fix the keys, dtypes and shapes to those of a step. Needed when the first reset is given fewer keys."""
        self._bind(example)

    def bind_spec(self, specs: Mapping[str, Spec], batch_size: int | Sequence[int]) -> None:
        """Bind to dotted keys that are described instead of shown. `spec:` in the YAML comes first."""
        self._bind_spec([pack(key, spec) for key, spec in specs.items()], batch_size)

    @property
    def bound(self) -> bool:
        return self._settings()[0]

    @property
    def batch_size(self) -> tuple[int, ...] | None:
        return self._settings()[1]

    @property
    def autoreset(self) -> Autoreset:
        """The simulator's reset convention. It can be set until the chain is bound."""
        return get_args(Autoreset)[self._settings()[2]]

    @autoreset.setter
    def autoreset(self, autoreset: Autoreset) -> None:
        self._set_autoreset(number_of(autoreset, Autoreset))

    @property
    def mode(self) -> Mode:
        return get_args(Mode)[self._settings()[3]]

    @mode.setter
    def mode(self, mode: Mode) -> None:
        self._set_mode(number_of(mode, Mode))

    def seed(self, seed: int) -> None:
        """Start the transforms' random numbers anew."""
        self._seed(operator.index(seed))
        self._seeded = seed

    def explain(self) -> str:
        """The transforms and, once bound, the keys and the fused plans."""
        return self._explain()

    # ---- Specs, by dotted key ----

    @property
    def input_spec(self) -> dict[str, Spec]:
        """The simulator's keys, with its actions."""
        return dict(map(unpack, self._spec(INPUT_SPEC)))

    @property
    def output_spec(self) -> dict[str, Spec]:
        return dict(map(unpack, self._spec(OUTPUT_SPEC)))

    @property
    def action_spec(self) -> dict[str, Spec]:
        """The actions as the policy sees them."""
        return dict(map(unpack, self._spec(ACTION_SPEC)))

    def role(self, key: str) -> Role:
        """What a key of the simulator means. Any other key has the role of its name."""
        return get_args(Role)[self._role(key)]

    def set_role(self, key: str, role: Role) -> None:
        """Before the chain is bound. The first role given to a key stands, so the YAML's does."""
        self._set_role(key, number_of(role, Role))
        self._roles.setdefault(key, role)

    # ---- What the last step left ----

    def output(self, *, copy: bool = True) -> Result:
        return self._result(OUTPUT, copy)

    def final(self, *, copy: bool = True) -> Result:
        """For each env, the outputs of the step that last ended an episode."""
        return self._result(FINAL, copy)

    @property
    def ended(self) -> Any:
        """A bool per env: whether the step ended its episode, by the chain's own limits too."""
        return self._mask(ENDED)

    @property
    def needs_reset(self) -> Any:
        """The ended envs that the simulator does not restart by itself."""
        return self._mask(NEEDS_RESET)

    @property
    def restarted(self) -> Any:
        """The envs whose outputs show a first observation from the simulator's autoreset."""
        return self._mask(RESTARTED)

    # ---- Stored steps ----

    def apply(
        self, batch: Data, *, batch_dims: int = 1, time_dim: int = -1, inverse: bool = False, copy: bool = True
    ) -> Result:
        """Transform stored steps, as a replay buffer does. The first `batch_dims` dims of each array are the batch.

        Without `copy`, what no transform computes shares its memory with `batch`.
        """
        if not -max(batch_dims, 1) <= time_dim < batch_dims:
            raise ArgumentError(f"time_dim {time_dim} is not one of {batch_dims} batch dims")
        return self._apply(batch, batch_dims, time_dim % batch_dims if batch_dims else -1, inverse, copy)

    # ---- State, as nested dicts of NumPy arrays or as safetensors files ----

    def state(self) -> Result:
        """All that a run needs to go on bit for bit."""
        return self._get_state(WHOLE_STATE)

    def statistics(self) -> Result:
        """What the chain has learnt. It fits any batch size, and a chain that is not bound yet."""
        return self._get_state(STATISTICS)

    def save_state(self, path: FilePath) -> None:
        self._state_file(WHOLE_STATE, os.fsencode(path), False)

    def save_statistics(self, path: FilePath) -> None:
        self._state_file(STATISTICS, os.fsencode(path), False)

    def load_state(self, source: Data | FilePath) -> None:
        """Go on from a state. The chain must be bound as the one that gave it was."""
        self._load(WHOLE_STATE, source)

    def load_statistics(self, source: Data | FilePath) -> None:
        """Take the statistics alone, which a whole state also holds."""
        self._load(STATISTICS, source)
        if not self.bound:
            self._early = deepcopy(source) if isinstance(source, Mapping) else Path(source).read_bytes()

    def _load(self, part: int, source: Data | FilePath | bytes) -> None:
        if isinstance(source, Mapping):
            self._set_state(part, source)
        elif isinstance(source, bytes):
            with tempfile.NamedTemporaryFile() as file:
                Path(file.name).write_bytes(source)
                self._load(part, file.name)
        else:
            self._state_file(part, os.fsencode(source), True)

    def delta(self) -> Result:
        """What the statistics have learnt since they were last merged or loaded."""
        return self._delta()

    def merge(self, deltas: Iterable[Data]) -> None:
        """Add every chain's delta, this one's included, in the same order on all of them."""
        self._merge(*deltas)

    # ---- Pickling and copying ----

    def _saved(self, part: int) -> bytes:
        """State as a file's bytes, because NumPy cannot hold every dtype."""
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "state")
            self._state_file(part, os.fsencode(path), False)
            return path.read_bytes()

    def _recipe(self) -> Result:
        """All but the binding and the episodes."""
        try:
            statistics: bytes | Data | None = self._saved(STATISTICS)
        except ArgumentError:  # It has not run yet.
            statistics = self._early
        options: Result = {"autoreset": self.autoreset, "mode": self.mode, "seed": self._seeded}
        options |= {"threads": self.threads, "device": self.device}
        return {"yaml": self.yaml, "options": options, "roles": self._roles, "statistics": statistics}

    def unbound_copy(self) -> Self:
        """A chain with the same description and statistics, for any batch size."""
        chain = type(self).__new__(type(self))
        recipe = self._recipe()
        recipe["options"]["stream"] = self.stream
        chain.__setstate__(recipe)
        return chain

    def __getstate__(self) -> Result:
        recipe = self._recipe()
        bound, recipe["options"]["batch_size"], _, _, bound_mode = self._settings()
        if bound:
            recipe["options"]["mode"] = get_args(Mode)[bound_mode]
            recipe |= {"statistics": None, "run": (self.input_spec, self._saved(WHOLE_STATE), self.mode)}
        return recipe

    def __setstate__(self, recipe: Result) -> None:
        Chain.__init__(self, recipe["yaml"], **recipe["options"])
        for key, role in recipe["roles"].items():
            self.set_role(key, role)
        if recipe["statistics"] is not None:
            self._early = recipe["statistics"]
            self._load(STATISTICS, recipe["statistics"])
        if "run" in recipe:
            specs, state, mode = recipe["run"]
            self.bind_spec(specs, recipe["options"]["batch_size"])
            self._load(WHOLE_STATE, state)
            self.mode = mode

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank, (type(self),), self.__getstate__()


def _blank(cls: type[Chain]) -> Chain:
    return cls.__new__(cls)


def as_chain(chain: Chain | _config.Config) -> Chain:
    return chain if isinstance(chain, Chain) else Chain(chain)
