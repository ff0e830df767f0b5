"""Fine-tuning BERT for natural language inference (Budur et al. 2020, §4.1). Nothing here is public yet."""
