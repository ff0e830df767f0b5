"""Fine-tune and predict from tables of pairs, with no study. `finetuning` has the method."""

from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from polyprobe.checks import check_table, check_whole
from polyprobe.data.nli_pairs import LABELS, has_text, labelled
from polyprobe.errors import InputError, file_error, warn
from polyprobe.formats.files import PathLike, as_path, sha256_of
from polyprobe.formats.folders import finish_replacing
from polyprobe.hub.files import current_commit
from polyprobe.hub.loading import max_tokens
from polyprobe.nli import finetuning, models
from polyprobe.nli.settings import FineTuning
from polyprobe.settings import validate_options
from polyprobe.training.device import pick_device
from polyprobe.training.loop import fit
from polyprobe.training.model_folder import ModelFolder, Record, checksum_of
from polyprobe.training.workspace import Workspace

# Budur et al.'s recipe, which is also that of the profile `paper`.
_RECIPE = {"batch_size": 8, "max_length": 128, "learning_rate": 2e-5, "warmup": 0.0, "beta2": 0.999, "evaluations": 6}
_EPOCHS = 3


class _ChosenOnDev(finetuning.PairClassification):
    """The watched pairs are a dev set, so they may choose the weights."""

    def evaluate(self) -> dict[str, float]:
        """Training keeps the weights with the lowest `dev_loss`, which here is the share of wrong answers."""
        [accuracy] = super().evaluate().values()
        return {"dev_accuracy": accuracy, "dev_loss": 1 - accuracy}


def fine_tune(
    model: PathLike,
    train: pd.DataFrame,
    dev: pd.DataFrame,
    out: PathLike,
    *,
    revision: str | None = None,
    language: str | None = None,
    seed: int = 1,
    device: str = "auto",
    **recipe: Any,
) -> Path:
    """Train a Hugging Face model to classify pairs as entailment, neutral or contradiction.

    The model is scored on dev several times, and the weights with the best accuracy are kept. If the run is stopped,
    the same call goes on from the last of those times.

    Args:
        model: A name on the hub, or a folder.
        train: A table with the columns premise, hypothesis and label, as from `data.read_nli`. Pairs with no label or
            no text are left out, with a warning.
        dev: Another such table, which only chooses the weights.
        out: A new or empty folder. It gets the model, its tokenizer, `training.csv` with a row for each time that dev
            was scored, and `fine-tuning.json`, which records the source model, the seed, the recipe and the data. A
            model with such a record is replaced as a whole, and any other files beside it stay.
        revision: A branch, tag or commit of a model on the hub.
        language: The pairs' language, such as "tr", only for a model that must be told it, such as XLM or mBART.
        seed: Fixes the new classifier's weights, the order of the pairs and the dropout.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.
        **recipe: Keys of a profile's `nli.training`. The defaults are Budur et al.'s: `epochs=3`, `batch_size=8`,
            `learning_rate=2e-5` and `max_length=128`.

    Returns:
        The folder `out`, for `nli.predict` and `encoders.load`.

    Raises:
        InputError: If a label is not one of the three names, or `out` holds other files.
        NotAvailable: If the model cannot be had.

    Examples:
        >>> from polyprobe import nli, studies
        >>> runs = studies.pretrained_encoders(studies.load("quick"), english=True)
        >>> pairs = runs.predictions[["premise", "hypothesis", "label"]]
        >>> nli.fine_tune(runs.accuracy.folder[0], pairs[:32], pairs[32:48], out="tuned", epochs=1).name
        'tuned'
    """
    check_table(train, "train", ["premise", "hypothesis", "label"])
    check_table(dev, "dev", ["premise", "hypothesis", "label"])
    check_whole(seed=seed)
    length = {} if "updates" in recipe else {"epochs": _EPOCHS}
    settings = validate_options(FineTuning, _RECIPE | length | recipe)
    train = _usable_pairs(train, "train")
    dev = _usable_pairs(dev, "dev")
    folder = ModelFolder(as_path(out).absolute(), "nli.fine_tune", "fine-tuning.json", key_file="config.json")
    if folder.path.resolve() == as_path(model).resolve():
        raise file_error(
            folder.path, None, "the new model would replace the one it starts from", "Give `out` a new folder."
        )
    folder.check()
    torch_device = pick_device(device)
    _warn_of_weak_data(train, dev)

    source = _describe_source(model, revision)
    torch.manual_seed(seed)
    classifier, tokenizer = models.load_classifier(str(as_path(model)), source.get("commit"))
    models.select_language(classifier, tokenizer, train, language)
    classifier.to(torch_device)
    settings = settings.model_copy(update={"max_length": min(settings.max_length, max_tokens(classifier, tokenizer))})

    record = {
        "source": source,
        "seed": int(seed),
        "language": language,
        "recipe": settings.model_dump(mode="json"),
        "train": _describe_pairs(train),
        "dev": _describe_pairs(dev),
    }
    workspace = Workspace(folder.work_folder(record), device, report=lambda share: None)
    objective = _ChosenOnDev(classifier, tokenizer, train, dev.assign(fold="dev"), settings)
    history = fit(classifier, objective, settings, seed, workspace)
    folder.save(partial(models.save, classifier, tokenizer), history.drop(columns="dev_loss"), record)
    return folder.path


def _describe_source(model: PathLike, revision: str | None) -> Record:
    """A hub model's name and commit, or a folder's path and the checksum of each of its files."""
    path = as_path(model)
    if not path.is_dir():
        return {"name": str(model), "commit": current_commit(str(path), revision)}
    finish_replacing(path)
    files = sorted(file for file in path.glob("[!.]*") if file.is_file())
    return {"name": str(model), "sha256": {file.name: sha256_of(file) for file in files}}


def _describe_pairs(pairs: pd.DataFrame) -> Record:
    """The file that they were read from, if it is known, their counts, and a checksum of their text and labels."""
    return {
        "file": pairs.attrs.get("file"),
        "pairs": len(pairs),
        "labels": pairs.label.value_counts().sort_index().to_dict(),
        "sha256": checksum_of(pairs),
    }


def _usable_pairs(pairs: pd.DataFrame, name: str) -> pd.DataFrame:
    usable, dropped = labelled(pairs[["premise", "hypothesis", "label"]])
    unknown_labels = set(usable.label) - set(LABELS)
    if unknown_labels:
        raise InputError(
            f"`{name}` has the label {min(map(repr, unknown_labels))}. Name each label {', '.join(LABELS)}, as "
            "data.read_nli does: a number means different labels in different data sets."
        )
    if usable.empty:
        raise InputError(f"`{name}` has no pair with a label. Give a table from data.read_nli(path).")
    if dropped:
        warn(f"{dropped} of the {len(pairs)} pairs in `{name}` have no label or no text, and are left out.")
    return usable


def _warn_of_weak_data(train: pd.DataFrame, dev: pd.DataFrame) -> None:
    missing_labels = [label for label in LABELS if label not in set(train.label)]
    if missing_labels:
        warn(f"`train` has no pair labelled {' or '.join(missing_labels)}, so the model will never learn to say that.")
    texts = ["premise", "hypothesis"]
    repeated = len(dev[texts].merge(train[texts].drop_duplicates()))
    if repeated:
        warn(f"{repeated} of the {len(dev)} pairs in `dev` are also in `train`, so dev_accuracy rewards remembering.")


def predict(
    model: PathLike,
    pairs: pd.DataFrame,
    *,
    revision: str | None = None,
    language: str | None = None,
    max_length: int | None = None,
    device: str = "auto",
) -> pd.DataFrame:
    """Label pairs with a model from `fine_tune`, or with a published NLI model.

    Published models put their three outputs in different orders, so each is matched to a label by its name.

    Args:
        model: A name on the hub, or a folder.
        pairs: A table with the columns premise and hypothesis. It needs no labels.
        revision: A branch, tag or commit of a model on the hub.
        language: The pairs' language, such as "tr", only for a model that must be told it, such as XLM or mBART.
        max_length: The most subwords of a pair that are read. By default, all that the model takes.
        device: `"auto"`, `"cpu"`, `"cuda"` or `"mps"`.

    Returns:
        `pairs` with all its rows and columns, and three more: the `predicted` label, its probability as `confidence`,
        and whether the pair was `truncated`, which also gives a warning. With gold labels, the table goes straight
        into `views.confusion_explorer`.

    Raises:
        InputError: If a sentence is empty, or the model has no trained classifier that names the three labels.
        NotAvailable: If the model cannot be had.

    Examples:
        >>> import pandas as pd
        >>> from polyprobe import nli, studies
        >>> folder = studies.pretrained_encoders(studies.load("quick"), english=True).accuracy.folder[0]
        >>> pairs = pd.DataFrame({"premise": ["The dog sleeps."], "hypothesis": ["The dog does not sleep."]})
        >>> list(nli.predict(folder, pairs))
        ['premise', 'hypothesis', 'predicted', 'confidence', 'truncated']
    """
    check_table(pairs, "pairs", ["premise", "hypothesis"], may_be_empty=True)
    is_empty = ~has_text(pairs[["premise", "hypothesis"]])
    if pairs.empty:
        raise InputError("There are no pairs. Check the filter or the file that made them.")
    if is_empty.any():
        raise InputError(f"Row {is_empty.idxmax()} has an empty premise or hypothesis. Fill it in, or drop the row.")
    torch_device = pick_device(device)
    classifier, tokenizer = models.load_trained_classifier(str(as_path(model)), revision)
    models.select_language(classifier, tokenizer, pairs, language)
    classifier.to(torch_device).eval()

    model_limit = max_tokens(classifier, tokenizer)
    limit = model_limit if max_length is None else min(max_length, model_limit)
    predictions = finetuning.predict(classifier, tokenizer, pairs, limit)
    if predictions.truncated.any():
        warn(f"{predictions.truncated.sum()} of the {len(pairs)} pairs were cut to {limit} subwords.")
    return predictions
