"""The detectors, by name."""

from streamer.classes.tree import Tree
from streamer.discovery.detector import Detector
from streamer.discovery.groups import GroupDetector
from streamer.discovery.thesis import ThesisDetector
from streamer.options import ModelOptions
from streamer.records.vocabulary import Vocabulary

DETECTORS = {"groups": GroupDetector, "thesis": ThesisDetector, "off": Detector}


def make_detector(options: ModelOptions, tree: Tree, vocabulary: Vocabulary) -> Detector:
    return DETECTORS[options.detector](options, tree, vocabulary)
