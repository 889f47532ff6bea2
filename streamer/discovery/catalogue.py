"""The detectors, by name."""

from streamer.classes.tree import Tree
from streamer.discovery.detector import Detector
from streamer.discovery.thesis import ThesisDetector
from streamer.options import ModelOptions
from streamer.records.vocabulary import Vocabulary


def make_detector(options: ModelOptions, tree: Tree, vocabulary: Vocabulary) -> Detector:
    if options.detector == "thesis":
        return ThesisDetector(options, tree, vocabulary)
    return Detector(options, tree, vocabulary)
