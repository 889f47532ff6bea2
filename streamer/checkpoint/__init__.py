"""The state directory: checkpoints, the journal, and their format."""
