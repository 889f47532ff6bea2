"""Settings for a learner and its scorers. Importing this is cheap."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

Role = Literal["single", "learner", "scorer"]

# Settings that are otherwise required.
UNUSED_BY: dict[str, tuple[str, ...]] = {"learner": ("output",), "scorer": ("events", "state")}


class ClusterOptions(Struct, frozen=True, kw_only=True):
    learner_topic: Annotated[
        str | None, Meta(description="Carries records to the learner; GROUP.learner if not given.")
    ] = None
    model_topic: Annotated[
        str | None, Meta(description="Carries the model to scorers; GROUP.model if not given.")
    ] = None
    max_sample_share: Annotated[
        float, Meta(gt=0, le=1, description="The most of the unlabelled records to learn from.")
    ] = 1.0
    warm_up_records: Annotated[
        int, Meta(ge=0, description="Until it has learned so many, scorers wait for the learner.")
    ] = 50_000
    weights_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="The longest that new weights go unpublished.")
    ] = 60.0
    state_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="Time between copies of the state in Kafka.")
    ] = 600.0
