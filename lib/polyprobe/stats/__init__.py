"""Agreement between raters."""

from polyprobe.stats._agreement import icc, krippendorff_alpha

__all__ = ["icc", "krippendorff_alpha"]
