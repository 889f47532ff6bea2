"""Each way of installing gives a working command, away from the checkout."""

import os
import shutil
import subprocess
import sys
import venv
import zipfile
from pathlib import Path

import pytest

from tests import needs
from tests.support.daemon import ROOT, Job, sample

pytestmark = pytest.mark.timeout(900)


def call(*command, cwd):
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONPATH"}
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    """The files that git does not ignore, as they are now, in a repository of their own."""
    git, folder = needs.program("git"), tmp_path_factory.mktemp("repository")
    if not (ROOT / ".git").exists():
        needs.missing("a git checkout")
    listed = call(git, "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in listed.split("\0"):
        if (ROOT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    call(git, "init", cwd=folder)
    call(git, "add", ".", cwd=folder)
    author = "-c", "user.name=test", "-c", "user.email=test@localhost", "-c", "commit.gpgsign=false"
    call(git, *author, "commit", "-m", "Everything", cwd=folder)
    return folder


def check_installs_and_runs(requirement, folder):
    venv.create(folder / "venv")
    python = folder / "venv/bin/python"
    call(sys.executable, "-m", "pip", "--python", python, "install", requirement, cwd=folder)
    job = Job(folder, sample(600))
    call(folder / "venv/bin/streamer", *job.arguments(), cwd=folder)
    latest = zip(sample(600)[-100:], job.predictions()[500:], strict=True)
    assert sum(ticket["kind"] == answer["label"] for ticket, answer in latest) > 85
    where = "import streamer; streamer.LDA, streamer.SOLHS; print(streamer.__file__)"
    assert Path(call(python, "-c", where, cwd=folder)).is_relative_to(folder)


def test_a_wheel_made_from_the_sdist(repository, tmp_path):
    """Installing an sdist is building this wheel, so one compilation tests both."""
    call(sys.executable, "-m", "build", "--outdir", tmp_path, cwd=repository)
    [wheel] = tmp_path.glob("*.whl")
    names = set(zipfile.ZipFile(wheel).namelist())
    assert names >= set(call("git", "ls-files", "streamer", cwd=repository).split())
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"streamer"}
    check_installs_and_runs(wheel, tmp_path)


def test_a_git_url(repository, tmp_path):
    check_installs_and_runs(f"git+{repository.as_uri()}", tmp_path)
