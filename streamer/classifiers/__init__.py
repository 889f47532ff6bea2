"""Classifiers: each learns from labelled records and scores a batch against the tree."""
