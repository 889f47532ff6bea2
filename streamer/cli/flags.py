"""Command-line flags made from the declared settings."""

from collections.abc import Container

import click
import msgspec

from streamer import settings


def setting_flags(sections: Container[str] = settings.SECTIONS) -> list[click.Parameter]:
    """Each passes its text, or None, under the setting's name: `settings` does the checking."""
    config = click.Option(["--config"], metavar="FILE", help="A TOML file of settings.")
    chosen = [s for s in settings.declared() if s.section in sections and not s.secret]
    return [config, *map(_flag, chosen)]


def _flag(setting: settings.Setting) -> click.Option:
    notes = [setting.description]
    if setting.choices:
        notes.append(f"One of {', '.join(setting.choices)}.")
    if setting.default is msgspec.NODEFAULT:
        notes.append("[required]")
    elif setting.default is not None:
        notes.append(f"[default: {msgspec.json.encode(setting.default).decode()}]")
    metavar = {bool: "true|false", int: "N", float: "X"}.get(type(setting.default), "TEXT")
    names, about = [setting.flag, setting.name], " ".join(notes)
    if isinstance(setting.default, bool):  # given alone, it means true
        return click.Option(names, metavar=metavar, help=about, is_flag=False, flag_value="true")
    return click.Option(names, metavar=metavar, help=about)
