"""The tests of the first paper's claims. Their unit is a trained model."""

import numpy as np
import pandas as pd

from polyprobe import stats
from polyprobe._errors import NotAvailable
from polyprobe.studies._claims.claim import Finding
from polyprobe.studies._measures import measured
from polyprobe.studies._scenarios import BRIDGE, EQUAL_EPOCHS, MAIN, TRANSFORMER, UNTRAINED
from polyprobe.studies._study import Study

_NAMES = {"transformer": TRANSFORMER, "bridge": BRIDGE}
_BLEU = "BLEU"


def within_languages(models: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Each model's mean BLEU as its `value`, and each language's share in that mean, to be held equal.

    A language counts for a bridge size only if it was trained at each of that size's numbers of targets.
    """
    scores = models.filter(like=f"{_BLEU}, ").copy()
    for _, size in models.groupby("bridge_heads"):
        everywhere = scores.loc[size.index].notna().groupby(size.targets).any().all()
        scores.loc[size.index, ~everywhere] = np.nan
    scores = scores.dropna(how="all")
    return models.loc[scores.index].assign(value=scores.mean(axis=1)), scores.notna().div(scores.count(axis=1), axis=0)


class MarecekTests:
    def __init__(self, study: Study) -> None:
        self._trained, missing = measured(study, MAIN)
        self._untrained = measured(study, UNTRAINED)[0]
        self._why = "".join(f"; {part}: {reason}" for part, reason in missing.items())
        self._bar = "encode_once changes what a batch holds" if study.profile.transformer.encode_once else ""

    @staticmethod
    def _column(table: pd.DataFrame, measure: str) -> pd.Series:
        return (table.filter(like=f"{_BLEU}, ") if measure == _BLEU else table.reindex(columns=[measure])).mean(axis=1)

    def _models(self, of: str, measure: str, less: str | None = None, heads: list[int] | None = None) -> pd.DataFrame:
        rows = self._trained[self._trained.architecture == _NAMES[of]]
        if heads and (rows := rows[rows.bridge_heads.isin(heads)]).empty:
            raise NotAvailable(f"the profile has no bridge of {' or '.join(map(str, heads))} heads")
        rows = rows.assign(value=self._column(rows, measure) - (self._column(rows, less) if less else 0))
        if (rows := rows.dropna(subset="value")).empty:
            raise NotAvailable(f"{measure} was not measured{self._why}")
        return rows

    def _found(self, estimate: stats.Estimate, measure: str, *architectures: str) -> Finding:
        """The models must beat their untrained control on the measure, by a 95% interval."""
        weak = []
        for of in architectures:
            control = self._column(self._untrained[self._untrained.architecture == _NAMES[of]], measure).dropna()
            gain = stats.difference(self._models(of, measure).value, control if len(control) > 1 else control.sum())
            if not (len(control) and gain.low > 0):
                weak.append(f"the {_NAMES[of]} does not clearly beat its untrained control ({gain.effect:+.1f})")
        by_epochs = any(EQUAL_EPOCHS in set(self._models(of, measure).budget) for of in architectures)
        note = "at equal epochs, so more targets also had more updates" if by_epochs else ""
        return Finding(estimate, self._bar * ("transformer" in architectures), "; ".join(weak), note)

    def trend(
        self,
        level: float,
        of: str,
        measure: str,
        less: str | None = None,
        heads: list[int] | None = None,
        fewest: int = 1,
    ) -> Finding:
        """The slope against the number of targets, as the change from the fewest to the most. Sizes are held equal."""
        models = self._models(of, measure, less, heads)
        models, shares = models[models.targets >= fewest], pd.DataFrame()
        if measure == _BLEU:
            models, shares = within_languages(models)
        if models.targets.nunique() < 2:
            raise NotAvailable(f"it needs two numbers of targets, from {fewest} up")
        covariates = pd.concat([pd.get_dummies(models.bridge_heads), shares], axis=1)
        estimate = stats.slope(models.value, models.targets, covariates, level)
        return self._found(estimate.times(float(np.ptp(models.targets))), measure, of)

    def step(self, level: float, of: str, measure: str, less: str | None = None) -> Finding:
        """Models with several targets less those with one."""
        models = self._models(of, measure, less)
        several, one = models.value[models.targets > 1], models.value[models.targets == 1]
        if several.empty or one.empty:
            raise NotAvailable("it needs models with one target and with several")
        return self._found(stats.difference(several, one, level), measure, of)

    def gap(self, level: float, of: str, measure: str, less: str) -> Finding:
        """One measure less another, within each model."""
        return self._found(stats.difference(self._models(of, measure, less).value, level=level), measure, of)

    def architectures(self, level: float, measure: str) -> Finding:
        """Bridges less Transformers, with the number of targets held equal."""
        models = pd.concat([self._models(of, measure) for of in _NAMES])
        estimate = stats.slope(models.value, models.architecture == BRIDGE, pd.get_dummies(models.targets), level)
        return self._found(estimate, measure, *_NAMES)

    def size(self, level: float, measure: str) -> Finding:
        """The slope against log₂ of the bridge's heads, from the smallest to the largest. Targets are held equal."""
        models = self._models("bridge", measure)
        if not np.ptp(doublings := np.log2(models.bridge_heads.astype(float))):
            raise NotAvailable("it needs two bridge sizes")
        estimate = stats.slope(models.value, doublings, pd.get_dummies(models.targets), level)
        return self._found(estimate.times(float(np.ptp(doublings))), measure, "bridge")
