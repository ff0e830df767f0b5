"""What the comparisons of the arms mean, by the rules of reports/captions/plan.md."""

import math

import pandas as pd

from polyprobe import stats
from polyprobe.stats.estimates import CONTRADICTED, INCONCLUSIVE, NEGLIGIBLE, SUPPORTED
from polyprobe.stats.power import describe_models_needed

ARM_NAMES = {"A": "one target", "B": "all targets", "C": "one target trained longer", "M": "mixed targets"}
MIXED_GATE = "Mixed minus untrained on the primary measure, at the lower end of its 95% interval"  # of arm M alone
_ABOVE = "above 0"
_BELOW = "below 0"
_OUTCOME_OF_VERDICT = {SUPPORTED: _ABOVE, CONTRADICTED: _BELOW, NEGLIGIBLE: NEGLIGIBLE, INCONCLUSIVE: INCONCLUSIVE}


def comparison_name(first_arm: str, second_arm: str) -> str:
    return f"{ARM_NAMES[first_arm]} minus {ARM_NAMES[second_arm]}"


def outcome_and_note(estimate: stats.Estimate, bound: float) -> tuple[str, str]:
    """Where the interval lies. For an inconclusive one, the note says what would decide it."""
    if math.isnan(estimate.low):
        return INCONCLUSIVE, "too few models for an interval"
    outcome = _OUTCOME_OF_VERDICT[stats.verdict(estimate, "positive", bound)]
    note = describe_models_needed(estimate, "positive", bound) if outcome == INCONCLUSIVE else ""
    return outcome, note


def _reading(b_minus_a: str, b_minus_c: str) -> str:
    if b_minus_a == NEGLIGIBLE:
        return "At this scale, more languages add nothing that matters."
    if b_minus_a == _BELOW:
        return "More languages cost the encoder some of this knowledge."
    if b_minus_a == INCONCLUSIVE:
        return "These models cannot say whether more languages help."
    if b_minus_c == _ABOVE:
        return "These targets together help beyond more training on one, by their number or by their extra text."
    if b_minus_c == INCONCLUSIVE:
        return "The paper's gain appears, but these models cannot tell more languages from more training."
    return "The paper's gain appears, but more training in one language gives as much."


_MIXED_READINGS = {
    _ABOVE: "With equal text and updates, a mix of these targets still beats one.",
    NEGLIGIBLE: "With equal text and updates, a mix of these targets adds nothing that matters.",
    _BELOW: "With equal text and updates, a mix of these targets does worse than one.",
    INCONCLUSIVE: "The mixed arm cannot tell more languages from more text.",
}


def read_arms(comparisons: pd.DataFrame, gates: pd.DataFrame) -> dict[str, str]:
    """A sentence or two for each architecture, from the tables of `studies.arms`."""
    outcomes = comparisons.set_index(["architecture", "comparison"]).outcome
    readings = {}
    for architecture, its_gates in gates.groupby("architecture", sort=False):
        if its_gates.holds[its_gates.gate != MIXED_GATE].all():
            reading = _reading(
                outcomes[architecture, comparison_name("B", "A")], outcomes[architecture, comparison_name("B", "C")]
            )
            mixed_outcome = outcomes.get((architecture, comparison_name("M", "A")))
            if mixed_outcome:
                reading += " " + (
                    _MIXED_READINGS[mixed_outcome] if its_gates.holds.all() else "The mixed arm fails its gate."
                )
        else:
            reading = "A gate fails, so these models answer nothing."
        readings[str(architecture)] = reading
    return readings
