"""A multi-parallel corpus, its splits, and its subwords (Mareček §3).

Both steps write `corpus.parquet`, with the column `split` and a column for each language: the first as raw text, and
the second as subwords with spaces between.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from polyprobe.config.catalog import Parallel
from polyprobe.config.marecek import Corpus
from polyprobe.data.parallel import intersect, is_among, split_rows
from polyprobe.errors import InputError, suggest
from polyprobe.experiments.study import Study
from polyprobe.nmt.learning import learn_subwords
from polyprobe.runs.job import Job, Step, Workspace
from polyprobe.text import moses
from polyprobe.text.languages import SOURCE

CORPUS_FILE = "corpus.parquet"
_ROWS_PER_WRITE = 50_000

CorpusFiles = list[dict[str, Path]]  # for each corpus, its file in each language


def read_split(folder: Path, split: str) -> pd.DataFrame:
    """One split from the folder of either step, with a column for each language."""
    return pd.read_parquet(folder / CORPUS_FILE, filters=[("split", "==", split)]).drop(columns="split")


def is_short(corpus: pd.DataFrame, max_words: int | None) -> pd.Series:
    """For each row, whether its English has at most `max_words` words."""
    spaces = corpus[SOURCE].str.count(" ")
    return spaces < (max_words or np.inf)


def corpus_files(study: Study, dataset: Parallel, languages: list[str]) -> CorpusFiles:
    """The files of English and these languages only. Any other language would make the intersection smaller."""
    wanted = {SOURCE, *languages}
    files = []
    for corpus in dataset.corpora:
        if set(corpus) & set(languages):
            files.append({code: study.files.one(entry) for code, entry in corpus.items() if code in wanted})
    return files


def _join_given_splits(
    workspace: Workspace,
    corpora: CorpusFiles,
    held_out: dict[str, dict[str, Path]],
    max_words: int | None,
    sizes: dict[str, int | None],
    seed: int,
) -> None:
    """Keep the publisher's dev and test sets. A sentence that recurs stays in test, or failing that in dev."""
    test, _ = intersect([held_out["test"]])
    dev, _ = intersect([held_out["dev"]])
    dev = dev[~is_among(dev, test)]
    joined, line_counts = intersect(corpora)
    new_rows = joined[~is_among(joined, pd.concat([dev, test]))]
    short_rows = new_rows[is_short(new_rows, max_words)]
    train = short_rows.sample(frac=1, random_state=seed)[: sizes["train"]]

    splits = {"train": train, "dev": dev[: sizes["dev"]], "test": test[: sizes["test"]]}
    table = pd.concat(splits, names=["split"]).reset_index("split")
    table.to_parquet(workspace.folder / CORPUS_FILE, index=False)
    line_counts = line_counts.assign(
        repeated=line_counts.repeated + len(joined) - len(new_rows),
        kept=len(new_rows),
        too_long=len(new_rows) - len(short_rows),
        beyond_cap=len(short_rows) - len(train),
        used=len(train),
    )
    line_counts.to_parquet(workspace.folder / "lines.parquet")


def _intersect_and_split(
    workspace: Workspace,
    corpora: CorpusFiles,
    max_words: int | None,
    train: int | None,
    dev: int,
    test: int,
    seed: int,
    held_out: dict[str, dict[str, Path]] | None = None,
    tokenising: str = "moses",
) -> None:
    """`tokenising` is an input only so that it is in the key of every job that rests on this one."""
    if held_out:
        sizes = {"train": train, "dev": dev, "test": test}
        _join_given_splits(workspace, corpora, held_out, max_words, sizes, seed)
        return
    joined, line_counts = intersect(corpora)
    short_rows = np.flatnonzero(is_short(joined, max_words))
    used_rows, split_of_row = split_rows(joined, short_rows, dev, test, train, seed)
    # The rows are shuffled and written in parts, since a second copy of Europarl would double the memory.
    schema = pa.schema([(name, pa.large_string()) for name in ("split", *joined)])
    with pq.ParquetWriter(workspace.folder / CORPUS_FILE, schema) as file:
        for start in range(0, len(used_rows), _ROWS_PER_WRITE):
            part = slice(start, start + _ROWS_PER_WRITE)
            table = joined.iloc[used_rows[part]].assign(split=split_of_row[part])
            file.write_table(pa.Table.from_pandas(table, schema, preserve_index=False))
    line_counts = line_counts.assign(
        too_long=len(joined) - len(short_rows),
        beyond_cap=len(short_rows) - len(used_rows),
        used=len(used_rows),
    )
    line_counts.to_parquet(workspace.folder / "lines.parquet")


def split_sizes(folder: Path) -> dict[str, int]:
    splits = pd.read_parquet(folder / CORPUS_FILE, columns=["split"]).split
    return {f"{split} sentences": count for split, count in splits.value_counts().items()}


CORPUS = Step("corpus", version=1, run=_intersect_and_split, sizes=split_sizes)


def corpus_job(study: Study, dataset: Parallel, languages: list[str], settings: Corpus) -> Job:
    """The sentences that a data set has in English and in all these languages."""
    available = [code for corpus in dataset.corpora for code in corpus if code != SOURCE]
    for language in languages:
        if language not in available:
            problem = f"The study translates into '{language}', which '{dataset.name}' in the catalog lacks"
            raise InputError(f"{problem}. {suggest(language, available)}")
    inputs = settings.model_dump(exclude={"merges"})
    if not set(languages) <= set(moses.LANGUAGES):
        inputs["tokenising"] = "reversible"
    if dataset.dev:
        inputs["held_out"] = {
            split: {code: study.files.one(entries[code]) for code in (SOURCE, *languages)}
            for split, entries in {"dev": dataset.dev, "test": dataset.test}.items()
        }
    return CORPUS.job(dataset.name, corpora=corpus_files(study, dataset, languages), **inputs)


def main_corpus_job(study: Study) -> Job:
    """The corpus of the first study."""
    return corpus_job(study, study.dataset("parallel"), study.profile.scenarios.languages, study.profile.corpus)


def tell_of_lines_left_out(study: Study, translators: list[Job]) -> None:
    """Before training starts, say how much of the user's text the profile's limits leave out. Each study does once."""
    if study.is_plan or study.catalog.grammar or all(study.store.manifest(job) for job in translators):
        return
    corpus = translators[0].upstream(CORPUS)
    lines = pd.read_parquet(study.store.get(corpus) / "lines.parquet").iloc[0]
    limits = {"max_words": lines.too_long, "train": lines.beyond_cap}
    counts = [f"`{key}: {corpus.inputs[key]}` leaves out {count:,}" for key, count in limits.items() if count]
    if counts:
        study.warn_once(
            f"Of the {lines.kept:,} lines of {corpus.label}, {' and '.join(counts)}. To train on all of them, set "
            "that key of the profile's `corpus` to null."
        )


def _learn_subwords(workspace: Workspace, corpus: Path, merges: int) -> None:
    """Learn the truecasers and one BPE for all languages from train, and apply them to train and dev."""
    rows = pd.read_parquet(corpus / CORPUS_FILE, filters=[("split", "!=", "test")])
    preprocessor, counts = learn_subwords(rows, merges, workspace.report)
    preprocessor.save(workspace.folder)
    rows.to_parquet(workspace.folder / CORPUS_FILE)
    counts.to_parquet(workspace.folder / "counts.parquet")


SUBWORDS = Step("subwords", version=1, run=_learn_subwords)


def subwords_job(corpus: Job, merges: int) -> Job:
    return SUBWORDS.job("truecasers and joint BPE", corpus=corpus, merges=merges)


def main_subwords_job(study: Study) -> Job:
    """The subwords that all translators of the first study share."""
    return subwords_job(main_corpus_job(study), study.profile.corpus.merges)
