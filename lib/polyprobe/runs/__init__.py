"""Costly work, computed once and stored.

A `Step` is a kind of costly work, such as training a translator. A `Job` is a step with its inputs, and its key is a
hash of them. The `Store` keeps a folder for each key, and computes the missing ones on this machine (`pool`) or on a
cluster (`_slurm`). docs/store.md describes the format on disk.
"""
