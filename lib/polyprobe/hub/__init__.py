"""What every use of a Hugging Face model shares.

| Module | Job |
|---|---|
| `files` | Fetch and open a model's files, and find its commit |
| `loading` | The one loader of probes, explorers, `nli` and translation, with its checks |
| `languages` | Tell a multilingual model the language that it reads, and the one that it writes |
"""
