import doctest

from tests.support.daemon import ROOT, Job, sample


def test_the_examples_in_the_manual_run(tmp_path, monkeypatch):
    Job(tmp_path, sample(500)).run()
    monkeypatch.chdir(tmp_path)
    results = doctest.testfile(str(ROOT / "docs" / "python.md"), module_relative=False)
    assert (results.failed, results.attempted > 30) == (0, True)
