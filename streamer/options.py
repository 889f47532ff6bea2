"""Settings that shape the model. Importing this is cheap: it loads no NumPy."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

TopicModelName = Literal["lda", "lgda", "lbla"]
PriorName = Literal["dirichlet", "generalized-dirichlet", "beta-liouville"]
ClassifierName = Literal[
    "blend",
    "flat",
    "hierarchy",
    "per-class",
    "css-lda",
    "clda",
    "slda",
    "ts-lda",
    "ts-clda",
    "ts-slda",
]
DetectorName = Literal["groups", "thesis", "off"]


class ModelOptions(Struct, frozen=True, kw_only=True):
    model: Annotated[TopicModelName, Meta(description="The topic model.")] = "lda"
    topics: Annotated[int, Meta(ge=2, le=4096, description="How many topics to learn.")] = 64
    classifier: Annotated[ClassifierName, Meta(description="How records are classified.")] = "blend"
    prior: Annotated[PriorName, Meta(description="The class tree's prior.")] = "dirichlet"
    detector: Annotated[DetectorName, Meta(description="How new classes are found.")] = "groups"
    false_alerts_per_million: Annotated[
        float, Meta(gt=0, le=1000, description="False alerts to tolerate per million records.")
    ] = 1.0
    half_life: Annotated[
        int, Meta(ge=100, description="Labelled records after which a label counts half.")
    ] = 100_000
    max_words: Annotated[
        int, Meta(ge=1024, le=2**24, description="Vocabulary size; stale words make room.")
    ] = 2**17
    max_classes: Annotated[
        int, Meta(ge=2, le=100_000, description="Most classes in the tree, inner ones included.")
    ] = 10_000
    late_label_records: Annotated[
        int, Meta(ge=0, description="Recent records that a late label can still find.")
    ] = 100_000
    late_label_megabytes: Annotated[
        int, Meta(ge=1, description="Memory for those records; long ones fill it sooner.")
    ] = 64
    keep_text: Annotated[
        bool, Meta(description="Allow record text in events, rejects and state.")
    ] = True
    seed: Annotated[int, Meta(ge=0, description="Seeds every random choice.")] = 0
