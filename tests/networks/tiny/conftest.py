import os
import shutil
import subprocess
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def build():
    return Path(__file__).resolve().parents[3] / os.environ.get("TDCHAIN_BUILD", "build")


@pytest.fixture(autouse=True)
def models(build, tmp_path, monkeypatch):
    """Each test runs in a folder of its own that has the models."""
    folder = shutil.copytree(build / "networks" / "tiny", tmp_path / "models")
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def command(build):
    def run(*args, status=0, program="tdchain", **env):
        result = subprocess.run([build / program, *args], capture_output=True, text=True, env=os.environ | env)
        assert result.returncode == status, result.stderr
        assert len(result.stderr.splitlines()) == status
        return result.stderr or result.stdout

    return run
