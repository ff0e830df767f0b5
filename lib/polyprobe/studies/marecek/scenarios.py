"""Table 1's sets of target languages, and the models that a profile trains on them."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

from polyprobe.checks import checked_list
from polyprobe.config.marecek import Bridge, Transformer
from polyprobe.config.profile import Profile
from polyprobe.errors import InputError, suggest
from polyprobe.experiments.budgets import budget_of, other_budget
from polyprobe.experiments.study import Columns

TRANSFORMER = "Transformer"
BRIDGE = "Attention Bridge"

# The kinds of model. All but the first are controls.
MAIN = "main"
UNTRAINED = "untrained"
OTHER_BUDGET = "other budget"
LONGER = "longer"  # arm C: one target, and as many updates as the models with all targets
MIXED = "mixed"  # arm M: all targets, but only one of them for each sentence

Languages = tuple[str, ...]


def scenarios(
    languages: Sequence[str], targets: Sequence[int] | None = None, rotations: Sequence[str] | None = None
) -> list[tuple[str, ...]]:
    """The sets of target languages to train on, as in the paper's Table 1.

    The languages stand in a circle. For each number of targets k, every run of k neighbours is a scenario, so each
    language is a target k times at that size. The set of all languages is listed once.

    Args:
        languages: The target languages, in their order on the circle.
        targets: The numbers of targets to keep. By default, all from 1 up.
        rotations: Keep only the runs that start with one of these languages. By default, all runs.

    Returns:
        The scenarios, from the fewest targets to the most.

    Examples:
        >>> from polyprobe import studies
        >>> studies.scenarios(["cs", "de", "fi"], targets=[2, 3])
        [('cs', 'de'), ('de', 'fi'), ('fi', 'cs'), ('cs', 'de', 'fi')]
    """
    languages = checked_list(languages, str, "languages", "language codes")
    if targets is not None:
        targets = checked_list(targets, int, "targets", "whole numbers")
    twice_around = [*languages, *languages]
    starts = [start for start, code in enumerate(languages) if not rotations or code in rotations]
    runs = []
    for size in sorted(targets or range(1, len(languages) + 1)):
        if size == len(languages):
            runs.append(tuple(languages))
        else:
            runs += [tuple(twice_around[start : start + size]) for start in starts]
    return runs


@dataclass(frozen=True)
class Spec:
    """One model to train."""

    architecture: str
    bridge_heads: int  # 0 for a Transformer
    languages: Languages
    seed: int
    kind: str
    budget: str

    @property
    def name(self) -> str:
        """Such as "bridge-10 de+fi seed 1"."""
        shape = f"bridge-{self.bridge_heads}" if self.bridge_heads else "transformer"
        targets = UNTRAINED if self.kind == UNTRAINED else "+".join(self.languages)
        name = f"{shape} {targets} seed {self.seed}"
        if self.kind == MIXED:
            return f"{name}, {MIXED}"
        return f"{name}, {self.budget}" if self.kind in (OTHER_BUDGET, LONGER) else name

    @property
    def columns(self) -> Columns:
        """What goes in front of this model's rows in every table. An untrained model has 0 targets."""
        is_trained = self.kind != UNTRAINED
        return {
            "model": self.name,
            "architecture": self.architecture,
            "bridge_heads": self.bridge_heads,
            "targets": len(self.languages) if is_trained else 0,
            "seed": self.seed,
            "budget": self.budget if is_trained else UNTRAINED,
        }


def model_settings(profile: Profile, bridge_heads: int) -> Transformer | Bridge:
    return profile.bridge if bridge_heads else profile.transformer


def specs(profile: Profile, architecture: str | None = None, kind: str = MAIN) -> list[Spec]:
    """The profile's models of one kind: the Transformers, and then the bridges of each size."""
    if architecture not in (None, TRANSFORMER, BRIDGE):
        raise InputError(f"There is no architecture '{architecture}'. {suggest(architecture, (TRANSFORMER, BRIDGE))}")
    models = []
    for heads in [0, *profile.bridge.heads]:
        name = BRIDGE if heads else TRANSFORMER
        if architecture not in (None, name):
            continue
        budget = budget_of(model_settings(profile, heads).training)
        if kind in (OTHER_BUDGET, LONGER):
            budget = other_budget(budget)
        for languages, seed in _languages_and_seeds(profile, heads, kind):
            models.append(Spec(name, heads, languages, seed, kind, budget))
    return models


def _languages_and_seeds(profile: Profile, bridge_heads: int, kind: str) -> list[tuple[Languages, int]]:
    """The models of one shape and kind."""
    seeds = profile.bridge.seeds if bridge_heads and profile.bridge.seeds else profile.seeds
    settings = profile.scenarios
    all_scenarios = scenarios(settings.languages, settings.targets, settings.rotations)
    first_of_size: dict[int, Languages] = {}
    for languages in all_scenarios:
        first_of_size.setdefault(len(languages), languages)

    gets_every_scenario = bridge_heads == 0 or bridge_heads in profile.bridge.main_sizes()
    if not gets_every_scenario:
        # Such a bridge size is trained at the fewest and at the most targets only, and has no controls.
        if kind != MAIN:
            return []
        end_sizes = sorted({min(first_of_size), max(first_of_size)})
        return list(product([first_of_size[size] for size in end_sizes], seeds))

    if kind == UNTRAINED:
        one_target = all_scenarios[0][:1]
        return [(one_target, seed) for seed in profile.controls.untrained]
    if kind == LONGER:
        with_one_target = [languages for languages in all_scenarios if len(languages) == 1]
        return list(product(with_one_target, seeds)) if profile.arms else []
    if kind == MIXED:
        mixed_seeds = profile.arms.mixed_seeds if profile.arms else None
        return [(tuple(settings.languages), seed) for seed in mixed_seeds or []]
    if kind == OTHER_BUDGET:
        # With one target the two budgets are the same.
        sizes = [size for size in profile.controls.other_budget if size in first_of_size and size > 1]
        return [(first_of_size[size], seeds[0]) for size in sizes]

    # There is only one scenario with all targets, so it gets further seeds.
    with_all_targets = [languages for languages in all_scenarios if len(languages) == len(settings.languages)]
    models = [*product(all_scenarios, seeds), *product(with_all_targets, settings.repeats)]
    return list(dict.fromkeys(models))
