"""The tree of classes, and an operator's changes to it."""
