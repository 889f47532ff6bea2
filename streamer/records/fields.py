"""What a record's fields are called. Importing this loads no NumPy."""

from typing import Annotated

from msgspec import Meta, Struct, structs

from streamer.errors import SettingError


class FieldNames(Struct, frozen=True, kw_only=True):
    id: Annotated[str, Meta(description="The field for a record's id.")] = "id"
    label: Annotated[str, Meta(description="The field for a record's label.")] = "label"
    text: Annotated[str, Meta(description="The field for text.")] = "text"
    counts: Annotated[str, Meta(description="The field for counts, by word or by position.")] = (
        "counts"
    )
    indices: Annotated[str, Meta(description="The field for a sparse vector's indices.")] = (
        "indices"
    )
    values: Annotated[str, Meta(description="The field for a sparse vector's values.")] = "values"
    source: Annotated[str, Meta(description="The field for a late label's source.")] = "source"

    def __post_init__(self) -> None:
        owners: dict[str, str] = {}
        for field, name in structs.asdict(self).items():
            if not name.isprintable() or '"' in name or "\\" in name:
                raise SettingError(f"the {field} field cannot be named {name!r}")
            if owners.setdefault(name, field) != field:
                raise SettingError(
                    f"the {owners[name]} and {field} fields are both named {name!r}: rename one"
                )
