import re

import pytest
from playwright.sync_api import expect

from tests.support.browser import chromium, tab
from tests.support.daemon import sample
from tests.support.live import HOSTILE, TOKEN, Live, tickets_with_a_new_kind, token_file


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with tab(browser) as page:
        yield page


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()
    return page.get_by_role("main")


def tab_to(page, target):
    for _ in range(40):
        page.keyboard.press("Tab")
        if target.evaluate("element => element === document.activeElement"):
            return
    pytest.fail(f"the Tab key never reaches {target}")


def test_empty_pages_say_what_to_do_then_fill_without_a_reload(page, tmp_path):
    hosts = set()
    page.on("request", lambda request: hosts.add(request.url.split("/")[2]))
    with Live(tmp_path).running() as daemon:
        page.goto(daemon.url)
        expect(visit(page, "Accuracy")).to_contain_text("No label has been scored yet")
        expect(visit(page, "Topics")).to_contain_text("No topics yet")
        expect(visit(page, "Activity")).to_contain_text("Nothing was rejected")
        expect(visit(page, "Classes")).to_contain_text("The tree is empty")
        daemon.feed(sample(1500))
        daemon.feed(b"{broken\n")
        expect(page.get_by_role("row", name="card-declined")).to_be_visible()
        expect(visit(page, "Accuracy")).to_contain_text("Most confused pairs")
        expect(page.get_by_role("img", name="Accuracy over time")).to_be_visible()
        expect(visit(page, "Topics")).to_contain_text("invoice")
        expect(visit(page, "Activity")).to_contain_text("not JSON")
    expect(page.get_by_role("alert")).to_contain_text("The daemon does not answer")
    expect(page.get_by_role("main")).to_contain_text("not JSON")
    assert hosts == {daemon.console}


def test_a_new_class_is_reviewed_and_named_with_the_keyboard_alone(page, grown):
    branch = grown.new_branch()
    page.goto(grown.url)
    expect(page.get_by_role("heading", level=1)).to_have_text("1 new class awaits review")
    tab_to(page, page.get_by_role("link", name="Review"))
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_contain_text(branch["label"])
    expect(page.locator(".words")).to_contain_text("passkey")
    expect(page.locator(".examples")).to_contain_text("passkey")
    expect(page.locator(".tile", has_text="Nearest known class")).to_contain_text("account/")
    expect(page.get_by_role("img", name="Share of records over time")).to_be_visible()

    tab_to(page, page.get_by_label("name it"))
    page.keyboard.type("pass")
    records = page.locator(".tile strong").first
    before, examples = records.text_content(), page.locator(".examples").text_content()
    grown.feed(sample(300, seed=1, warm_up=0, new_kind_from=0))
    expect(records).not_to_have_text(before)  # an update keeps the focus and what has been typed
    assert page.locator(".examples").text_content() == examples
    page.keyboard.type("key\n")
    expect(page.get_by_role("heading", level=1)).to_have_text("account/passkey")
    assert grown.class_id("account/passkey") == branch["class_id"]
    expect(visit(page, "Activity")).to_contain_text(f"was {branch['label']}")


def test_a_branch_is_merged_moved_and_dismissed_and_each_is_undone(page, grown):
    branch = grown.new_branch()
    page.goto(f"{grown.url}/#/classes/{branch['class_id']}")
    title = page.get_by_role("heading", level=1)
    steps = [
        ("Merge", "part of a known class", "Account/Password", "account/password"),
        ("Move", "another parent", "billing", "billing/new-"),
        ("Dismiss", None, None, "dismissed"),
    ]
    for button, field, value, outcome in steps:
        if field:
            page.get_by_label(field).fill(value)
        page.get_by_role("button", name=button).click()
        expect(title).to_contain_text(outcome)
        page.get_by_role("button", name="Undo").click()
        expect(title).to_have_text(f"{branch['label']}new")

    page.get_by_label("name it").fill("password")
    page.get_by_role("button", name="Rename").click()
    expect(page.get_by_role("status")).to_contain_text("already has that name")


def test_a_text_is_tried_and_its_deciding_words_are_shown(page, taught):
    page.goto(f"{taught.url}/#/try")
    page.get_by_label("Text").fill("Please refund my money")
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("billing/refund")
    expect(page.get_by_role("row").nth(1)).to_contain_text(re.compile(r"refund.*\+"))
    page.get_by_label("Text").fill('{"counts": {"invoice": 2}}')
    page.keyboard.press("Enter")
    expect(page.locator(".verdict")).to_contain_text("billing/invoice")


def test_the_tree_is_filtered_and_a_missing_class_is_explained(page, taught):
    page.goto(taught.url)
    expect(page.get_by_role("row")).to_have_count(12)
    page.keyboard.type("/refund")
    expect(page.get_by_role("row")).to_have_text(
        [re.compile("Class"), re.compile("billing/refund")]
    )
    page.goto(f"{taught.url}/#/classes/999")
    expect(page.get_by_role("main")).to_contain_text("There is no class 999")


def test_a_large_tree_starts_folded_and_every_class_can_be_reached(page, tmp_path):
    labels = [f"group{i // 100}/kind{i}" for i in range(500)]
    with Live(tmp_path).running() as daemon:
        daemon.feed([{"counts": {label: 1}, "label": label} for label in labels])
        page.goto(daemon.url)
        expect(page.get_by_role("row")).to_have_count(1 + 5)
        tab_to(page, page.get_by_role("button", name="Classes below group4"))
        page.keyboard.press("Enter")
        expect(page.get_by_role("row")).to_have_count(1 + 5 + 100)

        tab_to(page, page.get_by_role("link", name="kind400"))
        daemon.api("curate", {"action": "rename", "class_id": 2, "name": "above/it"})
        expect(page.get_by_role("row")).to_have_count(1 + 6 + 100)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("group4/kind400")

        page.get_by_label("Merge it").fill("KIND499")
        expect(page.locator("datalist option")).to_have_attribute("value", "group4/kind499")


def test_a_link_leads_to_its_class_after_the_token_is_given(page, tmp_path):
    with Live(tmp_path, console_token_file=token_file(tmp_path)).running() as daemon:
        daemon.feed([{"text": "rain", "label": "weather"}])
        page.goto(f"{daemon.url}/#/classes/1")
        page.get_by_label("Token").fill("wrong")
        page.keyboard.press("Enter")
        expect(page.get_by_role("status")).to_contain_text("not the console's token")
        page.get_by_label("Token").fill(TOKEN)
        page.keyboard.press("Enter")
        expect(page.get_by_role("heading", level=1)).to_have_text("weather")


def test_markup_and_control_characters_stay_text(page, tmp_path):
    records = tickets_with_a_new_kind()
    for record in records:
        record["text"] = f"{HOSTILE} {record['text']}"
        if "label" in record:
            record["label"] = record["label"].replace("account", HOSTILE)
    shown = r'<img src=x onerror="document.title=1">\x1b[2J\u202e'
    with Live(tmp_path).running() as daemon:
        daemon.feed(records)
        page.goto(f"{daemon.url}/#/classes/{daemon.new_branch()['class_id']}")
        expect(page.locator(".examples")).to_contain_text(shown)
        for name in ("Classes", "Accuracy", "Activity"):
            main = visit(page, name)
            expect(main).to_contain_text(shown)
            expect(main.locator("img")).to_have_count(0)
