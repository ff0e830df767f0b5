"""Opening a model for a job or a notebook."""

from functools import lru_cache
from pathlib import Path
from typing import Any

from polyprobe import encoders
from polyprobe.encoders import Encoder


def open_encoder(model: Path | str, device: str, beside: Any = None, **options: Any) -> Encoder:
    """Jobs come ordered by model, so a worker loads each model once per wave.

    `beside` has the other files that a checkpoint reads, or a hub model's revision. It is there for the job's key.
    """
    files = [] if isinstance(model, str) else sorted(model.iterdir()) if model.is_dir() else [model, *(beside or [])]
    return _open(model, tuple(path.stat().st_ctime_ns for path in files), device, **options)


@lru_cache(maxsize=1)
def _open(model: Path | str, changed: tuple[int, ...], device: str, **options: Any) -> Encoder:
    return encoders.load(model, device=device, **options)
