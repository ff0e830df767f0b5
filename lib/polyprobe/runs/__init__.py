"""Jobs and their store. Nothing here is public; docs/store.md describes the format on disk."""
