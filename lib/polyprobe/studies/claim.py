"""A paper's claim, and what its test finds."""

from typing import Any, Literal, NamedTuple

from polyprobe.settings import Section
from polyprobe.stats import Estimate

# What would let a claim be tested.
LARGER_PROFILE = "Use the profile paper, which has the papers' models and sizes."
OFFICIAL_DATA = "Use the papers' own data: the catalog official."
MISSING_MODEL = "Make the model or parser available, and run again."


class Claim(Section):
    """One entry of a paper's `claims.yaml`."""

    id: str
    section: str  # of the paper
    claim: str
    published: str = ""  # the paper's own figure, if it gives one
    family: str  # the intervals of one family's claims hold together
    expected: Literal["positive", "negative", "none"]  # the sign of the effect that the claim predicts
    bound: float | None = None  # the largest effect that does not matter; by default the profile's
    test: dict[str, Any]  # its `kind` names a method of the paper's tests, and the rest are that method's arguments

    @property
    def arguments(self) -> dict[str, Any]:
        return {name: value for name, value in self.test.items() if name != "kind"}

    @property
    def test_as_text(self) -> str:
        """Such as "trend(of: bridge; measure: Tense)"."""
        arguments = "; ".join(f"{name}: {value}" for name, value in self.arguments.items())
        return f"{self.test['kind']}({arguments})"


class Finding(NamedTuple):
    """A test's estimate, and whatever stands between it and a verdict. Each text is empty if it does not apply."""

    estimate: Estimate
    untestable: str = ""  # why this study cannot test the claim; the verdict is then "not run"
    weakness: str = ""  # why these models cannot decide the claim; the verdict is then "inconclusive"
    note: str = ""  # what qualifies the verdict
    bound_share: float = 1.0  # of the profile's bound, for a measure on a small scale
    confound: str = ""  # what else would explain an effect; a verdict that rests on one is then "inconclusive"
    remedy: str = LARGER_PROFILE  # if the claim is untestable
