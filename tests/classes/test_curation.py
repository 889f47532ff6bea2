import contextlib

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from streamer.classes.commands import Command, Dismiss, Merge, Move, Rename, Undo
from streamer.classes.curation import Curator
from streamer.classes.tree import ROOT, Tree, TreeError, UnknownClass
from tests.support.model import stored

BILLING, REFUND, INVOICE, SHIPPING, LOST, TWIN, BRANCH = range(1, 8)


def curated():
    tree = Tree(100)
    for label in ("billing/refund", "billing/invoice", "shipping/lost", "shipping/refund"):
        tree.ensure(label)
    tree.add_branch(BILLING)
    return tree, Curator(tree, lambda class_id: False)


def test_commands_are_read_from_json():
    text = b'{"action": "rename", "class_id": 7, "name": "chargeback"}'
    assert msgspec.json.decode(text, type=Command) == Rename(7, "chargeback")


def test_renaming_a_branch_makes_it_known():
    tree, curator = curated()
    assert curator.apply(Rename(BRANCH, " Charge  back ")) == {
        "type": "class_renamed",
        "class_id": BRANCH,
        "label": "billing/Charge back",
        "former_label": "billing/new-1",
        "reason": "curation",
    }
    assert tree.nodes[BRANCH].status == "known"


def test_renaming_to_a_path_moves_the_class_and_creates_its_parents():
    tree, curator = curated()
    curator.apply(Rename(BRANCH, "account/login/passkey"))
    assert tree.label(BRANCH) == "account/login/passkey"


def test_a_rename_may_change_only_the_letter_case():
    tree, curator = curated()
    curator.apply(Rename(BILLING, "Billing"))
    assert tree.label(REFUND) == "Billing/refund"


@pytest.mark.parametrize(
    ("command", "refusal"),
    [
        (Rename(ROOT, "x"), "root"),
        (Rename(REFUND, " / "), "empty"),
        (Rename(REFUND, "x" * 600), "longer than"),
        (Rename(REFUND, "INVOICE"), r"billing/invoice \(class 3\) already has that name; merge"),
        (Rename(REFUND, "refund"), "already has that name"),
        (Rename(BILLING, "billing/more/general"), "below itself"),
        (Move(BILLING, REFUND), "below itself"),
        (Move(BILLING, BILLING), "below itself"),
        (Move(REFUND, BILLING), "already there"),
        (Move(REFUND, SHIPPING), "already has that name"),
        (Merge(REFUND, REFUND), "itself"),
        (Merge(BILLING, REFUND), "below it"),
        (Merge(REFUND, ROOT), "root"),
        (Dismiss(REFUND), "labelled or declared"),
        (Undo(), "nothing to undo"),
    ],
)
def test_a_refusal_says_why_and_changes_nothing(command, refusal):
    tree, curator = curated()
    before = tree.state()
    with pytest.raises(TreeError, match=refusal):
        curator.apply(command)
    assert tree.state() == before
    assert curator.undoable is None


@pytest.mark.parametrize("command", [Dismiss(-1), Rename(8, "x"), Merge(2, 10**30), Move(2, -1)])
def test_unknown_ids_are_told_apart(command):
    with pytest.raises(UnknownClass):
        curated()[1].apply(command)


def test_merged_and_dismissed_classes_take_nothing_in():
    _, curator = curated()
    curator.apply(Merge(INVOICE, REFUND))
    curator.apply(Dismiss(BRANCH))
    with pytest.raises(TreeError, match="merged into billing/refund"):
        curator.apply(Rename(INVOICE, "x"))
    with pytest.raises(TreeError, match="dismissed"):
        curator.apply(Merge(LOST, BRANCH))


def test_undo_survives_a_restore_and_keeps_classes_made_since():
    tree, curator = curated()
    curator.apply(Merge(BILLING, SHIPPING))
    later = tree.ensure("other")
    copy = Curator(tree, lambda class_id: False)
    copy.restore(stored(curator.state()))
    assert copy.apply(Undo())["undone"] == "merge billing into shipping"
    assert [tree.find(label) for label in ("billing/refund", "other")] == [REFUND, later]
    assert tree.label(BRANCH) == "billing/new-1"


def test_undo_is_refused_once_discovery_has_changed_the_class():
    tree, curator = curated()
    curator.apply(Move(BRANCH, SHIPPING))
    tree.merge(BRANCH, LOST)
    with pytest.raises(TreeError, match="changed since"):
        curator.apply(Undo())


def test_undo_leaves_a_status_that_the_action_did_not_touch():
    tree, curator = curated()
    curator.apply(Move(BRANCH, SHIPPING))
    tree.set_status(BRANCH, "retired")
    curator.apply(Undo())
    assert (tree.label(BRANCH), tree.nodes[BRANCH].status) == ("billing/new-1", "retired")


ids = st.integers(0, 8)
names = st.sampled_from(["refund", "billing", "x", "shipping/x", "x/y", "billing/refund/z"])
commands = st.one_of(
    st.builds(Rename, ids, names),
    st.builds(Move, ids, ids),
    st.builds(Merge, ids, ids),
    st.builds(Dismiss, ids),
)


@given(st.lists(commands, max_size=20))
def test_any_actions_keep_labels_unique_and_can_all_be_undone(actions):
    tree, curator = curated()
    original = tree.state()["nodes"]
    for action in actions:
        with contextlib.suppress(TreeError):
            curator.apply(action)
        live = [i for i in range(1, len(tree)) if tree.survivor(i) == i]
        assert [tree.find(tree.label(i)) for i in live] == live
    while curator.undoable:
        curator.apply(Undo())
    assert tree.state()["nodes"][: len(original)] == original
