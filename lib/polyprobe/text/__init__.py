"""Casing, Moses tokenising, truecasing and subwords."""

from polyprobe.text._casing import lower

__all__ = ["lower"]
