"""`streamer demo` as its user sees it."""

import os
import pty
import re
import shlex
import signal
import subprocess

import pytest

from tests.support.daemon import ROOT, STREAMER


@pytest.mark.parametrize("seed", [0, 1])
def test_it_shows_the_alert_its_words_and_the_grown_tree(tmp_path, seed):
    command, environment = [*STREAMER, "demo", f"--seed={seed}"], os.environ | {"TMPDIR": tmp_path}
    shown = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert (shown.returncode, shown.stderr) == (0, "")
    story, _, tree = shown.stdout.partition("The tree")
    assert "synthetic" in story
    wait, name = re.search(
        r"ALERT, after (\d+) such tickets: new class account/(\S+)", story
    ).groups()
    assert 0 < int(wait) < 200
    assert re.search(r"words .*passkey", story) and name in tree
    caught, new, others = map(
        int, re.search(r"took (\d+) of the (\d+).* (\d+) others", tree).groups()
    )
    assert caught > 0.7 * new and others < 0.1 * new
    assert not list(tmp_path.iterdir())


def test_on_a_terminal_it_stays_until_interrupted_and_its_command_works():
    ours, theirs = pty.openpty()
    with (
        subprocess.Popen([*STREAMER, "demo"], cwd=ROOT, stdout=theirs) as demo,
        open(ours) as screen,
    ):
        os.close(theirs)
        try:
            suggested = next(line for line in screen if "classes rename" in line)
            subprocess.run([*STREAMER, *shlex.split(suggested)[1:]], cwd=ROOT, check=True)
            demo.send_signal(signal.SIGINT)
            assert demo.wait(60) == 0
        finally:
            demo.kill()
