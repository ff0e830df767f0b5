"""By hand, against scipy, and by simulation: intervals cover, and false positives hold their rate."""

import math

import numpy as np
import pandas as pd
import pytest
import scipy.stats

from polyprobe import InputError, stats
from polyprobe.stats import bootstrap
from polyprobe.studies.marecek.claims import within_languages
from polyprobe.studies.marecek.scenarios import scenarios

TARGETS = np.repeat([1, 3, 5], 5)


def coverage(estimates, truth):
    return np.mean([estimate.low <= truth <= estimate.high for estimate in estimates])


def test_a_difference_and_a_two_level_slope_are_welchs():
    first, second = [61.0, 64.5, 62.2, 66.0], [58.0, 60.1, 59.5, 57.0]
    peer, ours = scipy.stats.ttest_ind(first, second, equal_var=False), stats.difference(first, second, 0.9)
    assert (ours.low, ours.high, ours.p) == pytest.approx((*peer.confidence_interval(0.9), peer.pvalue))
    assert stats.slope(first + second, [2] * 4 + [0] * 4, None, 0.9).times(2) == pytest.approx(ours)
    assert stats.difference(first, 60)[1:3] == pytest.approx(
        np.array(scipy.stats.ttest_1samp(first, 0).confidence_interval()) - 60
    )


def test_a_covariate_is_held_equal():
    """The large bridges score 20 more and have more targets; within a size, nothing rises."""
    values, targets, large = [50, 51, 51, 50, 70, 71, 71, 70], [1, 1, 2, 2, 4, 4, 5, 5], [[0]] * 4 + [[1]] * 4
    assert (stats.slope(values, targets).low > 0, stats.slope(values, targets, large).effect) == (
        True,
        pytest.approx(0),
    )


@pytest.mark.parametrize(
    "estimate",
    [
        lambda: stats.slope([1, 2], [1, 5]),
        lambda: stats.slope([1, 2, 3], [5, 5, 5]),
        lambda: stats.slope([1, 2, 3, 9], [1, 1, 1, 5]),
        lambda: stats.difference([3], [1, 2]),
        lambda: stats.difference([3, 3], [3, 3]),
        lambda: stats.bootstrap_mean([0, 1] * 50, [0, 1, 2, 3] * 25),
        lambda: stats.paired_difference([0, 1] * 50, [0, 1] * 50),
    ],
)
def test_too_little_evidence_gives_no_interval_and_no_verdict(estimate):
    assert math.isnan(estimate().low)
    assert {stats.verdict(estimate(), claim) for claim in ("positive", "negative", "none")} == {"inconclusive"}


def test_missing_values_and_unequal_lengths_are_refused():
    for call in (lambda: stats.slope([1, np.nan], [1, 2]), lambda: stats.paired_difference([1, 0], [1])):
        with pytest.raises(InputError):
            call()


@pytest.mark.parametrize(
    ("low", "high", "positive", "negative", "none"),
    [
        (2, 5, "supported", "contradicted", "contradicted"),
        (0.5, 3, "supported", "contradicted", "inconclusive"),
        (0.1, 0.9, "negligible", "negligible", "supported"),
        (-0.5, 0.5, "negligible", "negligible", "supported"),
        (-0.5, 3, "inconclusive", "inconclusive", "inconclusive"),
        (-8, 8, "inconclusive", "inconclusive", "inconclusive"),
        (-5, -2, "contradicted", "supported", "contradicted"),
    ],
)
def test_verdicts_by_hand(low, high, positive, negative, none):
    estimate = stats.Estimate((low + high) / 2, low, high, 0.9, 10)
    assert [stats.verdict(estimate, claim) for claim in ("positive", "negative", "none")] == [positive, negative, none]


# With 2,000 simulated studies a rate of 95% is uncertain by ±1 point, and with 400 by ±2.
@pytest.mark.parametrize("spreads", [(1, 1, 1), (3, 1.5, 0.5)], ids=["equal", "one target varies most"])
def test_slopes_cover(spreads):
    rng = np.random.default_rng(0)
    studies = 0.5 * TARGETS + rng.normal(size=(2000, 15)) * np.repeat(spreads, 5)
    rate = coverage((stats.slope(values, TARGETS) for values in studies), 0.5)
    assert 0.925 < rate < 0.97
    print(f"coverage {rate:.1%}")


@pytest.mark.slow
def test_ten_tasks_with_no_trend_seldom_support_one_and_a_real_trend_is_seldom_called_none():
    rng, level = np.random.default_rng(1), 1 - 0.05 / 10
    families = [
        [stats.slope(values, TARGETS, None, level) for values in rng.normal(size=(10, 15))] for _ in range(1000)
    ]
    rate = np.mean([any(e.low > 0 or e.high < 0 for e in family) for family in families])
    assert rate < 0.07
    assert np.mean([any(e.p < 0.05 for e in family) for family in families]) > 0.3  # uncorrected
    at_the_bound = (stats.slope(values, TARGETS).times(4) for values in TARGETS / 4 + rng.normal(0, 0.3, (1000, 15)))
    assert np.mean([stats.verdict(estimate, "none") == "supported" for estimate in at_the_bound]) < 0.04
    print(f"false positives {rate:.1%}")


@pytest.mark.slow
def test_bleu_slopes_cover_although_languages_differ_by_far_more():
    rng, levels = np.random.default_rng(2), {"cs": 8, "de": 17, "el": 12, "fi": 5, "it": 14}
    runs, estimates = [*scenarios(list(levels), [1, 3]), *[tuple(levels)] * 5], []
    for _ in range(2000):
        rows = [
            {"targets": len(run), "bridge_heads": 0}
            | {f"BLEU, {c}": levels[c] - len(run) + luck + rng.normal(0, 0.3) for c in run}
            for run, luck in zip(runs, rng.normal(0, 0.5, 15), strict=True)
        ]
        models, shares = within_languages(pd.DataFrame(rows))
        estimates.append(stats.slope(models.value, models.targets, shares))
    rate = coverage(estimates, -1)
    assert 0.93 < rate < 0.97
    assert np.median([estimate.high - estimate.low for estimate in estimates]) < 0.6
    print(f"coverage {rate:.1%}")


@pytest.fixture
def few_draws(monkeypatch):
    monkeypatch.setattr(bootstrap, "DRAWS", 500)


def test_accuracy_intervals_cover_only_if_premises_stay_together(few_draws):
    rng, premises = np.random.default_rng(3), np.repeat(np.arange(200), 3)
    samples = [rng.random(600) < rng.choice([0.4, 1.0], 200)[premises] for _ in range(400)]
    rate = coverage((stats.bootstrap_mean(right, premises) for right in samples), 0.7)
    assert 0.92 < rate < 0.98
    naive = coverage((stats.bootstrap_mean(right) for right in samples), 0.7)
    assert naive < 0.9
    print(f"coverage {rate:.1%}; by pair {naive:.1%}")


@pytest.mark.parametrize(("seeds", "luck"), [(1, 0.0), (3, 0.05)])
def test_equal_models_differ_one_time_in_twenty_at_most(seeds, luck, few_draws):
    rng, premises, found = np.random.default_rng(4), np.repeat(np.arange(200), 3), []
    for _ in range(400):
        ease = rng.choice([0.3, 0.8], 200)[premises]
        first, second = (rng.random((seeds, 600)) < ease + rng.normal(0, luck, (seeds, 1)) for _ in range(2))
        found.append(stats.paired_difference(first, second, premises))
    rate = np.mean([estimate.p < 0.05 for estimate in found])
    assert rate < 0.07
    assert np.mean([(estimate.p < 0.05) == (estimate.low > 0 or estimate.high < 0) for estimate in found]) > 0.98
    assert stats.paired_difference(first, second & (rng.random(600) < 0.3), premises).low > 0
    print(f"false positives {rate:.1%}")


def test_the_bootstrap_equals_scipys():
    values = np.random.default_rng(5).exponential(size=300)
    peer = scipy.stats.bootstrap([values], np.mean, method="percentile", random_state=0).confidence_interval
    assert stats.bootstrap_mean(values)[1:3] == pytest.approx(tuple(peer), abs=0.01)


def test_a_large_difference_has_a_small_p_with_three_noisy_seeds_too():
    """Each side's seeds are 1 point apart. With so many examples, they decide p, which is then Welch's."""
    levels = np.array([[0.79], [0.80], [0.81]]) + np.zeros(400)
    noise = np.resize([1e-6, -1e-6], 400)
    estimate = stats.paired_difference(levels + 0.11 + noise, levels)
    welch = scipy.stats.ttest_ind(levels[:, 0] + 0.11, levels[:, 0], equal_var=False)
    assert estimate.p == pytest.approx(welch.pvalue, rel=1e-3)
    assert estimate.p < 0.05 / 200
