"""SentEval's class `SE` for the ten probing tasks, on top of our sentence probe.

This module only translates. It turns SentEval's task names and `params` into our files and settings, gets the vectors
from the script's `batcher`, and reports the probe's scores under SentEval's keys.
"""

import warnings
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from polyprobe.checks import check_type
from polyprobe.data.probing_tasks import SPLITS, read_probing_task
from polyprobe.errors import InputError, NotAvailable, suggest, warn
from polyprobe.probes.classifier import grid_search
from polyprobe.probes.classifier_stack import OptimizerFactory
from polyprobe.probes.label_probe import SentenceProbe
from polyprobe.probes.probe import Fitting, evaluate
from polyprobe.probes.settings import Classifier
from polyprobe.probes.states import GivenVectors
from polyprobe.probes.task import vector_task
from polyprobe.settings import validate_options

__all__ = ["SE"]

_FILE_OF_TASK = {
    "Length": "sentence_length",
    "WordContent": "word_content",
    "Depth": "tree_depth",
    "TopConstituents": "top_constituents",
    "BigramShift": "bigram_shift",
    "Tense": "past_present",
    "SubjNumber": "subj_number",
    "ObjNumber": "obj_number",
    "OddManOut": "odd_man_out",
    "CoordinationInversion": "coordination_inversion",
}
_TRANSFER_TASKS = (
    "CR", "MR", "MPQA", "SUBJ", "SST2", "SST5", "TREC", "MRPC", "SICKRelatedness", "SICKEntailment", "STSBenchmark",
    "SNLI", "ImageCaptionRetrieval", "STS12", "STS13", "STS14", "STS15", "STS16",
)  # fmt: skip
_DEFAULT_PARAMS = {"usepytorch": True, "seed": 1111, "batch_size": 128, "nhid": 0, "kfold": 5}  # as in SentEval
# Our name for each key of SentEval's params["classifier"] that is passed on as it is.
OUR_CLASSIFIER_KEYS = {
    "batch_size": "batch_size",
    "tenacity": "tenacity",
    "epoch_size": "epochs_per_check",
    "max_epoch": "max_epochs",
}
_OPTIMIZERS: dict[str, Callable[..., torch.optim.Optimizer]] = {
    "adadelta": torch.optim.Adadelta,
    "adagrad": torch.optim.Adagrad,
    "adam": torch.optim.Adam,
    "adamax": torch.optim.Adamax,
    "asgd": torch.optim.ASGD,
    "rmsprop": torch.optim.RMSprop,
    "rprop": torch.optim.Rprop,
    "sgd": torch.optim.SGD,
}


class _Params(dict):
    """A dict whose keys are attributes too. A missing attribute is None, as SentEval's scripts expect."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # copy and pickle look for special methods, and must learn that there are none
            raise AttributeError(name)
        return self.get(name)

    def __setattr__(self, name: str, value: Any) -> None:
        self[name] = value


class SE:
    """Run SentEval's probing tasks on a script's sentence vectors, with SentEval's interface.

    As in SentEval, the vectors are not scaled, and the weight decay is chosen on dev.

    Args:
        params: SentEval's parameters. `task_path` is the folder that has `probing/` with the tasks' files in it.
            `classifier` is a dict with `nhid`, and optionally `dropout`, `optim`, `batch_size`, `tenacity`,
            `epoch_size` and `max_epoch`; the default is logistic regression. `seed` fixes the classifier, and
            `batch_size` is the number of sentences that `batcher` gets at a time.
        batcher: A function `(params, batch)` that turns sentences, each a list of words, into `[sentence, dim]`.
        prepare: A function `(params, sentences)` that is called once for each task, with all of its sentences.

    Raises:
        InputError: If `params` has no `task_path`, or its `classifier` has no `nhid`.

    Examples:
        >>> from polyprobe import senteval
        >>> def batcher(params, batch):
        ...     return [[len(words)] for words in batch]
        >>> senteval.SE({"task_path": "data"}, batcher).list_tasks[:3]
        ['Length', 'WordContent', 'Depth']
    """

    def __init__(
        self, params: Mapping[str, Any], batcher: Callable[..., Any], prepare: Callable[..., Any] | None = None
    ) -> None:
        check_type(params, Mapping, "params", "a dict with at least task_path")
        self.params = _Params(_DEFAULT_PARAMS | dict(params))
        if not self.params.classifier:
            self.params.classifier = {"nhid": 0}
        self.batcher = batcher
        self.prepare = prepare
        self.list_tasks = list(_FILE_OF_TASK)
        if not self.params.task_path or "nhid" not in self.params.classifier:
            raise InputError("Give params a task_path, and their classifier an nhid, as for SentEval.")
        if not self.params.usepytorch:
            warnings.warn("polyprobe fits SentEval's PyTorch logistic regression, not scikit-learn's.", stacklevel=2)

    def eval(self, name: str | list[str]) -> dict[str, Any]:
        r"""Run one probing task, or several.

        Args:
            name: One of `list_tasks`, or a list of them. A list's transfer tasks are left out, with a warning.

        Returns:
            For one task: `devacc` and `acc`, the accuracies on dev and test in percent, and `ndev` and `ntest`, the
            sizes of those splits. For a list: a dict with such a result under each task's name.

        Raises:
            InputError: If the task is unknown, its file is missing, or the batcher does not give a row per sentence.
            NotAvailable: If `name` is a single transfer task.

        Examples:
            >>> from pathlib import Path
            >>> from polyprobe import senteval
            >>> pair = "{0}\tPAST\tit rained\n{0}\tPRES\tit rains\n"
            >>> Path("probing").mkdir(exist_ok=True)
            >>> _ = Path("probing/past_present.txt").write_text("".join(map(pair.format, ["tr", "va", "te"])))
            >>> def batcher(params, batch):
            ...     return [[1.0 if words[-1].endswith("ed") else -1.0] * 100 for words in batch]
            >>> result = senteval.SE({"task_path": "."}, batcher).eval("Tense")
            >>> list(result), result["ntest"]
            (['devacc', 'acc', 'ndev', 'ntest'], 2)
        """
        if isinstance(name, str):
            self.results = self._run_task(name)
            return self.results
        skipped = [task for task in name if task in _TRANSFER_TASKS]
        if skipped:
            warnings.warn(f"Not run, since polyprobe has the probing tasks only: {', '.join(skipped)}.", stacklevel=2)
        self.results = {task: self._run_task(task) for task in name if task not in skipped}
        return self.results

    def _run_task(self, name: str) -> dict[str, Any]:
        task = read_probing_task(_task_file(self.params.task_path, name))
        their_classifier: dict[str, Any] = self.params.classifier if self.params.usepytorch else {"nhid": 0}
        classifier = _our_classifier(their_classifier, name)
        search = partial(grid_search, optimizer=_parse_optimizer(their_classifier.get("optim", "adam")))

        self.params.current_task = name
        examples = vector_task(task[["split", "label"]])
        vectors = GivenVectors(self._encode(task), examples)
        fitting = Fitting(classifier, self.params.seed, "auto", search=search)
        score = evaluate(SentenceProbe, vectors, examples, None, fitting)["scores"].iloc[0]
        if score.warning:
            warn(f"{name}: {score.warning}. As in SentEval, the vectors are not scaled; probes.sentence scales them.")
        return {
            "devacc": round(100 * float(score.dev_accuracy), 2),
            "acc": round(100 * float(score.accuracy), 2),
            "ndev": int((task.split == "dev").sum()),
            "ntest": int((task.split == "test").sum()),
        }

    def _encode(self, task: pd.DataFrame) -> np.ndarray:
        """The script's vectors [row, dim]. As in SentEval, the batcher gets each split in order of length."""
        splits = [task.sentence[task.split == split] for split in SPLITS]
        if self.prepare:
            self.prepare(self.params, [text.split() for texts in splits for text in texts])
        batch_size = self.params.batch_size
        vectors = np.empty(0)
        for texts in splits:
            space_counts = texts.str.count(" ").to_numpy()
            shortest_first = texts.index[np.argsort(space_counts, kind="stable")]
            for start in range(0, len(shortest_first), batch_size):
                rows = shortest_first[start : start + batch_size]
                batch_vectors = self._encode_batch([text.split() for text in texts[rows]])
                if not vectors.size:  # the first batch tells us `dim`
                    vectors = np.empty((len(task), batch_vectors.shape[1]), np.float32)
                vectors[rows] = batch_vectors
        return vectors

    def _encode_batch(self, sentences: list[list[str]]) -> np.ndarray:
        sentence_count = len(sentences)  # counted first, since a script's batcher may change the list
        vectors = np.asarray(self.batcher(self.params, sentences))
        if vectors.ndim != 2 or len(vectors) != sentence_count:
            raise InputError(f"The batcher gave {vectors.shape} for {sentence_count} sentences. Give a row for each.")
        return vectors


def _task_file(task_path: str, name: str) -> Path:
    """Where a probing task's data is: in a text file as SentEval has it, in that file gzipped, or in a folder."""
    if name in _TRANSFER_TASKS:
        raise NotAvailable(f"{name} is a transfer task. Run it in the real toolkit, with senteval.toolkit.")
    if name not in _FILE_OF_TASK:
        raise InputError(f"SentEval has no task '{name}'. {suggest(name, _FILE_OF_TASK)}")
    stem = Path(task_path).expanduser() / "probing" / _FILE_OF_TASK[name]
    text_file = stem.with_suffix(".txt")
    for path in (text_file, stem.with_suffix(".txt.gz"), stem):
        if path.exists():
            return path
    return text_file  # the reader will report that it is missing


def _our_classifier(theirs: Mapping[str, Any], task_name: str) -> Classifier:
    """Our settings for SentEval's params["classifier"]. As there, WordContent always gets logistic regression."""
    hidden = 0 if task_name == "WordContent" else theirs["nhid"]
    ours = {"hidden": [hidden], "dropout": [float(theirs.get("dropout", 0))], "scale": "none"}
    for their_key, our_key in OUR_CLASSIFIER_KEYS.items():
        if their_key in theirs:
            ours[our_key] = theirs[their_key]
    return validate_options(Classifier, ours)


def _parse_optimizer(text: str) -> OptimizerFactory | None:
    """Read SentEval's notation, such as "sgd,lr=0.1". Plain "adam" gives None, which selects our faster Adam."""
    if text == "adam":
        return None
    name, *assignments = text.split(",")
    if name not in _OPTIMIZERS:
        raise InputError(f"There is no optimiser '{name}'. {suggest(name, _OPTIMIZERS)}")
    arguments = {}
    for assignment in assignments:
        try:
            key, value = assignment.split("=")
            arguments[key] = float(value)
        except ValueError:
            raise InputError(f"The optimiser '{text}' cannot be read. Write it as 'sgd,lr=0.1'.") from None
    return partial(_OPTIMIZERS[name], **arguments)
