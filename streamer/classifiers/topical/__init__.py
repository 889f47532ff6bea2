"""The topic-based classifiers of the literature. docs/equations.md defines them."""
