import pytest

from streamer.classes.layout import Layout
from streamer.classes.tree import ROOT, Tree, TreeError
from tests.support.model import stored


def tree_of(*labels, limit=100):
    tree = Tree(limit)
    return tree, *map(tree.ensure, labels)


def test_labels_match_in_any_case_and_keep_their_first_spelling():
    tree, refund, again = tree_of("Billing/Refund", "BILLING/refund")
    assert refund == again
    assert tree.label(tree.ensure("billing/invoice")) == "Billing/invoice"


def test_a_label_that_does_not_fit_creates_none_of_its_ancestors():
    tree, a = tree_of("a", limit=3)
    with pytest.raises(TreeError, match="full at 3 classes"):
        tree.ensure("x/y/z")
    assert len(tree) == 2
    tree.ensure("x/y")
    assert tree.full
    assert tree.ensure("A") == a


def test_former_names_reach_a_class_and_its_children_after_a_restore():
    tree, refund, support = tree_of("billing/refund", "support")
    billing = tree.find("billing")
    tree.move(billing, ROOT, "payments")
    tree.move(refund, support, "money-back")
    copy = Tree(100)
    copy.restore(stored(tree.state()))
    for label in ("billing/refund", "payments/refund", "support/money-back"):
        assert copy.ensure(label) == refund
    assert copy.label(copy.ensure("billing/invoice")) == "payments/invoice"


def test_a_present_name_wins_over_a_former_or_merged_one():
    tree, a, b, c, d = tree_of("a", "b", "c", "d")
    tree.move(d, ROOT, "e")
    tree.merge(c, d)
    tree.move(a, ROOT, "d")
    tree.move(b, ROOT, "c")
    assert (tree.ensure("d"), tree.ensure("c")) == (a, b)


def test_merging_hands_over_children_and_joins_those_of_one_name():
    tree, refund, card, twin = tree_of("billing/refund", "billing/card", "payments/Refund")
    tree.merge(tree.find("billing"), tree.find("payments"))
    assert tree.survivor(refund) == twin == tree.ensure("billing/refund")
    assert tree.label(card) == "payments/card"
    assert tree.ensure("billing/card") == card


def test_merging_into_a_descendant_lifts_it():
    tree, child = tree_of("a/b")
    tree.merge(tree.find("a"), child)
    assert tree.label(child) == "a"
    assert tree.find("a") == tree.find("a/b") == child


def test_a_branch_takes_over_a_labelled_class_and_answers_to_both_names():
    tree, _, labelled = tree_of("billing/refund", "account/passkey")
    branch = tree.add_branch(tree.find("billing"))
    assert tree.label(branch) == "billing/new-1"
    tree.name_after(branch, labelled)
    assert (tree.label(branch), tree.nodes[branch].status) == ("account/passkey", "known")
    assert tree.ensure("account/passkey") == tree.ensure("billing/new-1") == branch


def test_a_branch_is_not_named_after_its_own_child():
    tree = Tree(10)
    branch = tree.add_branch(ROOT)
    child = tree.ensure("new-1/x")
    tree.name_after(branch, child)
    assert tree.label(child) == "new-1/x"


def test_a_branch_never_takes_a_name_that_a_label_has():
    tree, labelled = tree_of("New-1")
    assert tree.label(tree.add_branch(ROOT)) == "new-2"
    assert tree.ensure("new-1") == labelled


def test_a_guess_is_right_at_or_below_its_label():
    tree, deep, flat = tree_of("a/b/c", "d")
    top = tree.find("a")
    right = Layout(tree).right([deep, top, deep, flat, flat], [deep, deep, top, deep, -1])
    assert right.tolist() == [True, True, False, False, False]
