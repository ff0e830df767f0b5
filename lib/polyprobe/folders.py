"""Where the notebooks, the params, the store and the user's own data are.

A *project* is a folder with `notebooks/` and `params/`: the source checkout, or a copy that `polyprobe init` made.
An installed wheel carries a project of its own, which is read when there is no other, but is never written to.
"""

import os
from pathlib import Path

BUNDLED = Path(__file__).parent / "_bundled"  # the project inside an installed wheel
_CHECKOUT = Path(__file__).parents[2]  # the repository's root, when polyprobe runs from its source


def _is_project(folder: Path) -> bool:
    return (folder / "params" / "data").is_dir() and (folder / "notebooks").is_dir()


def output_root() -> Path:
    """Return the folder under which results are written.

    It is the nearest project at or above the working directory, or else the source checkout, or else the working
    directory itself.
    """
    working_directory = Path.cwd()
    for folder in (working_directory, *working_directory.parents, _CHECKOUT):
        if _is_project(folder):
            return folder
    return working_directory


def shipped_root() -> Path:
    """Return the folder with the notebooks and params that came with this version of polyprobe."""
    return BUNDLED if _is_project(BUNDLED) else _CHECKOUT


def project_root() -> Path:
    """Return the folder with the notebooks and params in use: the user's own if there are any, or the shipped ones."""
    folder = output_root()
    return folder if _is_project(folder) else shipped_root()


def default_store() -> Path:
    """Return the folder of finished jobs."""
    return _output_folder("store", variable="POLYPROBE_STORE")


def user_data() -> Path:
    """Return the folder of translations and ratings. They cost money and time, so they live apart from the store."""
    return _output_folder("user-data", variable="POLYPROBE_USER_DATA")


def _output_folder(name: str, variable: str) -> Path:
    """Return the folder that an environment variable names, or `name` under the output root if it is unset."""
    chosen = os.environ.get(variable)
    folder = Path(chosen) if chosen else output_root() / name
    return folder.expanduser().absolute()
