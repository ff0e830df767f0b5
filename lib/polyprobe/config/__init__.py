"""Profiles (how much compute) and catalogs (which files play which role)."""

from polyprobe._mistakes import explain_mistakes
from polyprobe.config._loading import load_catalog, load_profile

__all__ = ["load_catalog", "load_profile"]
explain_mistakes(__name__)
