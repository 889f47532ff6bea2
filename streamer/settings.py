"""Settings from flags, then STREAMER_* variables, then a TOML file.

Each setting is declared once, as a field of one of the structs in SECTIONS.
"""

import difflib
import math
import os
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import msgspec
from msgspec import Meta, Struct, inspect

from streamer.cluster.options import UNUSED_BY, ClusterOptions, Role
from streamer.errors import SettingError
from streamer.options import ModelOptions
from streamer.records.fields import FieldNames
from streamer.transport.kafka.options import KafkaOptions

PREFIX = "STREAMER_"
CONFIG_VARIABLE = f"{PREFIX}CONFIG"
EXAMPLE = "streamer run --input in.jsonl --output out.jsonl --events events.jsonl --state state"
# Kubernetes sets these in every pod that has a Service named "streamer" or "streamer-...".
SERVICE_LINK = re.compile(r".*_(SERVICE_HOST|SERVICE_PORT(_\w+)?|PORT(_\d+_\w+)?)")
# No shell expands the ~ in a TOML file, or in --state=~/model.
PATH_SETTING = re.compile(r"input|output|events|rejects|state|taxonomy|.*_file")

Text = Annotated[str, Meta(min_length=1)]


class RunOptions(Struct, frozen=True, kw_only=True):
    input: Annotated[Text, Meta(description="Records: a path, - or kafka://host:port/topic.")]
    output: Annotated[Text, Meta(description="Where predictions go.")]
    events: Annotated[Text, Meta(description="Where events go.")]
    state: Annotated[Text, Meta(description="The directory that holds the model.")]
    role: Annotated[Role, Meta(description="All the work, or one part in a cluster.")] = "single"
    rejects: Annotated[
        Text | None, Meta(description="Where bad records go; rejects.jsonl in the state if unset.")
    ] = None
    max_rejects_bytes: Annotated[
        int, Meta(ge=1024, description="Stop rather than keep more rejects in the state.")
    ] = 2**30
    key_is_id: Annotated[
        bool, Meta(description="Use a Kafka record's key as its id when it has none.")
    ] = False
    taxonomy: Annotated[
        Text | None, Meta(description="A file of labels to declare, one path a line.")
    ] = None
    checkpoint_seconds: Annotated[
        float, Meta(gt=0, le=86_400, description="Time between checkpoints.")
    ] = 30.0
    metrics: Annotated[
        Text | None, Meta(description="HOST:PORT for /metrics, /healthz and /readyz.")
    ] = None
    console: Annotated[Text | None, Meta(description="HOST:PORT for the console and API.")] = None
    console_url: Annotated[
        Text | None, Meta(description="The console's address as its users see it.")
    ] = None
    console_token: Annotated[
        Text | None, Meta(description="The console's token.", extra={"secret": True})
    ] = None
    log_level: Annotated[
        Literal["debug", "info", "warning", "error"], Meta(description="The least that is logged.")
    ] = "info"
    log_format: Annotated[Literal["text", "json"], Meta(description="The form of logs.")] = "text"

    @property
    def default_rejects(self) -> Path:
        return Path(self.state, "rejects.jsonl")


SECTIONS: dict[str, type[Struct]] = {
    "run": RunOptions,
    "model": ModelOptions,
    "fields": FieldNames,
    "kafka": KafkaOptions,
    "cluster": ClusterOptions,
}
TABLES = ("fields", "kafka", "cluster")  # these sections' names begin those of their settings


@dataclass(frozen=True, repr=False)  # it holds secrets
class Settings:
    run: RunOptions
    model: ModelOptions
    fields: FieldNames
    kafka: KafkaOptions
    cluster: ClusterOptions
    given: frozenset[str]  # the names of the settings that were not left to their defaults


@dataclass(frozen=True)
class Setting:
    section: str
    field: str
    type: Any
    default: Any  # msgspec.NODEFAULT if it is required
    description: str
    secret: bool = False  # it has no flag and no TOML key, where others could read it
    in_file: bool = False  # it names a file that holds the field's value

    @property
    def key(self) -> str:
        """Its name in a TOML file."""
        table = f"{self.section}." if self.section in TABLES else ""
        return table + self.field + ("_file" if self.in_file else "")

    @property
    def name(self) -> str:
        return self.key.replace(".", "_")

    @property
    def flag(self) -> str:
        return "--" + self.name.replace("_", "-")

    @property
    def variable(self) -> str:
        return PREFIX + self.name.upper()

    @property
    def choices(self) -> tuple[str, ...]:
        return _choices(self.type)

    def parse(self, value: Any, origin: str, *, from_text: bool) -> Any:
        if self.choices and value not in self.choices:
            hint = _nearest(str(value), self.choices)
            raise SettingError(f"{origin} must be one of {', '.join(self.choices)}{hint}")
        try:
            parsed = msgspec.convert(value, self.type, strict=not from_text)
        except msgspec.ValidationError as error:
            quoted = isinstance(value, str) and not from_text
            raise SettingError(f"{origin} {_requirement(self.type, quoted, error)}") from None
        if isinstance(parsed, float) and not math.isfinite(parsed):
            raise SettingError(f"{origin} must be finite")
        if PATH_SETTING.fullmatch(self.name) and parsed:
            parsed = os.path.expanduser(parsed)
        return read_text(parsed, origin).strip() if self.in_file else parsed


def declared() -> list[Setting]:
    settings = []
    for section, struct in SECTIONS.items():
        for field in msgspec.structs.fields(struct):
            notes = [note for note in get_args(field.type) if isinstance(note, Meta)]
            about = next((note.description for note in notes if note.description), "")
            secret = any((note.extra or {}).get("secret") for note in notes)
            default = field.default
            if field.default_factory is not msgspec.NODEFAULT:
                default = field.default_factory()
            settings.append(Setting(section, field.name, field.type, default, about, secret))
            if secret:
                about = f"A file that holds {settings[-1].variable}."
                settings.append(Setting(section, field.name, Text, None, about, in_file=True))
    return settings


def load(
    flags: Mapping[str, str | None], environment: Mapping[str, str], optional: Iterable[str] = ()
) -> Settings:
    """`flags` holds the text of each flag by its setting's name, and the TOML file as "config".

    A required setting that is `optional`, or that the role does not use, is "" if not given.
    """
    settings = declared()
    values = gather(flags, environment)
    given = frozenset(s.name for s in settings if s.field in values[s.section])
    for field in (*optional, *UNUSED_BY.get(values["run"].get("role", ""), ())):
        values["run"].setdefault(field, "")
    required = [s for s in settings if s.default is msgspec.NODEFAULT]
    missing = [s.flag for s in required if s.field not in values[s.section]]
    if missing:
        verb = "is" if len(missing) == 1 else "are"
        raise SettingError(f"{', '.join(missing)} {verb} required, as in: {EXAMPLE}")
    sections: dict[str, Any] = {name: SECTIONS[name](**values[name]) for name in SECTIONS}
    return Settings(**sections, given=given)


def gather(
    flags: Mapping[str, str | None], environment: Mapping[str, str]
) -> dict[str, dict[str, Any]]:
    """The checked value of every setting that was given, by section and field."""
    settings = declared()
    found: list[tuple[Setting, Any]] = []  # the weakest first
    if config := flags.get("config") or environment.get(CONFIG_VARIABLE):
        found += _from_toml(config, settings)
    found += _from_environment(environment, settings)
    for setting in settings:
        if (text := flags.get(setting.name)) is not None:
            found.append((setting, setting.parse(text, setting.flag, from_text=True)))
    values: dict[str, dict[str, Any]] = {section: {} for section in SECTIONS}
    for setting, value in found:
        values[setting.section][setting.field] = value
    return values


def read_text(path: str, origin: str) -> str:
    """The content of a file that a setting names."""
    try:
        return Path(path).read_text(encoding="utf-8-sig")
    except (OSError, UnicodeDecodeError) as error:
        cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8"
        raise SettingError(f"{origin}: cannot read {path}: {cause}") from None


def _from_toml(path: str, settings: list[Setting]) -> Iterable[tuple[Setting, Any]]:
    try:
        document = msgspec.toml.decode(read_text(os.path.expanduser(path), "--config"))
    except msgspec.DecodeError as error:
        raise SettingError(f"{path} is not valid TOML: {error}") from None
    by_key = {setting.key: setting for setting in settings}
    for outer, content in document.items():
        table = isinstance(content, dict)
        entries = {f"{outer}.{k}": v for k, v in content.items()} if table else {outer: content}
        for key, value in entries.items():
            if (setting := by_key.get(key)) is None:
                raise SettingError(f"{path}: unknown setting {key}{_nearest(key, by_key)}")
            if setting.secret:
                raise SettingError(f"{path}: {key} is secret: set {key}_file or {setting.variable}")
            yield setting, setting.parse(value, f"{path}: {key}", from_text=False)


def _from_environment(
    environment: Mapping[str, str], settings: list[Setting]
) -> Iterable[tuple[Setting, Any]]:
    by_variable = {setting.variable: setting for setting in settings}
    for variable, text in sorted(environment.items()):
        if not variable.startswith(PREFIX) or variable == CONFIG_VARIABLE or not text:
            continue
        if setting := by_variable.get(variable):
            yield setting, setting.parse(text, variable, from_text=True)
        elif not SERVICE_LINK.fullmatch(variable):
            names = [name.removeprefix(PREFIX) for name in (*by_variable, CONFIG_VARIABLE)]
            hint = _nearest(variable.removeprefix(PREFIX), names, PREFIX)
            raise SettingError(f"unknown setting {variable}{hint}")


def _requirement(annotation: Any, quoted: bool, error: msgspec.ValidationError) -> str:
    """What a value must be, in the words of someone who has never met Python's types."""
    kind = inspect.type_info(annotation)
    kind = kind.type if isinstance(kind, inspect.Metadata) else kind
    unquoted = ", without quotes" if quoted else ""
    if isinstance(kind, inspect.BoolType):
        return f"must be true or false{unquoted}"
    if isinstance(kind, inspect.IntType | inspect.FloatType):
        noun = "a whole number" if isinstance(kind, inspect.IntType) else "a number"
        bounds = {"above": kind.gt, "at least": kind.ge, "at most": kind.le}
        limits = [f", {words} {bound:.12g}" for words, bound in bounds.items() if bound is not None]
        return f"must be {noun}{''.join(limits)}{unquoted}"
    return "must not be empty" if "length >= 1" in str(error) else f"is not valid: {error}"


def _nearest(name: str, valid: Iterable[str], prefix: str = "") -> str:
    by_folded = {candidate.casefold(): candidate for candidate in valid}
    close = difflib.get_close_matches(name.casefold(), by_folded, n=1, cutoff=0.5)
    return f"; did you mean {prefix}{by_folded[close[0]]}?" if close else ""


def _choices(annotation: Any) -> tuple[str, ...]:
    if get_origin(annotation) is Literal:
        return get_args(annotation)
    return tuple(choice for part in get_args(annotation) for choice in _choices(part))
