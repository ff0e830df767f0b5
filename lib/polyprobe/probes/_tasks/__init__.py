"""SentEval's ten tasks, built from any phrase trees. docs/methods.md says how each rule is scaled to the corpus."""
