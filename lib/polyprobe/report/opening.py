"""A report's first screen: what each study asks, what this run found and on which data, and one figure."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from polyprobe.report.runner import NOT_RUN
from polyprobe.report.sections import ARMS_TITLES, BUDUR, MARECEK, Result, Section
from polyprobe.stats.estimates import EXPLORATORY
from polyprobe.studies import Study
from polyprobe.studies.source_line import dataset_names, is_generated
from polyprobe.views.tables import Table
from polyprobe.views.verdicts import TITLE as VERDICTS_TITLE

LANGUAGES_FIGURE = "Word and tree probes in each language"  # its title in notebook 15
_LANGUAGES_NOTEBOOK = "15"
_MOST_CLAIMS_NAMED = 3  # for each verdict
# The report's one figure is the first of these that it has. Each is the start of a title.
_FIGURES_OF_FINDINGS = (ARMS_TITLES[0], "The second paper's claims", "The first paper's claims")
_OTHER_FIGURES = ("Figure 8. Translation quality", LANGUAGES_FIGURE, "Figure")  # all that a demonstration takes
_DECIDED = {"supported": "supports", "contradicted": "contradicts", "negligible": "finds a negligible effect for"}


class Topic(NamedTuple):
    """A paper, or the study across languages, as a newcomer is introduced to it."""

    title: str
    authors: str
    question: str
    papers_answer: str
    roles: tuple[str, ...]  # of the catalog, whose data it uses


_PAPERS = {
    MARECEK: Topic(
        "Are Multilingual Neural Machine Translation Models Better at Capturing Linguistic Features?",
        "David Mareček, Hande Celikkanat, Miikka Silfverberg, Vinit Ravishankar and Jörg Tiedemann, 2020",
        "Does a translator learn more about English grammar if it is trained to translate into more languages?",
        "Somewhat, for one of two kinds of translator (the Attention Bridge), and not for the Transformer.",
        ("parallel", "probing"),
    ),
    BUDUR: Topic(
        "Data and Representation for Turkish Natural Language Inference",
        "Emrah Budur, Rıza Özçelik, Tunga Güngör and Christopher Potts, 2020",
        "Can machine-translated English examples teach a model whether one Turkish sentence follows from another?",
        "Yes, and a model that was pretrained on Turkish learns it best.",
        ("nli", "human_test"),
    ),
}
_LANGUAGES = Topic(
    "Across languages",
    "",
    "Which layers of a model know a word's grammar, and does a probe fitted on one language work in another?",
    "",
    ("treebanks",),
)

# What would run a claim, by a pattern for the reason that it was not run. The first match counts.
_REMEDIES = {
    "generated data|gives no verdict by design": "Run a profile on real text, such as laptop or captions.",
    "a job failed": "Mend the cause, which the findings give, and run again.",
    "ratings": "Use the catalog official, or collect ratings with notebook 10.",
    "could not be loaded|was run": "Make the model or parser available, and run again.",
    "not published": "Run the notebooks again.",
    "stand-ins|had only|leaked|the catalog|was not measured": "Use the papers' own data: the catalog official.",
    "": "Use the profile paper, which has the papers' models and sizes.",
}


class Introduction(NamedTuple):
    topic: Topic
    found: list[str]  # sentences
    data: str


class NotRun(NamedTuple):
    """Some claims that were not run for one reason."""

    ids: str
    reason: str
    remedy: str


def introductions(sections: Sequence[Section], results: Sequence[Result], study: Study) -> list[Introduction]:
    """One for each paper that has a notebook in the report. The study across languages gets one if it stands alone."""
    shown = []
    for paper, topic in _PAPERS.items():
        if any(section.paper == paper for section in sections):
            shown.append(
                (topic, _found_for_paper(topic, [result for result in results if result.section.paper == paper], study))
            )
    if not shown:
        languages = [section for section in sections if section.number == _LANGUAGES_NOTEBOOK]
        shown = [(_LANGUAGES, _with_warning(_findings(section), section)) for section in languages]
    return [Introduction(topic, found, _data_of(topic, study)) for topic, found in shown]


def _data_of(topic: Topic, study: Study) -> str:
    if is_generated(study.profile, study.catalog, topic.roles):
        return "Sentences that a small grammar generated."
    return "; ".join(dataset_names(study.profile, study.catalog, topic.roles)) + "."


def _findings(section: Section) -> list[str]:
    return [line for block in section.blocks if block.is_finding for line in str(block.text).splitlines()]


def _with_warning(found: list[str], section: Section) -> list[str]:
    """A notebook that is incomplete, or has settings of its own, says so wherever it is quoted."""
    return [section.warning, *found] if section.warning else found


def _found_for_paper(topic: Topic, results: Sequence[Result], study: Study) -> list[str]:
    if is_generated(study.profile, study.catalog, topic.roles):
        return ["Nothing about the paper's claims. It only shows each method at work."]
    verdicts = [result for result in results if result.block.title == VERDICTS_TITLE]
    if not verdicts or verdicts[0].block.table is None:
        return ["No verdict yet: the notebook that judges the claims has not been run with these settings."]
    has_arms = any(result.block.title in ARMS_TITLES for result in results)
    readings = [
        line for line in _findings(verdicts[0].section) if has_arms and line.startswith(("Transformer:", "Attention"))
    ]
    return _with_warning([*readings, *describe_verdicts(verdicts[0].block.table)], verdicts[0].section)


def describe_verdicts(table: Table) -> list[str]:
    """A table of verdicts in a few plain sentences."""
    rows = [dict(zip(table.header, cells, strict=True)) for cells in table.rows]
    counts = Counter(row["verdict"] for row in rows)
    decided = sum(counts[verdict] for verdict in _DECIDED)
    sentences = [f"It decides {decided or 'none'} of the paper's {len(rows)} claims, at its own scale."]
    for verdict, verb in _DECIDED.items():
        claims = [row["claim"].rpartition(" (")[0] for row in rows if row["verdict"] == verdict]
        if claims:
            more = f"; and {len(claims) - _MOST_CLAIMS_NAMED} more" if len(claims) > _MOST_CLAIMS_NAMED else ""
            sentences.append(f"It {verb}: {'; '.join(claims[:_MOST_CLAIMS_NAMED])}{more}.")
    if counts[EXPLORATORY]:
        sentences.append(f"For {counts[EXPLORATORY]}, only models that were added to the plan give an answer.")
    if counts["inconclusive"]:
        sentences.append(f"For {counts['inconclusive']}, its evidence is too weak to say.")
    if counts[NOT_RUN]:
        sentences.append(f"It could not test {counts[NOT_RUN]}.")
    return sentences


def headline_figure(results: Sequence[Result], study: Study) -> Result | None:
    figures = [result for result in results if result.block.table is None and not result.block.quotes_data]
    for start in _OTHER_FIGURES if study.catalog.grammar else _FIGURES_OF_FINDINGS + _OTHER_FIGURES:
        for result in figures:
            if str(result.block.title).startswith(start):
                return result
    return None


def split_verdicts(table: Table) -> tuple[Table, Table]:
    """The claims that were judged, and those that were not run."""
    column = table.header.index("verdict")
    judged = [cells for cells in table.rows if cells[column] != NOT_RUN]
    not_run = [cells for cells in table.rows if cells[column] == NOT_RUN]
    return replace(table, rows=judged), replace(table, rows=not_run)


def claims_not_run(table: Table) -> list[NotRun]:
    """The claims that were not run, grouped by their reason, with what would run them."""
    _, not_run = split_verdicts(table)
    ids_by_reason: dict[str, list[str]] = {}
    for cells in not_run.rows:
        row = dict(zip(table.header, cells, strict=True))
        ids_by_reason.setdefault(row["note"], []).append(row["id"])
    groups = []
    for reason, ids in ids_by_reason.items():
        remedy = next(remedy for pattern, remedy in _REMEDIES.items() if re.search(pattern, reason))
        groups.append(NotRun(", ".join(ids), reason.rstrip("."), remedy))
    return groups
