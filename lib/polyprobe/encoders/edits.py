"""An edit of a model: a change to one layer's states, or some silenced attention heads. `behaviour` fits them."""

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from polyprobe.checks import check_type, check_whole, checked_list
from polyprobe.errors import InputError, file_error
from polyprobe.formats.files import PathLike, as_path, refuse_newer, write_atomically

SUBJECT = "subject"
Head = tuple[int, int]  # a block and one of its heads, both from 1
ChosenWords = tuple[int, ...] | str | None  # their places from 0, SUBJECT, or None for every word

_FORMAT = 1
_HEADER_KEY = "polyprobe edit"


def _nothing() -> np.ndarray:
    return np.zeros(0, np.float32)


@dataclass(frozen=True, eq=False)
class Edit:
    """A change to what a model computes, from `behaviour.erase`, `flip` or `silence`. `encoder.edited` applies it.

    In its `layer`, the state h of each subword becomes h − (h − centre) R W. The matrix R reads some numbers off the
    state, and W says in which directions they move it. Tokens that the model adds, such as [CLS], stay as they are.

    Attributes:
        kind: "erase", "flip", "random", "steer" or "silence".
        layer: The layer whose states change. With silenced heads, it is None.
        centre: `[width]`.
        reads: R, `[width, rank]`.
        writes: W, `[rank, width]`.
        labels: Those of the task that it was fitted to.
        heads: The silenced heads, as (layer, head).
        words: The words that it applies to, as set by `only`. None is all of them.

    Examples:
        >>> from polyprobe import behaviour
        >>> behaviour.silence([(2, 1)]).only([0])
        Edit(silence head 1 of layer 2, at word 0)
    """

    kind: str
    layer: int | None = None
    centre: np.ndarray = field(default_factory=_nothing)
    reads: np.ndarray = field(default_factory=_nothing)
    writes: np.ndarray = field(default_factory=_nothing)
    labels: tuple[str, ...] = ()
    heads: tuple[Head, ...] = ()
    words: ChosenWords = None

    def __repr__(self) -> str:
        return f"Edit({self})"

    def __str__(self) -> str:
        heads = ", ".join(f"head {head} of layer {layer}" for layer, head in self.heads)
        what = heads or f"{'/'.join(self.labels)} in layer {self.layer}"
        if self.words is None:
            return f"{self.kind} {what}"
        where = "the subject" if self.words == SUBJECT else f"word {', '.join(map(str, self.words))}"
        return f"{self.kind} {what}, at {where}"

    @property
    def untouched_blocks(self) -> int:
        """How many blocks, from the first on, compute what they would without this edit."""
        return min(layer for layer, _ in self.heads) - 1 if self.layer is None else self.layer

    @property
    def fingerprint(self) -> str:
        content = [json.dumps(self._record()).encode(), *(array.tobytes() for array in self._arrays().values())]
        return hashlib.sha256(b"".join(content)).hexdigest()[:12]

    def only(self, words: Iterable[int] | int | str) -> "Edit":
        """Return the same edit for some words alone.

        Args:
            words: Their places in each sentence, from 0. Or "subject", for pairs that say where their subject stands.
                A text that is scored has a word for each run of letters and digits, and one for each other mark.
        """
        if isinstance(words, str) and words == SUBJECT:
            return replace(self, words=SUBJECT)
        wanted = f'places of words, or else "{SUBJECT}"'
        places = checked_list([words] if isinstance(words, Integral) else words, Integral, "words", wanted)
        if not places or min(places) < 0:
            raise InputError(f"An edit cannot apply to the words {places}. Give at least one place, counted from 0.")
        return replace(self, words=tuple(sorted(set(map(int, places)))))

    def random(self, seed: int = 1) -> "Edit":
        """Return a control of the same rank, which moves each state just as far, but in random directions.

        With Wᵀ = Q T, where Q has orthonormal columns, Q is replaced by a random matrix of that kind.

        Args:
            seed: It decides the directions.
        """
        check_whole(seed=seed)
        self._require_states("a random direction")
        lengths = np.linalg.qr(self.writes.T).R  # T, [rank, rank]
        draws = np.random.default_rng(seed).standard_normal(self.writes.T.shape)
        directions, triangle = np.linalg.qr(draws)  # [width, rank]
        directions *= np.sign(triangle.diagonal())  # By itself, QR prefers one of each direction's two signs.
        return replace(self, kind="random", writes=(directions @ lengths).T.astype(np.float32))

    def along(self, other: "Edit") -> "Edit":
        """Return an edit that moves each state as far as this one does, but in the direction of another.

        If the other was fitted on English, this asks whether the English direction steers this language too.

        Args:
            other: An edit of the same layer and the same two labels.
        """
        check_type(other, Edit, "other", "an edit from behaviour.flip")
        self._require_states("another direction")
        is_alike = (self.layer, self.labels, self.writes.shape) == (other.layer, other.labels, other.writes.shape)
        if not is_alike or len(self.labels) != 2:
            raise InputError(f"{self!r} cannot go along {other!r}. Fit both to one model, layer and pair of labels.")
        direction = other.writes / np.linalg.norm(other.writes)
        return replace(self, kind="steer", writes=np.linalg.norm(self.writes) * direction)

    def save(self, path: PathLike) -> None:
        """Write the edit as one safetensors file. `behaviour.load_edit` reads it.

        Args:
            path: The file to write.
        """
        header = {_HEADER_KEY: json.dumps(self._record() | {"format": _FORMAT, "fingerprint": self.fingerprint})}
        as_path(path).parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(as_path(path)) as scratch:
            save_file(self._arrays(), scratch, metadata=header)

    def _require_states(self, wanted: str) -> None:
        if self.layer is None:
            raise InputError(f"Silenced heads cannot take {wanted}. Use an edit from behaviour.erase or flip.")

    def _record(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("kind", "layer", "labels", "heads", "words")}

    def _arrays(self) -> dict[str, np.ndarray]:
        return {name: np.ascontiguousarray(getattr(self, name)) for name in ("centre", "reads", "writes")}


def load_edit(path: PathLike) -> Edit:
    """Open an edit that its `save` wrote. Nothing is unpickled.

    Args:
        path: The file.

    Returns:
        The edit.

    Raises:
        InputError: If the file is missing or damaged, or holds no edit.

    Examples:
        >>> from polyprobe import behaviour
        >>> behaviour.silence([(2, 1)]).save("head.safetensors")
        >>> behaviour.load_edit("head.safetensors")
        Edit(silence head 1 of layer 2)
    """
    damaged = file_error(path, None, "missing, damaged or no edit", "Give the file that an edit's `save` wrote.")
    try:
        with safe_open(as_path(path), "np") as file:
            record = json.loads(file.metadata()[_HEADER_KEY])
            arrays = {name: file.get_tensor(name) for name in ("centre", "reads", "writes")}
    except (OSError, SafetensorError, TypeError, KeyError, json.JSONDecodeError):
        raise damaged from None
    refuse_newer(record, _FORMAT, as_path(path))
    words = tuple(record["words"]) if isinstance(record["words"], list) else record["words"]
    heads = tuple((layer, head) for layer, head in record["heads"])
    edit = Edit(record["kind"], record["layer"], **arrays, labels=tuple(record["labels"]), heads=heads, words=words)
    if edit.fingerprint != record["fingerprint"]:
        raise damaged
    return edit
