"""The published verdicts and comparisons obey the rules, by the tables published beside them."""

import re
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import ttest_ind

from polyprobe import stats, studies
from polyprobe.runs.importing import import_jobs

ROOT = Path(__file__).parents[2]
ARM_OF_NAME = {"one target": "A", "all targets": "B", "one target trained longer": "C", "mixed targets": "M"}
DECIDED = ("supported", "contradicted", "negligible")
GAINS = "13-accuracy-by-training-set-and-the-gain-over-the-first-with"


def table(name):
    """Notebook 08 is published in reports/captions, and notebook 13 in reports/turkish."""
    report = "captions" if name.startswith("08") else "turkish"
    return pd.read_csv(ROOT / "reports" / report / "csv" / f"{name}.csv", index_col=0).drop(columns="provenance")


@pytest.mark.parametrize(("paper", "notebook"), [("marecek", "08"), ("budur", "13")])
def test_each_verdict_follows_from_its_interval_and_the_readme_counts_them(paper, notebook):
    published = table(f"{notebook}-verdicts-at-this-scale")
    claims = studies.claims(paper).set_index("id")
    assert published.claim.tolist() == (claims.claim + " (" + claims.section + ")").tolist()
    for name, row in published[published.verdict.isin(DECIDED)].iterrows():
        estimate = stats.Estimate(row.effect, row.low, row.high, 0, row.units)
        assert row.verdict == stats.verdict(estimate, claims.expected[name], row.bound), name
    counts = published.verdict.value_counts().reindex([*DECIDED, "exploratory", "inconclusive", "not run"]).dropna()
    line = ", ".join(f"{count:.0f} {verdict}" for verdict, count in counts.items())
    assert f"{len(published)} claims:** {line}." in (ROOT / "README.md").read_text("utf-8")


def test_the_published_translators_pass_the_gates_and_share_no_seed():
    trained = table("08-the-models-of-the-arms").query("arm != 'untrained'")
    assert trained["own seed"].is_unique
    assert table("08-the-gates").holds.tolist() == [True] * 8


def test_each_published_comparison_of_arms_contains_welchs_interval():
    models = table("08-the-models-of-the-arms").set_index("arm", append=True).sort_index()
    primary, languages = models.primary, models.languages
    comparisons = table("08-the-arms-compared-in-points-with-95-intervals")
    assert len(comparisons) == 10
    for architecture, row in comparisons.iterrows():
        first, second = (primary[architecture, arm] for arm in map(ARM_OF_NAME.get, row.comparison.split(" minus ")))
        assert row.effect == pytest.approx(first.mean() - second.mean(), abs=0.02)
        if row.comparison == "mixed targets minus one target":  # The plan holds the language equal in this one.
            second = second - second.groupby(languages[architecture, "A"].to_numpy()).transform("mean") + second.mean()
        low, high = ttest_ind(first, second, equal_var=False).confidence_interval()
        assert row.low < low < high < row.high


@pytest.mark.parametrize("page", ["README.md", "reports/captions/README.md"])
def test_the_answer_quotes_the_published_comparisons(page):
    text = (ROOT / page).read_text("utf-8").replace("−", "-")
    comparisons = table("08-the-arms-compared-in-points-with-95-intervals")
    for _, row in comparisons.query("comparison == 'all targets minus one target'").iterrows():
        assert f"{row.effect:.1f} points (95% interval {row.low:.1f} to {row.high:.1f})" in text
    transformers, bridges = comparisons.query("comparison == 'mixed targets minus one target'").itertuples()
    assert (
        f"gain {transformers.effect:.1f} points (95% interval {transformers.low:.2f} to {transformers.high:.1f})"
        in text
    )
    assert f"lose {-bridges.effect:.1f} ({-bridges.high:.1f} to {-bridges.low:.1f})" in text


def turkish_study(tmp_path, monkeypatch, *overrides):
    """It has the committed scores, and no data."""
    monkeypatch.setenv("POLYPROBE_DATA", str(tmp_path / "no-data"))
    study = studies.load("turkish", "open-samples", ["nli.transfer.stored_only=true", *overrides], tmp_path / "store")
    import_jobs(study.store.root, ROOT / "reports/turkish/scores.tar.xz")
    return study


def test_the_committed_scores_remake_the_turkish_tables_with_no_data_and_no_hub(tmp_path, monkeypatch):
    study = turkish_study(tmp_path, monkeypatch)
    results = studies.nli_transfer(study)

    gains = studies.transfer_gains(results).select_dtypes("number")
    published_gains = table(GAINS).select_dtypes("number")
    assert gains.to_numpy() == pytest.approx(published_gains.to_numpy(), abs=0.051, nan_ok=True)
    verdicts = studies.verdicts(study, "budur")
    published_verdicts = table("13-verdicts-at-this-scale")
    assert verdicts.verdict.tolist() == published_verdicts.verdict.tolist()
    for column in ("effect", "low", "high"):
        assert verdicts[column].tolist() == pytest.approx(published_verdicts[column].tolist(), abs=0.0051, nan_ok=True)

    # The gain's interval covers premises too, so it must contain Welch's over the models alone.
    runs = results.accuracy.query("model == 'mBERT' and fold == 'XNLI-TR test'").set_index("trained_on")
    turkish, english = 100 * runs.accuracy["MultiNLI-TR"], 100 * runs.accuracy["MultiNLI"]
    low, high = ttest_ind(turkish, english, equal_var=False).confidence_interval()
    gain = primary_row()
    assert gain["gain"] == pytest.approx(turkish.mean() - english.mean(), abs=0.051)
    assert gain["gain low"] < low < high < gain["gain high"]


@pytest.mark.parametrize("last_seed", [15, 20])
def test_the_turkish_report_gives_the_results_of_five_seeds_and_of_ten(last_seed, tmp_path, monkeypatch):
    study = turkish_study(tmp_path, monkeypatch, f"seeds={list(range(11, last_seed + 1))}")
    gains = studies.transfer_gains(studies.nli_transfer(study))
    [gain] = gains.query(
        "tested_on == 'XNLI-TR test' and model == 'mBERT' and trained_on == 'MultiNLI-TR'"
    ).itertuples()
    verdicts = studies.verdicts(study, "budur").set_index("id").loc[["B14", "B15", "B7", "B18", "B9"]]

    cells = [f"11 to {last_seed}", f"{gain.gain:.2f} ({gain.gain_low:.2f} to {gain.gain_high:.2f})"]
    cells += [f"{row.effect:.1f} ({row.low:.1f} to {row.high:.1f}), {row.verdict}" for row in verdicts.itertuples()]
    text = (ROOT / "reports/turkish/README.md").read_text("utf-8").replace("−", "-")
    assert f"| {' | '.join(cells)} |" in text


def primary_row():
    """mBERT on human Turkish, after training on machine Turkish."""
    return (
        table(GAINS)
        .set_index(["model", "trained on"], append=True)
        .sort_index()
        .loc["XNLI-TR test", "mBERT", "MultiNLI-TR"]
    )


@pytest.mark.parametrize("page", ["README.md", "reports/turkish/README.md"])
def test_the_turkish_answer_quotes_the_published_table(page):
    text = (ROOT / page).read_text("utf-8").replace("−", "-")
    row = primary_row()
    assert f"{row['accuracy']:.1f}% of the pairs that people translated" in text
    assert f"the hypothesis alone gives {row['hypothesis only']:.1f}%" in text
    assert f"{row['gain']:.1f} points (95% interval {row['gain low']:.1f} to {row['gain high']:.1f})" in text


def test_the_report_on_use_quotes_its_primary_measure_and_follows_the_plans_rule():
    edits = pd.read_csv(ROOT / "reports/use/csv/16-edits-of-the-subject-points.csv")
    text = (ROOT / "reports/use/README.md").read_text("utf-8").replace("−", "-")
    quoted = [list(map(int, cell)) for cell in re.findall(r"\| (-\d+) \((-\d+) to (-\d+)\)", text)]
    primary = edits.query("layer == 6 and edit != 'erase'")
    assert len(quoted) == 14
    assert quoted == pytest.approx(primary[["change", "low", "high"]].to_numpy(), abs=0.51)
    is_found = (edits.high < 0) & (edits["beyond high"] < 0)
    assert is_found[primary.index].all()
    assert edits.layer[is_found].max() == 8
