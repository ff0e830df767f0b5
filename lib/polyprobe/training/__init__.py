"""The one training loop, its checkpoints and the choice of device. Nothing here is public."""
