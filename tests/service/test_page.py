"""The page at `/`, in Chromium."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from serving import TIMEOUT

CAPITAL = "answer(capital(loc_2(stateid('tasmania'))))"
expect.set_options(timeout=1000 * TIMEOUT / 4)


@pytest.fixture(scope="module")
def browser():
    if not (path := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("chromium is not on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@pytest.fixture(scope="module")
def phone_tab(browser):
    return browser.new_page(viewport={"width": 360, "height": 740})


@pytest.fixture
def page(phone_tab, service):
    """It must raise no error, violate no content policy, and request only its own server."""
    errors, urls = [], []
    phone_tab.on("pageerror", lambda error: errors.append(error))
    phone_tab.on("console", lambda x: "Content Security" in x.text and errors.append(x.text))
    phone_tab.on("request", lambda request: urls.append(request.url))
    phone_tab.goto(service.url)
    yield phone_tab
    assert errors == []
    assert all(url.startswith((service.url, "data:")) for url in urls)
    assert phone_tab.evaluate("document.documentElement.scrollWidth") <= 360


def test_a_keyboard_reaches_the_form_tree_answer_and_candidates(page, parser):
    expect(page.get_by_label("Sentence")).to_be_focused()
    page.keyboard.type("What is the capital of Tasmania, mate?")
    page.keyboard.press("Enter")
    expect(page.locator("#words .unknown")).to_have_text("mate")
    expect(page.locator("#form")).to_have_text(CAPITAL)
    expect(page.locator("#words .name")).to_have_text("Tasmania")
    expect(page.locator("#answer")).to_contain_text("hobart")
    page.wait_for_function("() => document.getElementById('tree').naturalWidth > 100")
    parses = parser.parse(page.input_value("#sentence"), k=5, min_confidence=0)
    expect(page.locator("#confidence")).to_contain_text(f"confidence {parses[0].confidence:.1%}")
    expect(page.locator("#candidates code")).to_have_text([parse.form for parse in parses])

    page.locator("#tree-frame").focus()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#form")).to_have_text(parses[1].form)


def test_a_suggestion_is_parsed(page, parser):
    suggestion = page.locator("#suggestions button").first
    expect(suggestion).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#form")).to_have_text(parser.parse(suggestion.inner_text()).form)


def test_a_refusal_and_an_invalid_option_are_explained(page, parser):
    page.fill("#sentence", "play some jazz")
    expect(page.locator("#refusal")).to_contain_text(parser.parse("play some jazz").reason)
    page.get_by_text("Options").click()
    page.fill("#lang", "english!")
    expect(page.get_by_role("alert")).to_contain_text("must be a language code")
    expect(page.locator("#result")).to_be_hidden()


@pytest.mark.parametrize(
    ("sentence", "direction"),
    [
        ("<img src=x onerror=alert(1)><b>rivers</b> &amp; </text></svg>", "ltr"),
        ("😀 𝒳 rivers of Tasmania", "ltr"),
        ("پایتخت تاسمانی کجاست؟", "rtl"),
        ("เมืองหลวงของรัฐแทสเมเนียคืออะไร" * 3, "ltr"),
    ],
)
def test_text_is_shown_as_typed(page, sentence, direction):
    page.fill("#sentence", sentence)
    page.keyboard.press("Enter")
    expect(page.locator("#words")).to_have_text(sentence)
    expect(page.locator("#words")).to_have_css("direction", direction)
    expect(page.locator("main b, main img:not(#tree), main svg")).to_have_count(0)
    expect(page.locator("#words .name")).to_have_text(["Tasmania"] * ("Tasmania" in sentence))
