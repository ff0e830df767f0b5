"""What any study is made of: a `Study`, the steps whose jobs it stores, and listing those jobs without running them.

An experiment is a function of a study. It makes jobs from a `Step`, and passes them to `study.gather`. Nothing here
imports a study: `discovery` finds them, and a profile's `experiments` names the user's own.
"""

from polyprobe.experiments.study import LabelledJob
from polyprobe.runs.job import Step

__all__ = ["LabelledJob", "Step"]
