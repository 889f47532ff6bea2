"""Classifiers by name. Each is imported only when it is chosen."""

from pkgutil import resolve_name

from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.options import ClassifierName, ModelOptions

CLASSIFIERS: dict[ClassifierName, str] = {
    "blend": "blend:Blend",
    "flat": "multinomial:Flat",
    "hierarchy": "hierarchy:Hierarchy",
}


def make_classifier(options: ModelOptions, tree: Tree) -> Classifier:
    return resolve_name(f"{__package__}.{CLASSIFIERS[options.classifier]}")(options, tree)
