import json

from tests.support.daemon import Job, sample
from tests.support.live import HOSTILE, TOKEN, Live, command, tickets_with_a_new_kind, token_file
from tests.support.prometheus import free_address


def classes(daemon, *arguments):
    result = command("classes", *arguments, "--console", daemon.console)
    return result.stdout if result.returncode == 0 else result.stderr


def test_a_branch_is_shown_dismissed_and_brought_back(grown):
    branch = grown.new_branch()
    assert "awaiting review" in classes(grown, "list")
    assert "passkey" in classes(grown, "show", branch["class_id"])
    assert classes(grown, "dismiss", branch["label"]) == f"Dismissed {branch['label']}.\n"
    assert grown.classes()[branch["label"]]["status"] == "dismissed"
    assert classes(grown, "undo") == f"Undone: dismiss {branch['label']}.\n"
    assert grown.new_branch() == branch


def test_classes_are_renamed_moved_and_merged(taught):
    before = list(taught.classes())
    steps = {
        ("rename", "Billing/Refund", "2"): "Renamed billing/refund to billing/2.",
        ("move", "billing/2", "/"): "Moved billing/2 to 2.",
        ("merge", "/2", "billing/invoice"): "Merged 2 into billing/invoice.",
    }
    for arguments, report in steps.items():
        if arguments[0] == "merge":
            assert "both an id and a label" in classes(taught, "merge", "2", "billing/invoice")
        assert classes(taught, *arguments) == report + "\n"
    for _ in steps:
        taught.api("curate", {"action": "undo"})
    assert [row["label"] for row in json.loads(classes(taught, "list", "--json"))] == before


def test_mistakes_get_one_line_that_helps(taught):
    assert classes(taught, "show", "refund") == (
        "Error: there is no class refund; did you mean billing/refund?\n"
    )
    assert "give --console" in command("classes", "list").stderr
    assert "is the daemon running" in command("classes", "undo", "--console", free_address()).stderr
    assert (
        "not a streamer console" in command("classes", "list", "--console", taught.metrics).stderr
    )


def test_the_token_and_address_come_from_the_environment(tmp_path):
    with Live(tmp_path, console_token_file=token_file(tmp_path)).running() as daemon:
        assert "STREAMER_CONSOLE_TOKEN" in classes(daemon, "list")
        variables = {"STREAMER_CONSOLE": daemon.url, "STREAMER_CONSOLE_TOKEN": TOKEN}
        assert "The tree is empty" in command("classes", "list", **variables).stdout


def test_inspect_prints_the_tree_new_classes_and_topics_without_a_daemon(tmp_path):
    job = Job(tmp_path, tickets_with_a_new_kind()).run()
    summary, tree, branch, topics = command("inspect", job.state).stdout.split("\n\n")
    assert summary.startswith("6,000 records")
    assert "    refund  " in tree
    assert "passkey" in branch
    assert "invoice" in topics


def test_inspect_prints_no_control_characters(tmp_path):
    job = Job(tmp_path, [*sample(50), {"counts": {HOSTILE: 9}, "label": HOSTILE}]).run()
    plain, as_json = (command("inspect", job.state, *flag).stdout for flag in ([], ["--json"]))
    assert r"\x1b[2J\u202e" in plain
    assert HOSTILE in [row["label"] for row in json.loads(as_json)["classes"]]
    assert (plain + as_json).replace("\n", "").isprintable()


def test_inspect_says_when_there_is_no_state(tmp_path):
    result = command("inspect", tmp_path)
    assert (result.returncode, result.stderr) == (1, f"Error: {tmp_path} holds no checkpoint\n")
