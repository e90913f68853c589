"""The studio from end to end, in headless Chromium."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

import fuzzyctl as fz

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=["--disable-gpu"])


@pytest.fixture
def page(browser, address):
    faults = []
    with browser.new_page(viewport={"width": 1400, "height": 850}) as page:
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda r: r.url.startswith(address) or faults.append(r.url))
        page.goto(address)
        expect(page.locator("#surfaces canvas")).to_be_visible()
        yield page
    assert not faults


def text_of(page):
    return page.evaluate("ace.edit('editor').getValue()")


def type_over(page, old, new):
    page.evaluate("old => { const e = ace.edit('editor'); e.find(old); e.focus() }", old)
    page.keyboard.type(new)


def outcome_of(text):
    return f"second_order: cost {fz.simulate('second_order', fz.parse(text)).cost:.4g}"


def save(page):
    page.keyboard.press("Control+s")
    expect(page.locator("#state")).to_have_text("saved")


def test_type_break_mend_and_save(page, path):
    original = path.read_text(encoding="utf-8")
    edited = original.replace("[-5, 5]", "[-1, 1]")
    type_over(page, "-5, 5", "-1, 1")
    expect(page.locator("#outcome")).to_have_text(outcome_of(edited))
    expect(page.locator("#baseline")).to_contain_text(outcome_of(original).split(": ")[1])

    type_over(page, "| high ", "| hihg ")
    expect(page.locator("#remarks")).to_contain_text(re.compile("line 12: .*did you mean 'high'"))
    expect(page.locator(".mark.error")).to_be_visible()
    expect(page.locator("section.stale")).to_have_count(4)
    expect(page.locator("#response canvas")).to_have_count(2)

    type_over(page, "hihg", "high")
    expect(page.locator("section.stale")).to_have_count(0)
    assert path.read_text(encoding="utf-8") == original
    save(page)
    assert path.read_text(encoding="utf-8") == edited


def test_a_drag_edits_the_text_and_is_one_undo(page):
    original = text_of(page)
    peak, end = (page.get_by_title(f"error right {n}").bounding_box() for n in (2, 3))
    page.mouse.move(peak["x"] + 5, peak["y"] + 5)
    page.mouse.down()
    for share, place in ((0.25, r"0\.[45]"), (0.5, r"(1|0\.9)")):
        page.mouse.move(peak["x"] + 5 + share * (end["x"] - peak["x"]), peak["y"], steps=3)
        expect(page.locator("#editor")).to_contain_text(re.compile(rf"triangle\(-2, {place}"))
    page.mouse.up()
    text = text_of(page)
    assert "# reference less y" in text and "# at rest" in text
    assert fz.parse(text)(error=1, y=0) == pytest.approx(0, abs=0.2)
    expect(page.locator("#outcome")).to_have_text(outcome_of(text))
    page.keyboard.press("Control+z")
    assert text_of(page) == original
    page.keyboard.press("Control+Shift+z")
    assert text_of(page) == text


def test_cells_typed_faster_than_they_are_drawn_are_all_saved(page, path):
    page.locator("#tables input").first.click()
    for value, key in (("-", "Tab"), ("more", "Tab"), ("less", "Control+s")):
        page.keyboard.type(value)
        page.keyboard.press(key)
    expect(page.locator("#editor")).to_contain_text(re.compile(r"right +\| less"))
    expect(page.locator("#state")).to_have_text("saved")
    assert "| -     | more |\n| right     | less  | same |" in path.read_text(encoding="utf-8")


def test_a_deleted_file_can_be_saved_again(page, path):
    path.unlink()
    expect(page.locator("#notice")).to_contain_text("cannot read")
    page.click("#save")
    expect(page.locator("#state")).to_have_text("saved")
    expect(page.locator("#notice")).to_be_empty()
    assert path.read_text(encoding="utf-8") == text_of(page)


def test_cells_gaps_sliders_and_the_scrubber(page):
    cell = page.locator("#tables td").last
    page.locator("#time").fill("4")  # the reference has just stepped to 1, and y is still 0
    expect(page.locator("#fired output")).to_have_text(["0.25"] * 4)
    expect(cell).to_have_css("background-color", re.compile(r"181, 140, 0\.37"))
    expect(page.locator(".mark.fired")).to_have_count(4)

    for name in ("error", "y"):
        page.get_by_label(name, exact=True).fill("2")
    expect(page.locator("#fired")).to_contain_text("u = 5")

    for value, place, message in (("mor", "#notice", "'more'"), ("-", "#remarks", "gap: no rule")):
        cell.locator("input").fill(value)
        page.keyboard.press("Enter")
        expect(page.locator(place)).to_contain_text(message)
    assert "| high      | more  | -    |" in text_of(page)
    expect(page.locator("#fired")).to_have_text("u: no rule fires")


def test_a_tuning_is_dropped_or_accepted(page, path):
    original = text_of(page)
    for choice in ("#drop", "#accept"):
        assert text_of(page) == original
        page.click("#tune")
        page.click(choice, timeout=120_000)
    save(page)
    assert "# at rest" in path.read_text(encoding="utf-8")
    tuned, before = (fz.simulate("second_order", m).cost for m in (path, fz.parse(original)))
    assert tuned < before


def test_changes_on_disk_appear_but_never_replace_an_edit(page, path):
    theirs = text_of(page).replace("under", '"<img src=x>"')
    path.write_text(theirs, encoding="utf-8")
    expect(page.locator("#terms")).to_contain_text("<img src=x>")
    assert page.locator("main img").count() == 0

    type_over(page, "Holds", "Keeps")
    path.write_text(theirs + "# newer\n", encoding="utf-8")
    expect(page.locator("#conflict")).to_be_visible()
    page.click("#save")
    expect(page.locator("#notice")).to_contain_text("newer change")
    assert "Keeps" in text_of(page)
    page.click("#reload")
    expect(page.locator("#state")).to_have_text("saved")
    assert text_of(page) == path.read_text(encoding="utf-8") == theirs + "# newer\n"
    page.locator("#editor").click()
    page.keyboard.press("Control+z")
    assert text_of(page) == theirs.replace("Holds", "Keeps")


def test_names_that_look_like_markup_stay_text(page, path):
    original, name = path.read_text(encoding="utf-8"), '"<u>x</u>"'
    renamed = re.sub(r"\b(u|low|error)\b", lambda word: name.replace("x", word[0]), original)
    path.write_text(renamed, encoding="utf-8")
    expect(page.locator("#fired")).to_contain_text("<u>u</u> =")
    expect(page.locator("#remarks")).to_contain_text("<u>error</u>")
    expect(page.locator("u")).to_have_count(0)

    type_over(page, "| more", "| " + name)
    page.locator(".ace_error").first.hover()
    expect(page.locator(".ace_gutter-tooltip")).to_contain_text("<u>x</u>")
    expect(page.locator("u")).to_have_count(0)
