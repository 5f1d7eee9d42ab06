"""The page in Chromium."""

import copy
import json
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from fspl_tpot import FSPLSearch, FSPLSelector, model_report, selection_report

MARKUP = '</script><img src=x onerror="document.title=1"> & {{ 7 }}'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
ROWS, NAMES = "#features tbody tr", "#features tbody th"


@pytest.fixture(scope="module")
def report():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(240, 5)), columns=["tau", "age", "weak", "noise", "site"])
    X[MARKUP] = rng.choice([MARKUP, "plain"], 240)
    y = 2 * X["tau"] + X["age"] + 0.8 * X["weak"] + 3 * (X[MARKUP] == MARKUP)
    X = X.assign(ptau=X["tau"] * 12, hum=-X["noise"], unit=1.0, patient=[f"p{i}" for i in X.index])
    selector = FSPLSelector(
        max_features=4, always_keep=["site"], feature_groups={MARKUP: [MARKUP]}, k=3
    )
    return selection_report(X, np.where(y > 2, MARKUP, "well"), selector=selector, title=MARKUP)


@pytest.fixture(scope="module")
def wide_report(report):
    """5,000 features, of which 60 are kept."""
    wide, count = copy.copy(report), 5000
    rows = report.columns.loc[["tau", "noise"]].iloc[(np.arange(count) >= 60).astype(int)]
    names = [f"gene_{count - i}" for i in range(count)]
    wide.columns = rows.assign(rank=np.arange(count) + 1).set_axis(names)
    lists = report._found.lists.rename({10: count})
    curve = report.curve.set_axis(lists.index, axis=1)
    wide._found = replace(report._found, order=np.arange(count), lists=lists, curve=curve)
    return wide


@pytest.fixture(scope="module")
def browser():
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def open_page(browser, tmp_path):
    """Opens HTML, and fails if the page raises an error or loads anything."""
    path, faults = tmp_path / "report.html", []

    def show(text, **options):
        page = browser.new_page(**options)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    yield show
    for context in browser.contexts:
        context.close()
    assert not faults


def test_the_verdict_comes_first_the_method_last_and_text_stays_text(report, open_page):
    page = open_page(report.to_html())
    expect(page.locator("h1 + p")).to_have_text(report.verdict)
    expect(page.locator("#selected")).to_have_text(f"{report.scores['selected'].mean():.3f}")
    expect(page.locator("#interval")).to_contain_text("{:.3f} to {:.3f}".format(*report.interval))
    expect(page.locator("#meaning")).to_contain_text("ROC AUC is 0.5 for guessing")
    expect(page.locator("#warnings")).to_contain_text("identifier or free text: 'patient'")
    expect(page.locator(".pictures figure")).to_have_count(len(report.columns.query("kept")))
    expect(page.locator("h2").last).to_have_text("The method")
    expect(page.locator("h2 + p").last).to_contain_text(report.selector.best_spec_.describe())
    for place in ("h1", ".pictures", "#groups", "#features"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_every_outcome_and_every_set_of_copies_can_be_listed(report, open_page):
    page, columns = open_page(report.to_html()), report.columns.sort_values("rank")
    page.fill("#search", "age")
    cells = page.locator(ROWS).first.locator("td").all_inner_texts()
    importance, frequency = columns.loc["age", ["importance", "frequency"]]
    assert cells[1:4] == [f"{importance:.0%}", "< 0.001", f"{frequency:.0%}"]
    assert columns.loc["age", "reason"] in cells[-1]
    page.fill("#search", "")
    for outcome, names in {
        "Kept": columns.index[columns["kept"]],
        "Dropped": columns.index[~columns["kept"]],
        "Kept on request": ["site"],
        "Dropped as constant": ["unit"],
        "Dropped as an identifier or free text": ["patient"],
        "Dropped as a copy of another feature": columns["duplicates"].dropna().index,
    }.items():
        page.select_option("#outcome", outcome)
        expect(page.locator(NAMES)).to_have_text(list(names))
    expect(page.locator(ROWS)).to_contain_text(["copy of 'tau'", "It repeats 'noise'"])
    page.fill("#search", "age")
    expect(page.locator("#shown")).to_contain_text("The filter hides 1 feature that matches.")
    page.select_option("#outcome", "")
    page.fill("#search", "Tau ")
    expect(page.locator(NAMES)).to_have_text(["tau", "ptau"])


def test_another_size_is_picked_by_keyboard_and_copied(report, open_page):
    page = open_page(report.to_html(), viewport={"width": 390, "height": 700})
    kept = report.selector.get_feature_names_out()
    assert set(json.loads(page.input_value("#list"))) == set(kept)
    page.keyboard.press("Tab")
    page.keyboard.press("ArrowRight")
    size = min(size for size in report.curve if size > len(kept))
    expect(page.locator("#picked")).to_contain_text(
        f"{size}: ROC AUC {report.curve[size].mean():.3f}"
    )
    page.click("#copy")
    page.focus("#search")
    page.keyboard.press("ControlOrMeta+v")
    assert set(json.loads(page.input_value("#search"))) == set(
        report.columns.query("rank <= @size").index
    )
    page.fill("#search", "")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert page.locator("#curve text").first.bounding_box()["height"] >= 12


def test_a_list_that_the_folds_disagree_with_has_a_warning(report, open_page):
    doubted, lists = copy.copy(report), report._found.lists.assign(agreement=1.0)
    lists.loc[2, "agreement"] = 0.25
    doubted._found = replace(report._found, lists=lists)
    page = open_page(doubted.to_html())
    expect(page.locator("#doubt")).to_be_empty()
    page.click("label:has([value='2'])")
    expect(page.locator("#doubt")).to_contain_text("resampling changes about 75% of it")


def test_a_wide_table_is_paged_searched_and_printed(wide_report, open_page):
    page = open_page(wide_report.to_html())
    assert page.locator("*").count() < 2000
    page.press("#next", "Enter")
    expect(page.locator("#next")).to_be_focused()
    expect(page.locator("#next")).to_be_in_viewport()
    expect(page.locator("#shown")).to_have_text("26 to 50 of 5,000")
    page.fill("#search", "gene_2")
    expect(page.locator(NAMES).first).to_have_text("gene_2")

    page.select_option("#outcome", "Dropped")
    page.goto("about:blank")
    page.go_back()
    assert page.input_value("#search") == page.input_value("#outcome") == ""
    expect(page.locator("#shown")).to_have_text("1 to 25 of 5,000")

    page.emulate_media(media="print")
    expect(page.locator(".features tbody tr:visible")).to_have_count(60)
    expect(page.locator(".controls:visible")).to_have_count(0)


def test_without_scripts_the_kept_features_are_listed(report, open_page):
    page = open_page(report.to_html(), java_script_enabled=False)
    expect(page.locator(".features tbody tr:visible")).to_have_count(
        len(report.columns.query("kept"))
    )


def test_a_notebook_shows_the_same_page(report, open_page):
    frame = open_page(f'<meta charset="utf-8">{report._repr_html_()}').frame_locator("iframe")
    expect(frame.locator("#shown")).to_have_text("1 to 10 of 10")


def test_print_and_the_download_follow_the_filter(report, open_page):
    page, dropped = open_page(report.to_html()), report.columns.query("~kept").sort_values("rank")
    page.select_option("#outcome", "Dropped")
    with page.expect_download() as download:
        page.click("#download")
    assert pd.read_csv(download.value.path())["feature"].tolist() == dropped.index.tolist()
    page.emulate_media(media="print")
    expect(page.locator(".features tbody th:visible")).to_have_text(dropped.index.tolist())


def test_the_page_of_a_model_fits_a_phone_and_prints(open_page):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=[MARKUP, "age", "noise"])
    y = np.where(X[MARKUP] + X["age"] + rng.normal(size=600) > 2, MARKUP, "well")
    search = FSPLSearch(population_size=4, generations=0, cv=2, scoring="roc_auc")
    report = model_report(search.fit(X[:300], y[:300]), X[300:], y[300:], title=MARKUP)
    page = open_page(report.to_html(), viewport={"width": 390, "height": 700})
    expect(page.locator("#model")).to_have_text(f"{search.score(X[300:], y[300:]):.3f}")
    assert sum(map(int, page.locator("#confusion td").all_inner_texts())) == 300
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    page.keyboard.press("Tab")
    expect(page.get_by_role("region")).to_be_focused()
    page.emulate_media(media="print")
    for place in ("h1", "#confusion", "#importances"):
        expect(page.locator(f"{place}:visible")).to_contain_text(MARKUP)
    expect(page.locator("figcaption b")).to_contain_text(["ROC curve", "Calibration", "progress"])
    expect(page.locator("img")).to_have_count(0)
