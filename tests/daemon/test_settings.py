import subprocess
import sys

import pytest

from streamer import settings
from streamer.cli.run import command
from tests.support.daemon import ROOT, Job

REQUIRED = {"input": "i", "output": "o", "events": "e", "state": "s"}


@pytest.fixture
def load(tmp_path):
    def load(toml="", environment=None, **flags):
        (tmp_path / "c.toml").write_text(toml)
        flags = REQUIRED | {"config": str(tmp_path / "c.toml")} | flags
        return settings.load(flags, environment or {})

    return load


def test_flags_beat_variables_which_beat_the_file(load):
    toml = 'topics = 10\nseed = 1\nmodel = "lbla"\n[fields]\ntext = "body"\n[kafka]\ngroup = "g"'
    variables = {"STREAMER_TOPICS": "20", "STREAMER_SEED": "2", "STREAMER_KEEP_TEXT": "false"}
    chosen = load(toml, variables, topics="30")
    assert (chosen.model.topics, chosen.model.seed, chosen.model.model) == (30, 2, "lbla")
    assert (chosen.fields.text, chosen.kafka.group, chosen.model.keep_text) == ("body", "g", False)
    assert "topics" in chosen.given and "prior" not in chosen.given


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"toml": "topcs = 8"}, "unknown setting topcs; did you mean topics?"),
        ({"toml": "checkpoint-seconds = 8"}, "did you mean checkpoint_seconds?"),
        ({"toml": '[kafka]\ngrop = "g"'}, "did you mean kafka.group?"),
        ({"toml": '[feilds]\ntext = "t"'}, "did you mean fields.text?"),
        ({"toml": 'topics = "8"'}, "at most 4096, without quotes"),
        ({"toml": "topics = "}, "is not valid TOML"),
        ({"environment": {"STREAMER_TOPIC": "8"}}, "did you mean STREAMER_TOPICS?"),
        ({"environment": {"STREAMER_TOPICS": "many"}}, "STREAMER_TOPICS must be a whole number"),
        ({"classifier": "blent"}, "did you mean blend?"),
        ({"topics": "1"}, "--topics must be a whole number, at least 2, at most 4096"),
        ({"checkpoint_seconds": "nan"}, "--checkpoint-seconds must be a number, above 0"),
        ({"state": None}, "--state is required"),
        ({"state": None, "events": None}, "--events, --state are required"),
        ({"keep_text": "no"}, "--keep-text must be true or false"),
        ({"input": ""}, "--input must not be empty"),
        ({"fields_text": "id"}, "both named 'id'"),
        ({"config": "absent.toml"}, "cannot read absent.toml"),
    ],
)
def test_a_mistake_is_refused_by_name(load, given, message):
    with pytest.raises(settings.SettingError) as refusal:
        load(**given)
    assert message in str(refusal.value)


def test_a_tilde_in_a_path_is_the_home_directory(load, monkeypatch):
    monkeypatch.setenv("HOME", "/home/me")
    chosen = load('rejects = "~/bad"', state="~/model", fields_text="~")
    assert (chosen.run.state, chosen.run.rejects) == ("/home/me/model", "/home/me/bad")
    assert chosen.fields.text == "~"


def test_a_true_or_false_flag_may_stand_alone():
    with command.make_context("run", ["--key-is-id", "--input", "-"]) as context:
        assert (context.params["key_is_id"], context.params["keep_text"]) == ("true", None)


def test_the_variables_that_kubernetes_adds_are_not_mistakes(load):
    names = ["SERVICE_HOST", "PORT", "PORT_9100_TCP_ADDR", "LEARNER_SERVICE_PORT_METRICS"]
    assert load(environment={f"STREAMER_{name}": "x" for name in names}) == load()


def test_a_secret_comes_from_a_variable_or_a_file_and_is_never_shown(load, tmp_path):
    (tmp_path / "token").write_text("from-file\n")
    chosen = load(console_token_file=str(tmp_path / "token"))
    assert chosen.run.console_token == "from-file" and "from-file" not in repr(chosen)
    assert load(environment={"STREAMER_KAFKA_SASL_PASSWORD": "123"}).kafka.sasl_password == "123"
    with pytest.raises(settings.SettingError, match="console_token_file") as refusal:
        load('console_token = "hunter2"')
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize(
    ("flag", "message"), [({"topcs": 8}, b"--topics"), ({"model": "lad"}, b"did you mean lda?")]
)
def test_a_mistake_on_the_command_line_exits_2_and_touches_nothing(tmp_path, flag, message):
    finished = Job(tmp_path).execute(**flag)
    assert finished.returncode == 2 and message in finished.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("arguments", [["--help"], ["run", "--help"]])
def test_help_loads_no_numpy(arguments):
    script = "import sys; sys.modules['numpy'] = None; from streamer.cli import main; main()"
    command = [sys.executable, "-c", script, *arguments]
    assert b"Usage" in subprocess.run(command, cwd=ROOT, capture_output=True, check=True).stdout


def test_the_manual_lists_every_setting_with_its_default():
    lines = (ROOT / "docs" / "running.md").read_text().splitlines()
    table = [line.split(" | ") for line in lines[lines.index("## Settings") :]]
    rows = {row[0].strip("|` "): row[1] for row in table if row[0].startswith("| `")}
    for setting in settings.declared():
        assert setting.key in rows
        if isinstance(setting.default, str | int | float):
            assert rows[setting.key].strip("`") == str(setting.default).replace(
                "True", "true"
            ).replace("False", "false")
