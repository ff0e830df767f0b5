"""The verdicts in reports/laptop obey the rules, by the tables published beside them."""

from pathlib import Path

import pandas as pd
import pytest

from polyprobe import stats, studies

ROOT = Path(__file__).parents[2]
DECIDED = ("supported", "contradicted", "negligible")
# The table that each ranking of two BERTs rests on.
ACCURACY = {
    "B7": "11-table-4-accuracy-on-the-translated-data",
    "B9": "11-table-8-accuracy-on-the-english-data",
    "B14": "13-table-6-accuracy-on-the-human-translated-test-sets",
    "B18": "13-table-6-accuracy-on-the-human-translated-test-sets",
}


def table(name):
    return pd.read_csv(ROOT / "reports/laptop/csv" / f"{name}.csv", index_col=0).drop(columns="provenance")


def gains(name):
    """[model, fold]: points over the hypothesis alone."""
    rows = table(name)
    return rows.loc[["BERT-En", "BERT-Multi"]].astype(float) - rows.loc["(hypothesis only)"].astype(float)


@pytest.mark.parametrize(("paper", "notebook"), [("marecek", "08"), ("budur", "13")])
def test_each_verdict_follows_from_its_interval_and_the_readme_counts_them(paper, notebook):
    published = table(f"{notebook}-verdicts-at-this-scale")
    claims = studies.claims(paper).set_index("id")
    assert published.claim.tolist() == (claims.claim + " (" + claims.section + ")").tolist()
    for name, row in published[published.verdict.isin(DECIDED)].iterrows():
        estimate = stats.Estimate(row.effect, row.low, row.high, 0, row.units)
        assert row.verdict == stats.verdict(estimate, claims.expected[name], row.bound), name
    counts = published.verdict.value_counts().reindex([*DECIDED, "inconclusive", "not run"]).dropna()
    line = ", ".join(f"{count:.0f} {verdict}" for verdict, count in counts.items())
    assert f"{len(published)} claims:** {line}." in (ROOT / "README.md").read_text("utf-8")


def test_translators_that_share_a_seed_decide_nothing():
    names = table("08-other-measures-of-each-model").index.to_series()
    seeds = names[~names.str.contains("untrained")].str.rpartition(" ")[2]
    assert seeds.is_unique or not table("08-verdicts-at-this-scale").verdict.isin(DECIDED).any()


def test_only_models_that_beat_the_hypothesis_alone_decide_a_claim():
    published = table("13-verdicts-at-this-scale")
    decided = published.index[published.verdict.isin(DECIDED)]
    assert set(decided) == {name for name, source in ACCURACY.items() if (gains(source) > 0).all(axis=None)}
    by_fold = gains(ACCURACY["B7"]).mean()
    difference = by_fold.filter(regex="^SNLI").mean() - by_fold.filter(regex="^MultiNLI").mean()
    assert published.effect["B8"] == pytest.approx(difference, abs=0.02)
