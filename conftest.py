"""Every test run starts from an empty store, which the notebook kernels that nbval starts inherit."""

import os
import tempfile

import pytest


def pytest_configure(config: pytest.Config) -> None:
    store = tempfile.TemporaryDirectory(prefix="polyprobe-store-")
    os.environ["POLYPROBE_STORE"] = os.path.join(store.name, "store")
    os.environ["POLYPROBE_USER_DATA"] = os.path.join(store.name, "user-data")
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.setdefault("GOMP_SPINCOUNT", "3000")  # as polyprobe run does
    config.add_cleanup(store.cleanup)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption("--device", default="cpu", help="where tests/unit/test_devices.py runs: cpu, mps, cuda or cuda:N")
