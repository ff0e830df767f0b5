"""The three arms: their models, their gates, and intervals that cover both seeds and sentences."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest

from polyprobe import InputError, stats, studies, views
from polyprobe.cli import main
from polyprobe.config import load_profile
from polyprobe.errors import WeightsLeftOut
from polyprobe.runs.store import Store
from polyprobe.stats.jackknife import widen_for_sentences
from polyprobe.stats.power import describe_models_needed, units_needed
from polyprobe.studies.marecek.arm_comparisons import compare_by_language, difference_within_languages
from polyprobe.studies.marecek.arm_readings import MIXED_GATE, outcome_and_note, read_arms
from polyprobe.studies.marecek.arms import check_gates
from polyprobe.studies.marecek.measures import measure_without_each_group
from polyprobe.studies.marecek.scenarios import LONGER, MAIN, specs
from polyprobe.studies.marecek.sentence_groups import sums_without_each_group
from polyprobe.studies.steps.translators import with_one_target_each


def test_the_captions_study_has_nine_models_in_each_arm_and_more_bridges_with_one_target():
    profile = load_profile("captions")
    models = [spec for kind in (MAIN, LONGER) for spec in specs(profile, kind=kind)]
    arms = Counter((spec.architecture, len(spec.languages), spec.budget) for spec in models)
    assert arms == {
        ("Transformer", 1, "equal epochs"): 9,
        ("Transformer", 3, "equal epochs"): 9,
        ("Transformer", 1, "equal updates"): 9,
        ("Attention Bridge", 1, "equal epochs"): 15,
        ("Attention Bridge", 3, "equal epochs"): 9,
        ("Attention Bridge", 1, "equal updates"): 15,
    }
    assert len({spec.name for spec in models}) == 66


def test_the_captions_demo_trains_one_model_of_each_kind():
    profile = load_profile("captions-demo")
    models = [spec.name for kind in (MAIN, LONGER) for spec in specs(profile, kind=kind)]
    assert models == ["transformer de seed 1", "bridge-10 de seed 1"]


def test_the_bridges_seeds_replace_the_profiles_and_are_named_under_a_figure():
    study = studies.load("quick", overrides=["bridge.seeds=[7, 8]", "scenarios.repeats=[]"])
    assert {spec.seed for spec in specs(study.profile, "Attention Bridge")} == {7, 8}
    assert {spec.seed for spec in specs(study.profile, "Transformer")} == {1}
    assert study.source("parallel").endswith("seed 1, and for bridges 7, 8.")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ("scenarios.targets=[1, 2]", "scenarios.targets"),
        ("bridge.training={updates: 9, epochs: null}", "in epochs"),
        ("controls.other_budget=[3]", "other_budget"),
        ("arms.gate_language=it", "gate_language"),
        ("probing.tasks=[Length]", "arms.primary"),
    ],
)
def test_settings_that_would_break_the_design_are_refused(change, message):
    with pytest.raises(InputError, match=message):
        load_profile("captions", change)


def test_the_widened_interval_by_hand():
    # Four groups with the values 1, 3, 2 and 6 have a standard error of √(14 / 3 / 4), and t(3) is 3.1824.
    widened = widen_for_sentences(stats.Estimate(3.0, 1.0, 5.0, 0.01, 18), [11 / 3, 3, 10 / 3, 2], 0.95)
    half_width = (2**2 + 3.1824**2 * 14 / 12) ** 0.5
    assert (widened.low, widened.high) == pytest.approx((3 - half_width, 3 + half_width), abs=1e-3)


def test_sums_leave_out_one_group_at_a_time():
    rows = pd.DataFrame({"task": list("aaab"), "group": [0, 1, 1, 2], "correct": [1, 2, 4, 8]})
    sums = sums_without_each_group(rows, ["task"], ["correct"], groups=3)
    assert sums.values.tolist() == [["a", 6, 0], ["b", 8, 0], ["a", 1, 1], ["b", 8, 1], ["a", 7, 2]]


@pytest.mark.parametrize("arm_by_sentence", [0.0, 0.15])
def test_intervals_cover_the_truth_where_those_over_models_alone_do_not(arm_by_sentence):
    """Nine models in each of two arms answer 1,000 sentences. Some sentences may suit one arm."""
    rng = np.random.default_rng(0)
    group_of_sentence = np.arange(1000) % 20
    covered = Counter()
    for _ in range(400):
        difficulty = rng.uniform(-0.2, 0.2, 1000)
        suits_arm = rng.uniform(-arm_by_sentence, arm_by_sentence, (2, 1, 1000)) * 1.5
        skill = rng.normal([[[0.51]], [[0.5]]], 0.003, (2, 9, 1))
        is_right = rng.random((2, 9, 1000)) < skill + difficulty + suits_arm  # [arm, model, sentence]
        over_models = stats.difference(*is_right.mean(axis=2))
        gain = is_right[0].mean(axis=0) - is_right[1].mean(axis=0)  # [sentence]
        over_both = widen_for_sentences(over_models, [gain[group_of_sentence != g].mean() for g in range(20)], 0.95)
        covered["models"] += over_models.low < 0.01 < over_models.high
        covered["both"] += over_both.low < 0.01 < over_both.high
    print(f"\nCoverage in 400 studies, with a spread of {arm_by_sentence}: {dict(covered)}")
    assert covered["both"] >= 375
    assert (covered["models"] < 360) == (arm_by_sentence > 0)


def arm_of(name, languages, primary):
    models = [f"{name}{number}" for number in range(len(primary))]
    return pd.DataFrame({"architecture": "T", "arm": name, "model": models, "languages": languages, "primary": primary})


def test_the_comparison_by_language_by_hand():
    one_target = ["de", "de", "fr", "fr"]
    arms = [arm_of("A", one_target, [49, 51, 59, 61]), arm_of("B", "de+fr", [58, 58, 60, 60])]
    models = pd.concat([*arms, arm_of("C", one_target, [52, 54, 62, 64])])
    same_without_each_group = models.merge(pd.DataFrame({"without": range(10)}), how="cross")
    table = compare_by_language(models, same_without_each_group)

    assert table.language.tolist() == ["all, held equal", "all, as a sample of languages", "de", "fr"] * 2
    assert table.effect.tolist() == pytest.approx([4, 4, 9, -1, 1, 1, 6, -4])
    # The two languages' gains of 9 and -1 have a standard error of 5, and one degree of freedom, for which t is 12.706.
    assert table.high[1] - table.effect[1] == pytest.approx(12.706 * 5, abs=0.01)
    # B's mean has a variance of (4/3) / 4, and the mean of two languages one of (2/2 + 2/2) / 4. The degrees of freedom
    # are (1/3 + 1/2)² / ((1/3)² / 3 + (1/2)² / 2) = 4.29, for which t is 2.705.
    assert table.high[0] - table.effect[0] == pytest.approx(2.705 * (1 / 3 + 1 / 2) ** 0.5, abs=0.005)


@pytest.mark.parametrize("seeds", [2, 3])
def test_holding_the_language_equal_covers_the_truth_with_a_narrower_interval(seeds):
    """The languages are up to 5 points apart, the seeds spread by 0.7, and the true gain is 1."""
    rng = np.random.default_rng(0)
    languages = np.repeat(["de", "fr", "cs"], seeds)
    covered = Counter()
    half_widths = Counter()
    for _ in range(1000):
        one_target = arm_of("A", languages, rng.normal(np.repeat([49, 53, 48], seeds), 0.7))
        all_targets = arm_of("B", "de+fr+cs", rng.normal(51, 0.7, 3 * seeds))
        estimates = {
            "held equal": difference_within_languages(all_targets, one_target),
            "Welch": stats.difference(all_targets.primary, one_target.primary),
        }
        for name, estimate in estimates.items():
            covered[name] += estimate.low < 1 < estimate.high
            half_widths[name] += (estimate.high - estimate.effect) / 1000
    print(f"\nCoverage in 1,000 studies of {3 * seeds} models an arm: {dict(covered)}; {dict(half_widths)}")
    assert 930 <= covered["held equal"] <= 975
    assert half_widths["held equal"] < half_widths["Welch"] / 2


def test_the_figure_gives_each_language_one_colour_and_one_entry_in_the_legend():
    models = pd.concat([arm_of("A", ["de", "<b>"], [1, 2]), arm_of("B", "de+fr", [3]), arm_of("C", "de", [4])])
    dots = [trace for trace in views.arms(models, "").data if trace.mode == "markers"]
    assert [(trace.name, trace.y, trace.showlegend) for trace in dots] == [
        ("de", (1,), True),
        ("&lt;b&gt;", (2,), True),
        ("de", (4,), False),
        ("de+fr", (3,), True),
    ]
    assert dots[0].marker == dots[2].marker
    assert len({trace.marker.color for trace in dots}) == 3


def test_the_mixed_arm_gives_each_sentence_one_target_and_each_target_a_third():
    rows = pd.DataFrame({language: [f"{language}{row}" for row in range(30)] for language in ("en", "de", "fr", "cs")})
    mixed = with_one_target_each(rows, ["de", "fr", "cs"], seed=1)
    assert mixed.notna().sum().tolist() == [30, 10, 10, 10]
    assert mixed.notna().sum(axis=1).tolist() == [2] * 30
    assert mixed.fillna(rows).equals(rows)
    assert not mixed.equals(with_one_target_each(rows, ["de", "fr", "cs"], seed=2))


def test_the_mixed_arms_gate_holds_back_its_own_reading_only():
    names = [
        "all targets minus one target",
        "all targets minus one target trained longer",
        "mixed targets minus one target",
    ]
    comparisons = pd.DataFrame({"architecture": "T", "comparison": names, "outcome": "above 0"})
    for holds, ending in {True: "still beats one.", False: "fails its gate."}.items():
        gates = pd.DataFrame({"architecture": "T", "gate": ["BLEU", MIXED_GATE], "holds": [True, holds]})
        reading = read_arms(comparisons, gates)["T"]
        assert reading.startswith("These targets together help")
        assert reading.endswith(ending)


@pytest.mark.parametrize(
    ("column", "row", "value", "holds"),
    [
        ("primary", 0, 60, [True, True, True]),
        ("BLEU, de", 0, 31.9, [False, True, True]),
        ("BLEU, cs", 2, 20, [True, False, True]),
        ("primary", 4, 61, [True, True, False]),
    ],
)
def test_each_gate_can_fail(column, row, value, holds):
    models = pd.DataFrame(
        {
            "architecture": "Transformer",
            "arm": ["A", "A", "B", "untrained", "untrained"],
            "primary": [60, 61, 62, 50, 50.1],
            "BLEU, de": [32, np.nan, 25, 0, 0],
            "BLEU, cs": [np.nan, 27, 21, np.nan, np.nan],
        }
    )
    models.loc[row, column] = value
    assert check_gates(models, load_profile("captions").arms, min_bleu=20).holds.tolist() == holds


@pytest.mark.parametrize(
    ("effect", "expected", "needed"),
    [
        (1.5, "positive", 33),  # 18 (2 / 1.5)² = 32 models bring the interval down to 0
        (-1.5, "positive", 33),
        (0.2, "positive", 113),  # 18 (2 / 0.8)² = 112.5 bring it inside the bound
        (0.75, "none", 1153),  # 18 (2 / 0.25)² = 1,152
        (-1.5, "none", 289),  # 18 (2 / 0.5)² = 288
    ],
)
def test_the_models_needed_are_the_fewest_that_give_a_verdict(effect, expected, needed):
    def with_models(count):
        half_width = 2 * (18 / count) ** 0.5
        return stats.Estimate(effect, effect - half_width, effect + half_width, np.nan, count)

    assert units_needed(with_models(18), expected, bound=1) == needed
    assert stats.verdict(with_models(needed - 1), expected) == "inconclusive"
    assert stats.verdict(with_models(needed), expected) != "inconclusive"


def test_no_models_decide_an_effect_on_the_bound():
    assert "no number of models" in describe_models_needed(stats.Estimate(1, 0, 2, np.nan, 18), "none", bound=1)


def comparison(low, high):
    return outcome_and_note(stats.Estimate((low + high) / 2, low, high, np.nan, 18), bound=1)


def test_an_inconclusive_comparison_says_what_it_lacks():
    assert comparison(-0.5, 3.5) == ("inconclusive", "at this effect, it would take about 15 more models")
    assert comparison(-0.01, 3.5)[1].endswith("about 1 more model")
    assert comparison(np.nan, np.nan) == ("inconclusive", "too few models for an interval")
    assert comparison(0.5, 3.5) == ("above 0", "")


@pytest.mark.parametrize(
    ("b_minus_a", "b_minus_c", "gate_holds", "reading"),
    [
        ((1, 3), (0.5, 2), True, "These targets together help"),
        ((1, 3), (0.1, 0.9), True, "gives as much"),
        ((1, 3), (-3, -1), True, "gives as much"),
        ((1, 3), (-1, 2), True, "cannot tell more languages from more training"),
        ((0.1, 0.9), (1, 3), True, "nothing that matters"),
        ((-3, -1), (1, 3), True, "cost the encoder"),
        ((-1, 3), (1, 3), True, "cannot say"),
        ((1, 3), (1, 3), False, "A gate fails"),
    ],
)
def test_the_arms_are_read_by_the_plans_table(b_minus_a, b_minus_c, gate_holds, reading):
    outcomes = [comparison(*b_minus_a)[0], comparison(*b_minus_c)[0]]
    comparisons = pd.DataFrame(
        {
            "architecture": "T",
            "comparison": ["all targets minus one target", "all targets minus one target trained longer"],
            "outcome": outcomes,
        }
    )
    gates = pd.DataFrame({"architecture": "T", "gate": "BLEU", "holds": [True, gate_holds]})
    assert reading in read_arms(comparisons, gates)["T"]


TINY = [
    "arms={primary: [Length, Tense], sentence_groups: 10, gate_language: de, transformer_bleu: 32, bridge_bleu: 30}",
    "arms.mixed_seeds=[1, 2]",
    "scenarios={languages: [de, it], targets: [1, 2], rotations: null, repeats: [2]}",
    "transformer={model: {encoder_layers: 1, width: 16}, training: {updates: null, epochs: 0.1, evaluations: 1}}",
    "bridge={heads: [10], model: {width: 16}, training: {updates: null, epochs: 0.1, evaluations: 1}}",
    "controls={untrained: [1], other_budget: [], shuffles: 1}",
    "probing={tasks: [Length, Tense], sizes: {train: 200, min_train: 50}, classifier: {max_epochs: 1}}",
    "syntax={trees: [treebank], sentences: 20}",
    "structural={train: 20, dev: 10, test: 20, layers: [1], probe: {max_epochs: 1}}",
    "your_model.across_papers=false",
    "corpus.test=10",
    "decoding.beam=1",
    "compute.workers=1",
]


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return studies.load("quick", overrides=TINY, store=tmp_path_factory.mktemp("store"))


@pytest.mark.slow
def test_arm_c_has_the_updates_of_arm_b_and_no_seed_is_shared(tiny):
    tables = studies.arms(tiny)
    trained = tables.models[tables.models.arm != "untrained"]
    assert len(trained) == 16
    assert trained.own_seed.is_unique
    assert trained.languages.tolist() == [name.split()[1] for name in trained.model]
    for _, models in trained.groupby("architecture"):
        updates = models.groupby("arm").updates
        assert updates.min()["B"] == updates.max()["B"] == updates.min()["C"] == updates.max()["C"] > updates.max()["A"]
        assert updates.min()["A"] - 1 <= updates.min()["M"] <= updates.max()["M"] <= updates.max()["A"] + 1

    scores = studies.probing_scores(tiny).query("bridge_heads == 10")
    by_targets = 100 * scores.groupby("targets").accuracy.mean()
    found = tables.comparisons.set_index(["architecture", "comparison"]).loc[
        "Attention Bridge", "all targets minus one target"
    ]
    assert found.effect == pytest.approx(by_targets[2] - by_targets[1])
    over_models = stats.difference(*(trained.query(f"arm == '{arm}'").primary[-2:] for arm in "BA"))
    assert found.low < over_models.low < over_models.high < found.high

    in_layer_0 = 100 * studies.probing_scores(tiny).query("layer == 0").groupby("targets").accuracy.mean()
    of_transformers = tables.comparisons.query("architecture == 'Transformer'")
    assert of_transformers.embeddings.iloc[0] == pytest.approx(in_layer_0[2] - in_layer_0[1])
    assert list(of_transformers.embeddings + of_transformers.layers) == pytest.approx(list(of_transformers.effect))


@pytest.mark.slow
def test_measures_without_each_group_average_to_the_whole(tiny):
    whole = studies.model_measures(tiny).query("targets > 0").set_index("model").loc[:, "BLEU, de":]
    partial = measure_without_each_group(tiny, MAIN).groupby("model")[list(whole)]
    assert partial.size().tolist() == [10] * 8
    pd.testing.assert_frame_equal(partial.mean().loc[whole.index], whole, atol=0.5, check_dtype=False, rtol=0)
    assert (partial.std()[["primary", "UAS"]].dropna() > 0).all(axis=None)


@pytest.mark.slow
def test_the_scores_alone_remake_the_tables_with_no_model(tiny, tmp_path, monkeypatch, capsys):
    def tables(study):
        scores = [studies.translation_scores(study), studies.probing_controls(study)]
        return [*scores, *studies.arms(study), studies.verdicts(study, "marecek")]

    expected = tables(tiny)
    file = str(tmp_path / "scores.tar.xz")
    monkeypatch.setenv("POLYPROBE_STORE", str(tiny.store.root))
    assert main(["store", "export", file, "--scores-only", "--set", *TINY]) == 0
    assert "stay behind" not in capsys.readouterr().out
    monkeypatch.setenv("POLYPROBE_STORE", str(tmp_path / "store"))
    assert main(["store", "import", file]) == 0

    computed = []
    compute = Store._compute
    monkeypatch.setattr(Store, "_compute", lambda store, job, *rest: (computed.append(job), compute(store, job, *rest)))
    study = studies.load("quick", overrides=TINY)
    for found, table in zip(tables(study), expected, strict=True):
        pd.testing.assert_frame_equal(found, table)
    assert {job.step.name for job in computed} == {"grammar", "built-tasks"}
    with pytest.raises(WeightsLeftOut):
        studies.tree_probes(study)
