"""Find, merge and validate profiles and catalogs.

Settings are built up as nested dicts, in layers: the file that a file `extends`, then the file itself, then the
overrides. Beside the values goes a dict of `Places`, which says where each key was last set. The schema checks only
the final values, and an error points to the place of the key at fault.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from polyprobe.checks import check_type, checked_list
from polyprobe.config._yaml import parse_yaml, read_yaml
from polyprobe.config.catalog import Catalog
from polyprobe.config.profile import Profile
from polyprobe.errors import InputError, file_error, suggest
from polyprobe.folders import BUNDLED, output_root, project_root
from polyprobe.formats.files import PathLike, as_path
from polyprobe.settings import Places, validate

# For each kind of settings file, the project's folder in which a bare name is looked up.
_FOLDERS = {"profile": "params", "catalog": "params/data"}


def load_profile(name: PathLike = "quick", overrides: str | Sequence[str] = ()) -> Profile:
    """Read and check a profile: the settings that say how large the models and experiments are.

    Args:
        name: The name of a profile in `params/`, such as `"laptop"`, or the path of a YAML file.
        overrides: Settings to change, each as `dotted.key=value` with the value in YAML. Give a list of them, or one
            string with `;` between them.

    Returns:
        The settings as read-only attributes, nested as in the file. Their `name` defaults to the file's.

    Raises:
        InputError: There is no such profile, or a key or a value is wrong. The message gives its file and line.

    Examples:
        >>> from polyprobe import config
        >>> profile = config.load_profile("quick", "seeds=[1, 2]; corpus.merges=500")
        >>> profile.name, profile.seeds, profile.corpus.merges
        ('quick', [1, 2], 500)
    """
    path = _find_file(name, "profile")
    values, places = _read_with_parents(path, "profile")
    for override in split_overrides(overrides):
        _apply_override(override, values, places)
    return validate(Profile, {"name": path.stem} | values, places, path)


def load_catalog(name: PathLike) -> Catalog:
    """Read and check a catalog: the list of which data files play which role. The files themselves are not opened.

    Args:
        name: The name of a catalog in `params/data/`, such as `"official"`, or the path of a YAML file.

    Returns:
        The catalog's entries as read-only attributes, nested as in the file. Its `root`, the folder in which its
        paths start, is absolute.

    Raises:
        InputError: There is no such catalog, or a key or a value is wrong. The message gives its file and line.

    Examples:
        >>> from pathlib import Path
        >>> from polyprobe import config
        >>> _ = Path("mine.yaml").write_text("nli: [{name: My pairs, translated: {test: pairs.csv}}]")
        >>> catalog = config.load_catalog("mine.yaml")
        >>> catalog.name, catalog.nli[0].translated
        ('mine', {'test': 'pairs.csv'})
    """
    path = _find_file(name, "catalog")
    values, places = _read_with_parents(path, "catalog")
    catalog = validate(Catalog, {"name": path.stem} | values, places, path)
    root = path.parent / catalog.root
    if catalog.root_variable and os.environ.get(catalog.root_variable):
        root = Path(os.environ[catalog.root_variable])
    return catalog.model_copy(update={"root": str(root.expanduser().resolve())})


def split_overrides(overrides: str | Sequence[str]) -> list[str]:
    """Return overrides as a list of `key=value`, whether they came as a list or as one string with `;`."""
    if isinstance(overrides, str):
        overrides = overrides.split(";")
    parts = checked_list(overrides, str, "overrides", "key=value")
    return [part.strip() for part in parts if part.strip()]


def portable_names(profile: PathLike, catalog: PathLike) -> dict[str, str]:
    """Return {"profile": ..., "data": ...}, with names by which both files are found from any working directory.

    That is the absolute path, or the bare name for a file that was installed with polyprobe.
    """
    paths = {"profile": _find_file(profile, "profile"), "data": _find_file(catalog, "catalog")}
    return {role: path.stem if path.is_relative_to(BUNDLED) else str(path) for role, path in paths.items()}


def _is_path(name: PathLike) -> bool:
    """Whether this is a path such as `mine.yaml` or `a/b`, and not a bare name such as `quick`."""
    has_yaml_suffix = Path(name).suffix.lower() in (".yaml", ".yml")
    has_folder = Path(name).name != str(name)
    return has_yaml_suffix or has_folder


def _find_file(name: PathLike, kind: str) -> Path:
    check_type(name, str | os.PathLike, kind, "its name, or the path of a YAML file")
    if _is_path(name):
        return as_path(name).absolute()
    files = sorted((project_root() / _FOLDERS[kind]).glob("*.yaml"))
    file_by_name = {file.stem: file for file in files}
    if str(name) not in file_by_name:
        suggestion = suggest(name, file_by_name)
        raise InputError(f"There is no {kind} '{name}'. {suggestion} A path to a .yaml file works too.")
    return file_by_name[str(name)]


def _read_with_parents(path: Path, kind: str, extended: tuple[Path, ...] = ()) -> tuple[dict[str, Any], Places]:
    """Return a file's values laid over those of the file that it `extends`, and so on up.

    `extended` holds the files that were reached through `extends` on the way here.
    """
    values, places = read_yaml(path)
    if not isinstance(values, dict):
        raise file_error(path, 1, f"a {kind} is a mapping of keys to values", f"See {_FOLDERS[kind]}/ for examples.")
    _make_paths_absolute(values, path, kind)
    parent_name = values.pop("extends", None)
    if parent_name is None:
        return values, places

    name = str(parent_name)
    parent = _find_file(path.parent / name if _is_path(name) else name, kind).resolve()
    if parent in extended:
        raise file_error(places[("extends",)], None, "the files extend each other in a circle", "Remove one `extends`.")
    inherited, inherited_places = _read_with_parents(parent, kind, (*extended, parent))
    # These two describe the parent file itself.
    inherited.pop("name", None)
    inherited.pop("note", None)
    return _merge(inherited, values), inherited_places | places


def _make_paths_absolute(values: dict[str, Any], path: Path, kind: str) -> None:
    """Tie a catalog's `root` and a profile's paths to their own file, before another inherits them."""
    root = values.get("root")
    if isinstance(root, str):
        folder = path.parent
        if path.resolve().is_relative_to(BUNDLED.resolve()):
            folder = output_root() / _FOLDERS[kind]  # downloads do not belong inside an installed package
        values["root"] = str(folder / as_path(root))
        values.setdefault("root_variable", None)  # an inherited variable must not overrule this file's root
    data = values.get("data")
    if isinstance(data, str) and _is_path(data):
        values["data"] = str(path.parent / as_path(data))
    if isinstance(values.get("experiments"), list):
        values["experiments"] = [str(path.parent / as_path(str(file))) for file in values["experiments"]]
    treebanks = _entries(values, "across_languages", "treebanks") + _entries(values, "use", "treebanks")
    nli_sets = _entries(values, "nli", "transfer", "train") + _entries(values, "nli", "transfer", "test")
    for entry in treebanks + nli_sets + _entries(values, "use", "pair_sets"):
        for key in ("train", "dev", "test", "file"):
            if isinstance(entry.get(key), str):
                entry[key] = str(path.parent / as_path(entry[key]))


def _entries(values: dict[str, Any], *keys: str) -> list[dict[str, Any]]:
    """The entries of the list to which these keys lead. What has the wrong form is left for the schema."""
    entries: Any = values
    for key in keys:
        entries = entries.get(key) if isinstance(entries, dict) else None
    return [entry for entry in entries if isinstance(entry, dict)] if isinstance(entries, list) else []


def _merge(base: Any, change: Any) -> Any:
    """Lay `change` over `base`. Two dicts are merged key by key; anything else, a list too, is replaced whole."""
    if not (isinstance(base, dict) and isinstance(change, dict)):
        return change
    return base | {key: _merge(base.get(key), value) for key, value in change.items()}


def _apply_override(override: str, values: dict[str, Any], places: Places) -> None:
    """Set one `dotted.key=value` in `values`, and note in `places` that the override set it."""
    place = f"setting '{override}'"
    dotted_key, _, value_text = override.partition("=")
    if not value_text.strip():
        raise file_error(place, None, "no value", "Write key=value, such as corpus.merges=2000.")
    key = tuple(dotted_key.strip().split("."))

    # a.b=1 becomes {"a": {"b": 1}}.
    change, _ = parse_yaml(value_text, place)
    for name in reversed(key):
        change = {name: change}
    values.update(_merge(values, change))

    # The override is now the place of its key, of the keys below it, and of any section above it that is new.
    for depth in range(1, len(key) + 1):
        places.setdefault(key[:depth], place)
    for other_key in places:
        if other_key[: len(key)] == key:
            places[other_key] = place
