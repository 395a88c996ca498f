import os
from pathlib import Path

import numpy as np
import pytest
import torch
from matplotlib import cbook, image


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.no_grad():
        yield


@pytest.fixture(scope="session")
def models():
    return Path(__file__).resolve().parents[3] / os.environ.get("TDCHAIN_BUILD", "build") / "networks"


@pytest.fixture(scope="session")
def views():
    """Windows that move across a photograph: uint8 [*batch, height, width, 3]."""
    photograph = image.imread(cbook.get_sample_data("grace_hopper.jpg", asfileobj=False))

    def cut(batch, height, width, seed=0):
        corners = np.random.default_rng(seed).integers(
            0, np.subtract(photograph.shape[:2], (height, width)), (np.prod(batch), 2)
        )
        windows = [photograph[top : top + height, left : left + width] for top, left in corners]
        return torch.from_numpy(np.stack(windows)).reshape(*batch, height, width, 3)

    return cut


@pytest.fixture
def agree(request):
    def check(what, found, wanted):
        """The error of each row against that row's greatest element, so each reward is held to its own size."""
        assert found.shape == wanted.shape
        error = float(((found - wanted).abs().amax(-1) / wanted.abs().amax(-1)).max())
        print(f"\n{request.node.name}: {what}: relative error {error:.1e}", end="")
        assert error <= 1e-3

    return check
