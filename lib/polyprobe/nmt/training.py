"""Train a translator from a table of parallel text, with no study. `learning` has the steps."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from tqdm import tqdm

from polyprobe.checks import check_table, check_text, check_type, check_whole, checked_list
from polyprobe.data.parallel import is_among, unique_rows
from polyprobe.errors import InputError, warn
from polyprobe.formats.files import PathLike, as_path
from polyprobe.nmt.learning import learn_subwords, learn_weights, objective_of
from polyprobe.nmt.objective import Translation
from polyprobe.nmt.settings import TransformerShape, TranslationRecipe
from polyprobe.nmt.translator import DESCRIPTION_FILE, Translator
from polyprobe.settings import validate_options
from polyprobe.training.device import pick_device
from polyprobe.training.loop import plan_updates
from polyprobe.training.model_folder import ModelFolder, checksum_of
from polyprobe.training.workspace import Workspace

# The Transformer of the profile `captions`, whose recipe was chosen on Multi30k's validation set.
_SHAPE = {"encoder_layers": 3, "decoder_layers": 1, "width": 128, "heads": 4, "feed_forward": 256, "dropout": 0.1}
_RECIPE = {
    "batch_tokens": 1000,
    "learning_rate": 2e-3,
    "muon_rate": 4e-3,
    "warmup": 0.1,
    "output_sample": 1024,
    "precision": "fastest",
}
_EPOCHS = 6
_FEWEST_UPDATES = 2000  # by default; six epochs of a small corpus are too few to learn anything
_MAX_CHARACTERS = 1000  # of a sentence; the memory of attention grows with the square of its length
_DEV_SHARE = 0.05
_MOST_DEV_ROWS = 1000


def train(
    pairs: pd.DataFrame,
    source: str,
    targets: str | Sequence[str],
    out: PathLike,
    *,
    dev: pd.DataFrame | None = None,
    model: Mapping[str, Any] | None = None,
    merges: int = 8000,
    seed: int = 1,
    device: str = "auto",
    **recipe: Any,
) -> Path:
    """Train a Transformer to translate one column of a table into one or more others.

    The model is scored on dev ten times, and the weights with the lowest loss are kept. If the run is stopped, the same
    call goes on from the last of those times. A warning counts the lines that are left out.

    Args:
        pairs: Raw text, with a column for each language, as from `data.read_parallel`. A line may lack some targets.
        source: The column to translate from. Its name is the language's code, such as "de".
        targets: The column or columns to translate into.
        out: A new or empty folder. It gets the model, `training.csv` with a row for each time that dev was scored, and
            `training.json`, which records the seed, the settings and the data. A model with such a record is replaced.
        dev: Another such table, which only chooses the weights. By default, 5% of `pairs` and at most 1,000 lines.
        model: Keys of a profile's `transformer.model`. By default there are 3 `encoder_layers` and 1 `decoder_layers`,
            with a `width` of 128.
        merges: Of the one BPE that all languages share.
        seed: Fixes the dev lines, the first weights, the order of the lines and the dropout.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **recipe: Keys of a profile's `transformer.training`. The defaults are those of the profile `captions`. A run
            has 6 `epochs`, or 2,000 `updates` if that is more.

    Returns:
        The folder `out`, for `Translator.load` and `encoders.load`.

    Raises:
        InputError: If a column is missing, too few lines are usable, or `out` holds other files.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nmt
        >>> pairs = pd.DataFrame([(f"{n} Hunde", f"{n} chiens") for n in range(40)], columns=["de", "fr"])
        >>> folder = nmt.train(pairs, "de", ["fr"], "de-fr", updates=2)
        >>> translator = nmt.Translator.load(folder)
        >>> translator.source, translator.languages
        ('de', ['fr'])
    """
    targets = _checked_targets(source, targets)
    check_whole(merges=merges, seed=seed)
    check_type(model, Mapping | None, "model", "a dict such as {'width': 256}")
    shape = validate_options(TransformerShape, _SHAPE | dict(model or {}))
    has_length = "updates" in recipe or "epochs" in recipe
    settings = validate_options(TranslationRecipe, _RECIPE | ({} if has_length else {"epochs": _EPOCHS}) | recipe)
    pick_device(device)
    folder = ModelFolder(as_path(out).absolute(), "nmt.train", "training.json", key_file=DESCRIPTION_FILE)
    folder.check()

    train_rows, dev_rows, left_out = _train_and_dev(pairs, dev, [source, *targets], seed)
    data = {"lines": len(train_rows), "left_out": left_out, "sha256": checksum_of(train_rows)}
    dev_data = {"lines": len(dev_rows), "sha256": checksum_of(dev_rows)}
    text = pd.concat([train_rows.assign(split="train"), dev_rows.assign(split="dev")], ignore_index=True)
    preprocessor, _ = learn_subwords(text, merges, report=lambda share: None)
    subwords = text.where(text != "")  # An empty target is a missing one.

    torch.manual_seed(seed)
    translator = Translator(shape, None, targets, preprocessor, source)
    objective = objective_of(translator, subwords[text.split == "train"], subwords[text.split == "dev"], settings)
    if not has_length:
        settings = _with_enough_updates(settings, objective)
    record = {
        "seed": int(seed),
        "languages": [source, *targets],
        "merges": int(merges),
        "model": shape.model_dump(),
        "recipe": settings.model_dump(mode="json"),
        "train": data,
        "dev": dev_data,
    }
    with tqdm(desc="Training", total=100, delay=1, bar_format="{l_bar}{bar}| {elapsed}, {remaining} left") as bar:

        def show(share: float) -> None:
            bar.update(int(100 * share) - bar.n)

        history = learn_weights(
            translator, objective, settings, seed, Workspace(folder.work_folder(record), device, show)
        )
        show(1)
    folder.save(translator.save, history, record)
    return folder.path


def _checked_targets(source: str, targets: str | Sequence[str]) -> list[str]:
    check_text(source=source)
    codes = checked_list([targets] if isinstance(targets, str) else targets, str, "targets", "language codes")
    if not codes or len({source, *codes}) != 1 + len(codes):
        raise InputError(f"`targets` cannot be {codes}. Give at least one language, none twice, and not the source.")
    return codes


def _with_enough_updates(recipe: TranslationRecipe, objective: Translation) -> TranslationRecipe:
    if plan_updates(objective, recipe, seed=0).total_updates >= _FEWEST_UPDATES:
        return recipe
    return recipe.model_copy(update={"updates": _FEWEST_UPDATES, "epochs": None})


def _usable_rows(table: pd.DataFrame, name: str, languages: list[str]) -> tuple[pd.DataFrame, dict[str, int]]:
    """The lines with a source and a target, and the number of the others by reason. A missing target is empty."""
    check_table(table, name, languages)
    rows = table[languages].fillna("").astype(str).map(str.strip).reset_index(drop=True)
    has_text = rows != ""
    is_pair = has_text[languages[0]] & has_text[languages[1:]].any(axis=1)
    is_long = (rows.map(len) > _MAX_CHARACTERS).any(axis=1)
    left_out = {
        "with no source or no target": int((~is_pair).sum()),
        f"with a sentence of over {_MAX_CHARACTERS:,} characters": int((is_pair & is_long).sum()),
    }
    return rows[is_pair & ~is_long], left_out


def _train_and_dev(
    pairs: pd.DataFrame, dev: pd.DataFrame | None, languages: list[str], seed: int
) -> tuple[pd.DataFrame, pd.DataFrame, dict[str, int]]:
    """No sentence of dev is trained on. The last result counts the lines of `pairs` that are in neither."""
    rows, left_out = _usable_rows(pairs, "pairs", languages)
    if dev is None:
        dev_size = min(_MOST_DEV_ROWS, round(_DEV_SHARE * len(rows)))
        dev_rows = unique_rows(rows).sample(frac=1, random_state=seed)[:dev_size]
        rows = rows.drop(dev_rows.index)
    else:
        dev_rows, left_out_of_dev = _usable_rows(dev, "dev", languages)
        _tell_of(left_out_of_dev, "dev", len(dev))
        is_in_dev = is_among(rows, dev_rows)
        left_out["with a sentence of `dev`"] = int(is_in_dev.sum())
        rows = rows[~is_in_dev]
    _tell_of(left_out, "pairs", len(pairs))
    for language in languages:
        if not (rows[language] != "").any():
            raise InputError(f"No line with '{language}' is left to train on. Check that column of `pairs`.")
    if dev_rows.empty:
        raise InputError(
            "There is no line to choose the weights by. Give more lines that occur once, or a `dev` table."
        )
    return rows, dev_rows, left_out


def _tell_of(left_out: dict[str, int], name: str, line_count: int) -> None:
    reasons = [f"{count:,} {reason}" for reason, count in left_out.items() if count]
    if reasons:
        warn(f"Of the {line_count:,} lines of `{name}`, these are left out: {'; '.join(reasons)}.")
