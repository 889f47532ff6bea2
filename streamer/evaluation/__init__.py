"""Replays a labelled file through the model, to show how it would have done."""
