"""Finding the model and ONNX Runtime: from Python, from the command and from a recording."""

import json
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from safetensors.numpy import load_file, save_file

import tdchain

PIXELS = {"pixels": np.random.default_rng(0).integers(0, 256, (4, 9, 9, 3), np.uint8)}


def chain_file(item, path="chain.yaml"):
    Path(path).write_text(f"transforms:\n  - {item}\n")
    return path


@pytest.fixture
def rollout():
    x = np.arange(8, dtype=np.float32).reshape(4, 2)
    steps = {"x": x, "next.x": x + 2, "next.reward": x[:, :1].copy(), "next.done": np.zeros((4, 1), bool)}
    save_file(steps, "in.safetensors", {"batch_size": "[4]"})
    return "in.safetensors"


def test_a_path_starts_at_the_yaml_file_for_good(models, monkeypatch):
    chain_file("R3MTransform: {model: split.onnx, size: 16}")
    monkeypatch.chdir(models.parent)
    from_file = tdchain.Chain("models/chain.yaml")
    from_list = tdchain.Chain([{"R3MTransform": {"model": Path("models/split.onnx"), "size": 16}}])
    monkeypatch.chdir("/")
    wanted = from_file.reset(PIXELS)["r3m_vec"]
    for chain in (from_file, from_list):
        for copy in (chain, chain.unbound_copy(), pickle.loads(pickle.dumps(chain)), tdchain.Chain(chain.yaml)):
            assert_array_equal(copy.reset(PIXELS)["r3m_vec"], wanted)


def test_a_missing_or_damaged_model_is_refused_when_planned():
    whole = Path("encoder.onnx").read_bytes()
    for name, content in {"cut": whole[: len(whole) // 2], "empty": b"", "zip": b"PK\3\4" + whole}.items():
        Path(f"{name}.onnx").write_bytes(content)
    os.mkfifo("pipe.onnx")
    os.remove("split.data")
    for name, error, words in [
        ("missing", tdchain.FileError, "cannot read the model: No such file"),
        ("pipe", tdchain.FileError, "must be a regular file"),
        ("empty", tdchain.FormatError, "is empty"),
        ("cut", tdchain.FormatError, "damaged, or not an ONNX file"),
        ("zip", tdchain.FormatError, "tdchain.export"),
        ("split", tdchain.FormatError, r"cannot load the model.*split\.data"),
        ("unknown", tdchain.FormatError, "cannot load the model.*NoSuchOperator"),
    ]:
        chain = tdchain.Chain([{"R3MTransform": {"model": f"{name}.onnx", "size": 16}}])
        with pytest.raises(error, match=rf"R3MTransform: /.*/{name}\.onnx: .*{words}"):
            chain.bind(PIXELS)
    Path("unknown.onnx").write_bytes(whole)
    assert "r3m_vec" in chain.reset(PIXELS)


def test_the_commands_run_a_model_and_onnx_runtime_prints_nothing(command, rollout):
    chain = chain_file("ModuleTransform: {model: untidy.onnx}")
    command("replay", chain, rollout, "-o", "live.safetensors", "--threads", "2")
    command("apply", chain, rollout, "-o", "stored.safetensors")
    given, live = load_file(rollout), load_file("live.safetensors")
    assert_array_equal(live["next.y"], -given["next.x"])
    assert_array_equal(live["y"], -given["x"])
    assert_array_equal(load_file("stored.safetensors")["y"], -given["x"])
    assert command("check", chain, rollout).count("untidy.onnx, in ONNX Runtime 1.") == 1
    assert json.loads(command("bench", chain, rollout, "--steps", "8", "--json"))["step_ns"] > 0
    assert "model (path; required)" in command("list", "R3MTransform")
    chain = chain_file("ModuleTransform: {model: assumes_one.onnx}")
    assert "chain.yaml:2:" in command("apply", chain, rollout, "-o", "stored.safetensors", status=1)


def test_a_recording_knows_where_its_model_is(command, models, monkeypatch):
    chain_file("ModuleTransform: {model: same.onnx, in_keys: observation}\n  - StepCounter: {max_steps: 50}")
    monkeypatch.chdir(models.parent)
    command("models/chain.yaml", "run", "live.safetensors", program="examples/cartpole")
    monkeypatch.chdir("run")
    command("replay", ".", "-o", "../again.safetensors")
    assert_array_equal(*(load_file(f"../{name}.safetensors")["next.y"] for name in ("live", "again")))
    models.rename("../moved")
    assert "models/same.onnx: cannot read" in command("replay", ".", status=1)
    command("replay", "../moved/chain.yaml", ".")


def test_onnx_runtime_is_found_by_the_setting_or_the_loader_and_only_when_needed(command, rollout, models):
    check = "check", chain_file("ModuleTransform: {model: same.onnx}"), rollout
    assert "the file that TDCHAIN_ONNXRUNTIME names" in command(*check, status=1, TDCHAIN_ONNXRUNTIME=str(models))
    assert "this is not ONNX Runtime" in command(*check, status=1, TDCHAIN_ONNXRUNTIME="libm.so.6")
    command("check", chain_file("StepCounter", "plain.yaml"), rollout, TDCHAIN_ONNXRUNTIME="nowhere")
    searching = {"TDCHAIN_ONNXRUNTIME": "", "LD_LIBRARY_PATH": f"{models}:{os.environ.get('LD_LIBRARY_PATH', '')}"}
    # These hide any that the system has.
    for name in ("libonnxruntime.so.1", "libonnxruntime.so"):
        Path(name).touch()
    assert "pip install onnxruntime" in command(*check, status=1, **searching)
    os.remove("libonnxruntime.so.1")
    os.symlink(os.environ["TDCHAIN_ONNXRUNTIME"], "libonnxruntime.so.1")
    command(*check, **searching)


def test_python_finds_the_wheel_and_turns_its_telemetry_off_before_it_loads():
    """Another library stands in for it, so that the real one never starts with telemetry on."""
    script = """
import ctypes, os, tdchain
assert os.environ["TDCHAIN_ONNXRUNTIME"] == str(tdchain.onnxruntime_library())
assert "onnxruntime" not in open("/proc/self/maps").read()
os.environ["TDCHAIN_ONNXRUNTIME"] = "libm.so.6"
try:
    tdchain.Chain([{"ModuleTransform": {"model": "same.onnx"}}]).bind({"x": [[1.0]]})
except tdchain.FileError:
    getenv = ctypes.CDLL(None).getenv
    getenv.restype = ctypes.c_char_p
    print(getenv(b"ORT_DISABLE_TELEMETRY").decode())
"""
    env = {
        name: value
        for name, value in os.environ.items()
        if name not in ("TDCHAIN_ONNXRUNTIME", "ORT_DISABLE_TELEMETRY")
    }
    assert subprocess.check_output([sys.executable, "-c", script], env=env, text=True) == "1\n"
