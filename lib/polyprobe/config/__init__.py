"""Profiles (how much compute) and catalogs (which files play which role).

Both are YAML files, which `loading` finds, merges and checks against a pydantic schema. A catalog's schema is in
`catalog`. A profile's is in `profile`, and takes the settings of the two studies from `marecek` and `budur`.
A method's own settings lie beside it, as in `probes.settings`. `downloads` turns a catalog's entries into files.
"""

from polyprobe.config.loading import load_catalog, load_profile

__all__ = ["load_catalog", "load_profile"]
