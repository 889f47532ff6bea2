"""Classifiers by name. Each is imported only when it is chosen."""

from pkgutil import resolve_name

from streamer.classes.tree import Tree
from streamer.classifiers.classifier import Classifier
from streamer.options import ClassifierName, ModelOptions

CLASSIFIERS: dict[ClassifierName, str] = {
    "blend": "blend:Blend",
    "flat": "multinomial:Flat",
    "hierarchy": "hierarchy:Hierarchy",
    "per-class": "topical.specific:PerClass",
    "css-lda": "topical.specific:CssLDA",
    "clda": "topical.shared:CLDA",
    "slda": "topical.shared:SLDA",
    "ts-lda": "topical.supervised:TsLDA",
    "ts-clda": "topical.supervised:TsCLDA",
    "ts-slda": "topical.supervised:TsSLDA",
}


def make_classifier(options: ModelOptions, tree: Tree) -> Classifier:
    return resolve_name(f"{__package__}.{CLASSIFIERS[options.classifier]}")(options, tree)
