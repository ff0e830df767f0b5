"""From each paper's claims to their verdicts. docs/findings.md gives the rules."""

import math
from collections import Counter
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from polyprobe import stats
from polyprobe.checks import check_text
from polyprobe.errors import InputError, NotAvailable, suggest
from polyprobe.experiments.source_line import is_generated
from polyprobe.experiments.study import Study, check_study
from polyprobe.stats.estimates import CONTRADICTED, EXPLORATORY, INCONCLUSIVE, NOT_RUN, SUPPORTED, without_interval
from polyprobe.stats.jackknife import widen_for_sentences
from polyprobe.stats.many_tests import corrected_level
from polyprobe.stats.power import describe_models_needed
from polyprobe.studies.budur.claims import BudurTests
from polyprobe.studies.claim import LARGER_PROFILE, Claim, Finding
from polyprobe.studies.marecek.claims import MarecekTests

_TESTS_OF_PAPER: dict[str, Any] = {"marecek": MarecekTests, "budur": BudurTests}


@cache
def _read_claims(paper: str) -> list[Claim]:
    if paper not in _TESTS_OF_PAPER:
        raise InputError(f"There are no claims of '{paper}'. {suggest(paper, _TESTS_OF_PAPER)}")
    text = (Path(__file__).parent / paper / "claims.yaml").read_text("utf-8")
    return [Claim(**entry) for entry in yaml.safe_load(text)]


def claims(paper: str) -> pd.DataFrame:
    """List a paper's claims, and how each is tested.

    Args:
        paper: "marecek" or "budur".

    Returns:
        A row for each claim: its `id`, the paper's `section`, the `claim` in words, the `published` figure if there is
        one, its `family`, the `expected` sign of its effect, and its `test`. The intervals of one family hold together.

    Examples:
        >>> from polyprobe import studies
        >>> len(studies.claims("marecek")), len(studies.claims("budur"))
        (39, 20)
    """
    check_text(paper=paper)
    rows = [claim.model_dump(exclude={"bound"}) | {"test": claim.test_as_text} for claim in _read_claims(paper)]
    return pd.DataFrame(rows)


def _run_once(tests: Any, claim: Claim, level: float) -> Finding:
    return getattr(tests, claim.test["kind"])(level, **claim.arguments)


def _run_test(study: Study, tests: Any, claim: Claim, level: float) -> Finding:
    """A test that lacks its models or data finds the claim untestable."""
    try:
        finding = _run_once(tests, claim, level)
    except InputError as error:
        # After a job has failed, other errors are expected too: two models may be left with different examples.
        if isinstance(error, NotAvailable) or study.failures:
            remedy = getattr(error, "remedy", "") or LARGER_PROFILE
            return Finding(without_interval(math.nan, 0), untestable=str(error), remedy=remedy)
        raise
    if not tests.without_each_group:
        return finding
    effects = [_run_once(others, claim, level).estimate.effect for others in tests.without_each_group]
    return finding._replace(estimate=widen_for_sentences(finding.estimate, effects, level))


def _bound(study: Study, claim: Claim, finding: Finding) -> float:
    """The largest effect that does not matter."""
    if claim.bound is not None:
        return claim.bound
    return study.profile.controls.bound * finding.bound_share


def _obstacle(study: Study, paper: str, finding: Finding) -> tuple[str, str]:
    """Why the claim is not run, and what would run it. Both are empty if it is run."""
    larger_run = "Run a profile on real text, such as laptop or captions."
    if is_generated(study.profile, study.catalog, _TESTS_OF_PAPER[paper].roles):
        return "generated data gives no verdict", larger_run
    if not study.profile.controls.verdicts:
        return "this profile is small, and gives no verdict by design", larger_run
    if finding.untestable:
        return finding.untestable, finding.remedy
    if study.failures:
        return "a job failed, and the models that are left may be a biased sample", "Mend the cause, and run again."
    return "", ""


def _verdict_and_note(study: Study, paper: str, claim: Claim, finding: Finding) -> tuple[str, str]:
    """The note says what stood in the way of a verdict, or what qualifies it."""
    reason, _ = _obstacle(study, paper, finding)
    if reason:
        return NOT_RUN, reason
    if math.isnan(finding.estimate.low):
        return INCONCLUSIVE, "too few models or examples for an interval"

    bound = _bound(study, claim, finding)
    verdict = stats.verdict(finding.estimate, claim.expected, bound)
    rests_on_an_effect = verdict == CONTRADICTED or (verdict == SUPPORTED and claim.expected != "none")
    obstacles = [finding.weakness, finding.confound if rests_on_an_effect else ""]
    if any(obstacles):
        return INCONCLUSIVE, "; ".join(filter(None, obstacles))
    has_planned_size = paper == "marecek" and study.profile.arms is not None
    if verdict == INCONCLUSIVE and has_planned_size:
        models_needed = describe_models_needed(finding.estimate, claim.expected, bound)
        return verdict, f"{models_needed}; but {finding.confound}" if finding.confound else models_needed
    return verdict, finding.note


def verdicts(study: Study, paper: str) -> pd.DataFrame:
    """Test each of a paper's claims on this study's results.

    The intervals of a family of m claims each have the level 1 - 0.05 / m, so that they hold together at 95%
    (Bonferroni).

    Args:
        study: From `studies.load`.
        paper: "marecek" or "budur".

    Returns:
        The rows of `claims`, each with its `verdict` at this study's scale: supported, contradicted, negligible,
        exploratory, inconclusive or not run. Then come a `note`, the `effect`, its interval (`low`, `high`) at that
        `level`, the number of `units` behind it, and the `bound` within which an effect does not matter. The `remedy`
        says what would run a claim that was not run.

    Examples:
        >>> from polyprobe import studies
        >>> table = studies.verdicts(studies.load("quick"), "marecek")
        >>> table.loc[0, ["id", "verdict", "note"]].tolist()
        ['M1', 'not run', 'generated data gives no verdict']
    """
    check_study(study)
    paper_claims = _read_claims(paper)
    family_sizes = Counter(claim.family for claim in paper_claims)
    levels = [corrected_level(family_sizes[claim.family]) for claim in paper_claims]
    tests = _TESTS_OF_PAPER[paper](study)
    # Every test runs before any verdict is given, since a job that fails in a late test puts all of them in doubt.
    findings = [_run_test(study, tests, claim, level) for claim, level in zip(paper_claims, levels, strict=True)]

    rows = []
    for claim, level, finding in zip(paper_claims, levels, findings, strict=True):
        verdict, note = _verdict_and_note(study, paper, claim, finding)
        if verdict not in (INCONCLUSIVE, NOT_RUN) and tests.as_planned is not None:
            planned_finding = _run_test(study, tests.as_planned, claim, level)
            planned_verdict, _ = _verdict_and_note(study, paper, claim, planned_finding)
            if planned_verdict != verdict:
                reason = f"{verdict} only with the added models, and {planned_verdict} with the planned ones"
                verdict, note = EXPLORATORY, "; ".join(filter(None, [reason, note]))
        estimate = finding.estimate
        rows.append(
            {
                "verdict": verdict,
                "note": note,
                "effect": estimate.effect,
                "low": estimate.low,
                "high": estimate.high,
                "level": level,
                "units": estimate.units,
                "bound": _bound(study, claim, finding),
                "remedy": _obstacle(study, paper, finding)[1],
            }
        )
    return claims(paper).join(pd.DataFrame(rows)).assign(catalog=study.catalog.name, profile=study.label)
