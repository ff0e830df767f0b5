"""Table 1, and the models that a profile trains on it."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from polyprobe._errors import InputError, suggest
from polyprobe.config._profile import Profile

TRANSFORMER, BRIDGE = "Transformer", "Attention Bridge"


def scenarios(
    languages: Sequence[str], targets: Sequence[int] | None = None, rotations: Sequence[str] | None = None
) -> list[tuple[str, ...]]:
    """For each number of targets k, every run of k neighbours on the circle of `languages`.

    Each language then occurs k times at size k. `targets` keeps some sizes, and `rotations` the runs that start
    with the given languages.
    """
    circle, found = [*languages, *languages], []
    for size in sorted(targets or range(1, len(languages) + 1)):
        starts = (
            [0]
            if size == len(languages)
            else [at for at, code in enumerate(languages) if code in (rotations or circle)]
        )
        found += [tuple(circle[start : start + size]) for start in starts]
    return found


@dataclass(frozen=True)
class Spec:
    """One model to train."""

    architecture: str
    bridge_heads: int  # 0 for a Transformer
    languages: tuple[str, ...]
    seed: int

    @property
    def name(self) -> str:
        kind = f"bridge-{self.bridge_heads}" if self.bridge_heads else "transformer"
        return f"{kind} {'+'.join(self.languages)} seed {self.seed}"

    @property
    def columns(self) -> dict[str, Any]:
        return {
            "model": self.name,
            "architecture": self.architecture,
            "bridge_heads": self.bridge_heads,
            "targets": len(self.languages),
            "seed": self.seed,
        }


def specs(profile: Profile, architecture: str | None = None) -> list[Spec]:
    if architecture not in (None, TRANSFORMER, BRIDGE):
        raise InputError(f"There is no architecture '{architecture}'. {suggest(architecture, (TRANSFORMER, BRIDGE))}")
    return [
        Spec(kind, heads, languages, seed)
        for kind, heads in [(TRANSFORMER, 0), *((BRIDGE, heads) for heads in profile.bridge.heads)]
        for languages in scenarios(**profile.scenarios.model_dump())
        for seed in profile.seeds
        if architecture in (None, kind)
    ]
