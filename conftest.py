"""Every test run starts from an empty store, which the notebook kernels that nbval starts inherit."""

import os
import tempfile

import pytest


def pytest_configure(config: pytest.Config) -> None:
    store = tempfile.TemporaryDirectory(prefix="polyprobe-store-")
    os.environ["POLYPROBE_STORE"] = store.name
    os.environ["HF_HUB_OFFLINE"] = "1"
    config.add_cleanup(store.cleanup)
