"""Arrange the sections' results as one `Report`, which the HTML index and the Markdown summary both render.

The order comes from the facts that each result carries, and never from its wording.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from polyprobe.drawing.tables import Table
from polyprobe.experiments.discovery import Topic, find_topics
from polyprobe.experiments.source_line import dataset_names, is_generated
from polyprobe.experiments.study import Study
from polyprobe.report.sections import Result, Section, list_results
from polyprobe.report.sources import Sources, list_sources
from polyprobe.stats.estimates import CONTRADICTED, EXPLORATORY, INCONCLUSIVE, NEGLIGIBLE, NOT_RUN, SUPPORTED

_NO_TOPIC = "Beyond the papers"
_DECIDED = {SUPPORTED: "supports", CONTRADICTED: "contradicts", NEGLIGIBLE: "finds a negligible effect for"}
_MOST_CLAIMS_NAMED = 3  # for each verdict


class Introduction(NamedTuple):
    topic: Topic
    found: list[str]  # sentences
    data: str


class Verdicts(NamedTuple):
    """One paper's table of verdicts."""

    result: Result
    heading: str
    counts: str  # such as "3 supported, 1 contradicted, 0 negligible, 2 inconclusive, 0 not run"
    judged: Table
    not_run: Table
    reasons: list[tuple[str, str, str]]  # the ids of claims that were not run, why, and what would run them


class Report(NamedTuple):
    """All that a report shows, in its order. Only a profile with `arms` has arms and gates."""

    introductions: list[Introduction]
    headline: Result | None  # its one figure
    arms: list[Result]
    verdicts: list[Verdicts]
    gates: list[Result]
    papers: dict[str, dict[str, list[Result]]]  # all other results, by their topic's heading and then by their own
    has_papers: bool
    sources: Sources


def build_report(sections: Sequence[Section], study: Study) -> Report:
    """`sections` must have no results that are out of date."""
    topics = {name: topic for name, topic in find_topics().items() if any(part.topic == name for part in sections)}
    papers = {name: topic for name, topic in topics.items() if topic.authors}
    headings = {name: topic.heading for name, topic in topics.items()}
    results = list_results(sections)
    headline = _headline(results, study)
    verdicts = []
    by_role: dict[str, list[Result]] = {"arms": [], "gates": [], "others": []}
    for result in results:
        if result.block.table and result.block.table.claims:
            verdicts.append(_verdicts(result, result.block.table, headings.get(result.section.topic, _NO_TOPIC)))
        elif result is not headline:
            by_role.get(result.block.role, by_role["others"]).append(result)
    return Report(
        introductions=[
            _introduce(name, topic, sections, verdicts, study) for name, topic in (papers or topics).items()
        ],
        headline=headline,
        arms=by_role["arms"],
        verdicts=verdicts,
        gates=by_role["gates"],
        papers=_group_by_topic(by_role["others"], headings),
        has_papers=len(papers) > 0,
        sources=list_sources(sections, study),
    )


def _headline(results: Sequence[Result], study: Study) -> Result | None:
    figures = [result for result in results if result.block.table is None and not result.block.quotes_data]
    candidates = []
    if not study.catalog.grammar:  # A demonstration has no findings.
        candidates += [figure for figure in figures if figure.block.role in ("arms", "answer")]
        candidates += [figure for figure in reversed(figures) if figure.block.role == "claims-figure"]
    candidates += [figure for figure in figures if figure.block.role == "main-figure"]
    candidates += [figure for figure in figures if figure.block.numbers]
    return candidates[0] if candidates else None


def _verdicts(result: Result, table: Table, heading: str) -> Verdicts:
    counts = Counter(claim["verdict"] for claim in table.claims)
    shown = [*_DECIDED, *([EXPLORATORY] if counts[EXPLORATORY] else []), INCONCLUSIVE, NOT_RUN]
    judged = []
    not_run = []
    ids_by_reason: dict[tuple[str, str], list[str]] = {}
    for claim, cells in zip(table.claims, table.rows, strict=True):
        if claim["verdict"] == NOT_RUN:
            not_run.append(cells)
            ids_by_reason.setdefault((claim["note"].rstrip("."), claim["remedy"]), []).append(claim["id"])
        else:
            judged.append(cells)
    return Verdicts(
        result,
        heading,
        counts=", ".join(f"{counts[verdict]} {verdict}" for verdict in shown),
        judged=replace(table, rows=judged),
        not_run=replace(table, rows=not_run),
        reasons=[(", ".join(ids), reason, remedy) for (reason, remedy), ids in ids_by_reason.items()],
    )


def _introduce(
    name: str, topic: Topic, sections: Sequence[Section], verdicts: Sequence[Verdicts], study: Study
) -> Introduction:
    """A paper is introduced by its verdicts, and any other study by its findings."""
    is_demonstration = is_generated(study.profile, study.catalog, topic.roles)
    data = "; ".join(dataset_names(study.profile, study.catalog, topic.roles)) + "."
    if is_demonstration:
        data = "Sentences that a small grammar generated."
    if not topic.authors:
        found = [line for section in sections if section.topic == name for line in _quote(section, role=None)]
        return Introduction(topic, found, data)
    if is_demonstration:
        return Introduction(topic, ["Nothing about the paper's claims. It only shows each method at work."], data)
    for table in verdicts:
        if table.result.section.topic == name:
            found = _quote(table.result.section, role="answer") + describe_verdicts(table.judged.claims)
            return Introduction(topic, found, data)
    return Introduction(
        topic, ["No verdict yet: the notebook that judges the claims has not been run with these settings."], data
    )


def _quote(section: Section, role: str | None) -> list[str]:
    """A section's findings, or those in one role. One that is incomplete, or has settings of its own, says so."""
    findings = [block for block in section.blocks if block.is_finding and role in (None, block.role)]
    lines = [line for block in findings for line in str(block.text).splitlines()]
    return [section.warning, *lines] if section.warning else lines


def describe_verdicts(rows: list[dict[str, str]]) -> list[str]:
    """The claims of a table of verdicts, in a few plain sentences."""
    counts = Counter(row["verdict"] for row in rows)
    decided = sum(counts[verdict] for verdict in _DECIDED)
    sentences = [f"It decides {decided or 'none'} of the paper's {len(rows)} claims, at its own scale."]
    for verdict, verb in _DECIDED.items():
        claims = [row["claim"] for row in rows if row["verdict"] == verdict]
        if claims:
            more = f"; and {len(claims) - _MOST_CLAIMS_NAMED} more" if len(claims) > _MOST_CLAIMS_NAMED else ""
            sentences.append(f"It {verb}: {'; '.join(claims[:_MOST_CLAIMS_NAMED])}{more}.")
    if counts[EXPLORATORY]:
        sentences.append(f"For {counts[EXPLORATORY]}, only models that were added to the plan give an answer.")
    if counts[INCONCLUSIVE]:
        sentences.append(f"For {counts[INCONCLUSIVE]}, its evidence is too weak to say.")
    if counts[NOT_RUN]:
        sentences.append(f"It could not test {counts[NOT_RUN]}.")
    return sentences


def _group_by_topic(results: Sequence[Result], headings: dict[str, str]) -> dict[str, dict[str, list[Result]]]:
    """A paper's numbered figures come first, then its numbered tables, and then the rest by their notebooks."""
    numbered = sorted((result for result in results if result.block.numbers), key=lambda result: result.block.numbers)
    unnumbered = [result for result in results if not result.block.numbers]
    topics: dict[str, dict[str, list[Result]]] = {heading: {} for heading in [*headings.values(), _NO_TOPIC]}
    for result in [*numbered, *unnumbered]:
        heading = _name_in_paper(result.block.numbers)
        groups = topics[headings.get(result.section.topic, _NO_TOPIC)]
        groups.setdefault(heading or f"More from {result.section.title}", []).append(result)
    return {heading: groups for heading, groups in topics.items() if groups}


def _name_in_paper(numbers: Sequence[tuple[str, int]]) -> str:
    """Such as "Figure 2", "Tables 1 and 7" or "Figure 2 and Table 1". Empty for no numbers."""
    kinds = {kind for kind, _ in numbers}
    if len(numbers) > 1 and len(kinds) == 1:
        return f"{kinds.pop()}s " + " and ".join(str(number) for _, number in numbers)
    return " and ".join(f"{kind} {number}" for kind, number in numbers)
