"""What a record's fields are called. Importing this loads no NumPy."""

from msgspec import Struct, structs

from streamer.errors import StreamerError


class FieldNames(Struct, frozen=True, kw_only=True):
    id: str = "id"
    label: str = "label"
    text: str = "text"
    counts: str = "counts"
    indices: str = "indices"
    values: str = "values"
    source: str = "source"  # in a late label: where its record came from

    def __post_init__(self) -> None:
        owners: dict[str, str] = {}
        for field, name in structs.asdict(self).items():
            if not name.isprintable() or '"' in name or "\\" in name:
                raise StreamerError(f"the {field} field cannot be named {name!r}")
            if owners.setdefault(name, field) != field:
                raise StreamerError(
                    f"the {owners[name]} and {field} fields are both named {name!r}: rename one"
                )
