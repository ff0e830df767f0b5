"""Where the notebooks, the params, the store and the user's own data are."""

import os
from pathlib import Path

from polyprobe._errors import InputError


def home() -> Path:
    """The nearest folder with `params/` and `notebooks/`: at or above the working directory, or the source checkout."""
    here = Path.cwd()
    for folder in (here, *here.parents, Path(__file__).parents[3]):
        if (folder / "params" / "data").is_dir() and (folder / "notebooks").is_dir():
            return folder
    raise InputError(f"{here}: no params/ and notebooks/ here or above. Run polyprobe inside its checkout.")


def user_data() -> Path:
    """Translations and ratings cost money and time, so they live apart from the store."""
    return Path(os.environ.get("POLYPROBE_USER_DATA") or home() / "user-data").expanduser().absolute()


def default_store() -> Path:
    return Path(os.environ.get("POLYPROBE_STORE") or home() / "store").expanduser().absolute()
