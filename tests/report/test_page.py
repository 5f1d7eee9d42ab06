"""The pages in Chromium."""

import copy
import json
import re
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from fspl_tpot import (
    FSPLFormulaClassifier,
    FSPLFormulaSurvival,
    FSPLSelector,
    model_report,
    selection_report,
)

MARKUP = '</script><img src=x onerror="document.title=1"> & {{ 7 }}'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
pytestmark = [pytest.mark.slow, pytest.mark.xdist_group("browser")]
ROWS, NAMES = "#features tbody tr", "#features tbody th"
JARGON = re.compile("AUC|R²|concordance|fold|interval|resampl|held-out|cross-valid|[0-9][.][0-9]")
#: The numbers that are broken over two lines or cut off, and the cells beyond the screen's edge.
BADLY_PLACED = """() => [...document.querySelectorAll("td, th, .number")].filter((cell) => {
    if (!cell.checkVisibility() || cell.closest(".scrolls")) return false;
    const range = document.createRange();
    range.selectNodeContents(cell);
    const lines = new Set([...range.getClientRects()].map((box) => box.top));
    const isBroken = /^[-+\\d.,%]+$/.test(cell.textContent) && lines.size > 1;
    const isCut = cell.scrollWidth > cell.clientWidth + 1;
    return isBroken || isCut || cell.getBoundingClientRect().right > innerWidth;
}).map((cell) => cell.textContent)"""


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


def test_the_finding_comes_first_the_method_last_and_text_stays_text(report, open_page):
    page = open_page(report.to_html())
    expect(page.locator("h1 + p")).to_have_text(report.summary)
    expect(page.locator("#verdict")).to_have_text(report.verdict)
    expect(page.locator("#selected")).to_have_text(f"{report.scores['selected'].mean():.3f}")
    expect(page.locator("#selected-note")).to_contain_text(
        "{:.3f} to {:.3f}".format(*report.interval)
    )
    expect(page.locator("#meaning")).to_contain_text("ROC AUC is 0.5 for guessing")
    expect(page.locator("#warnings")).to_contain_text("looks like an identifier")
    expect(page.locator(".pictures figure")).to_have_count(len(report.columns.query("kept")))
    expect(page.locator("h2").last).to_have_text("The method")
    expect(page.locator("#method")).to_contain_text(report.selector.best_spec_.describe())
    for place in ("h1", ".pictures", "#groups", "#features"):
        expect(page.locator(place)).to_contain_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)


def test_every_outcome_and_every_set_of_copies_can_be_listed(report, open_page):
    page, columns = open_page(report.to_html()), report.columns.sort_values("rank")
    page.fill("#search", "age")
    cells = page.locator(ROWS).first.locator("td").all_inner_texts()
    importance, frequency = columns.loc["age", ["importance", "frequency"]]
    assert cells[2:5] == [f"{importance:.0%}", "< 0.001", f"{frequency:.0%}"]
    assert columns.loc["age", "reason"] in cells[1]
    page.fill("#search", "")
    for outcome, names in {
        "Kept": columns.index[columns["kept"]],
        "Dropped": columns.index[~columns["kept"]],
        "Kept on request": ["site"],
        "Dropped as constant": ["unit"],
        "Dropped as an identifier": ["patient"],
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
        f"first {size} features: ROC AUC {report.curve[size].mean():.3f}"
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
    expect(page.locator("#doubt")).to_contain_text("other rows would change about 75% of it")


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


def with_verdict(report, **changes):
    """A copy of a selection's report, as if its test had gone otherwise."""
    changed = copy.copy(report)
    changed.selector = report.selector._with_verdict(replace(report.selector._verdict, **changes))
    return changed


def check_reads_well(page):
    """The opening has no jargon, each chart has a finding, and nothing is cut off at any width."""
    assert not JARGON.search(page.inner_text("#summary"))
    expect(page.locator("#facts dt")).to_have_text(["Predicted", "From", "Based on", "Report of"])
    findings = page.locator("figure .finding").all_inner_texts()
    assert len(findings) == page.locator("figure").count() > 0
    assert all(re.search("[0-9]", finding) for finding in findings)
    assert not re.search(r"\b(nan|inf|None)\b", page.inner_text("body"))
    expect(page.locator("img")).to_have_count(0)
    for width in (320, 768, 1280):
        page.set_viewport_size({"width": width, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") <= width
        assert page.evaluate(BADLY_PLACED) == []


def test_each_verdict_on_a_selection_opens_in_everyday_words(report, open_page):
    scores = {"score": 0.8, "dummy_score": 0.5, "dummy_margin": 0.05, "margin": 0.05}
    cases = [
        ({"score_of_all": 0.7}, "better than all 10 together, by more than luck"),
        ({"score_of_all": 0.8, "margin": 0.005}, "as well as all 10 together"),
        ({"score_of_all": 0.8}, "cannot tell whether all 10 together would do better"),
        ({"score_of_all": 0.9}, "clearly less well than all 10 together"),
        ({"n_features": 4}, "The 4 features predict the target better than guessing"),
        ({"score": 0.52}, "any lead could be luck"),
        ({"has_signal": False}, "no sign that any feature predicts"),
        ({"leaks": ["tau"]}, "cannot be trusted, because the target is given away by “tau”"),
        ({"fdr": 0.05, "n_related": 3}, "3 of the 10 features are related to the target"),
    ]
    page = open_page("")
    for changes, words in cases:
        page.set_content(with_verdict(report, **scores | changes).to_html())
        assert words in page.inner_text("#summary")
        assert not JARGON.search(page.inner_text("#summary") + page.inner_text("#facts"))
        page.reload()  # The script's names can be declared only once in a window.


def test_the_kept_list_has_one_score_and_one_range(report, open_page):
    page = open_page(report.to_html())
    check_reads_well(page)
    score = page.inner_text("#selected")
    likely = page.inner_text("#selected-note").lower()
    expect(page.locator("#picked")).to_have_text(
        f"With the 4 kept features: ROC AUC {score}, {likely}."
    )
    expect(page.locator("#curve .finding")).to_contain_text(f"{score} with the 4 kept features")
    expect(page.locator("label:has(:checked) span")).to_have_text(score)


def test_the_chosen_list_is_printed(report, open_page):
    page = open_page(report.to_html())
    page.click("label:has([value='2'])")
    page.emulate_media(media="print")
    first_two = report.columns.sort_values("rank").index[:2]
    expect(page.locator("#picked:visible")).to_contain_text("the first 2 features")
    expect(page.locator("#printed-list:visible")).to_have_text(", ".join(first_two))


def test_a_search_ignores_punctuation(wide_report, open_page):
    page = open_page(wide_report.to_html())
    page.fill("#search", "Gene-7")
    expect(page.locator(NAMES).first).to_have_text("gene_7")


def test_the_download_has_a_telling_name_and_keeps_the_mark_of_a_leak(report, open_page):
    leaky = with_verdict(report, leaks=["tau"])
    leaky.title = "Ward 7: relapse"
    page = open_page(leaky.to_html())
    page.select_option("#outcome", "Kept")
    with page.expect_download() as download:
        page.click("#download")
    assert re.fullmatch(r"ward-7-relapse-[-\d]{10}-kept.csv", download.value.suggested_filename)
    table = pd.read_csv(download.value.path(), index_col="feature")
    assert table["warning"].dropna().to_dict() == {"tau": "Leak"}


def test_the_page_on_a_rare_class(claims, claims_search, open_page):
    X, y = claims.X_test, claims.y_test
    page = open_page(model_report(claims_search, X, y, title=MARKUP).to_html())
    check_reads_well(page)
    expect(page.locator("h1")).to_have_text(MARKUP)
    expect(page.locator("#summary")).to_contain_text("predict “claim” better than guessing")
    expect(page.locator("#facts")).to_contain_text(f"“fraud” ({(y == 'fraud').sum()} rows)")
    expect(page.locator("#model")).to_have_text(f"{claims_search.score(X, y):.3f}")
    expect(page.locator("#model + small")).to_have_text("accuracy")
    expect(page.locator("figcaption b")).to_contain_text(["How often a flag is right"])
    assert sum(map(int, page.locator("#confusion td").all_inner_texts())) == len(y)
    page.keyboard.press("Tab")
    expect(page.get_by_role("region")).to_be_focused()
    page.emulate_media(media="print")
    expect(page.locator("#importances:visible")).to_contain_text("amount")
    expect(page.locator("button:visible")).to_have_count(0)


def test_the_page_on_numbers_has_the_cost_of_fewer_features(prices, prices_search, open_page):
    X, y = prices.X_test, prices.y_test
    weights = np.tile([1, 3], len(y) // 2)
    shops = np.arange(len(y)) // 4
    report = model_report(prices_search, X, y, sample_weight=weights, groups=shops)
    page = open_page(report.to_html() + "<input id=pasted>")
    check_reads_well(page)
    expect(page.locator("#facts")).to_contain_text("84 weighted rows in 21 groups")

    size = prices_search.frontier_["size"].iloc[0]
    smaller = prices_search.with_max_features(size)
    score = smaller.score(X, y, weights)
    loss = score - prices_search.score(X, y, weights)
    row = page.locator(f"#size-{size}")
    expect(row.locator(".score")).to_have_text(f"{score:.3f}")
    expect(row.locator(".lead")).to_contain_text(f"{loss:+.3f} (likely")
    expect(page.locator("#sizes .score").last).to_have_text(page.inner_text("#model"))
    row.locator("button").click()
    page.press("#pasted", "ControlOrMeta+v")
    assert json.loads(page.input_value("#pasted")) == smaller.selected_columns_


def test_each_verdict_on_a_model_opens_in_everyday_words(prices, prices_search, open_page):
    X, y = prices.X_test, prices.y_test
    cases = [
        (X, 2000 - y, "worse than guessing"),
        (X[:3], prices_search.predict(X[:3]) * [0, 1, 1], "any lead could be luck"),
        (prices.X_train, prices.y_train, "cannot be trusted, because the model was trained on"),
    ]
    for rows, target, words in cases:
        page = open_page(model_report(prices_search, rows, target).to_html())
        assert words in page.inner_text("#summary")
        expect(page.locator("#caution")).to_have_class("alarm")


def test_the_page_on_a_formula_of_several_classes(prices, open_page):
    grades = pd.qcut(prices.y_train, 3, labels=["low", "middle", MARKUP]).astype(str)
    formula = FSPLFormulaClassifier(max_features=2, cv=2, n_repeats=1).fit(prices.X_train, grades)
    page = open_page(model_report(formula).to_html())
    check_reads_well(page)
    n_right = sum(map(int, page.locator("#confusion .right").all_inner_texts()))
    expect(page.locator("#details")).to_contain_text(f"right class to {n_right} of 160 rows")
    expect(page.locator("#details")).to_contain_text("does worst on “middle”")


def test_pages_on_survival_give_durations_their_unit(prices, open_page):
    X = prices.X_train
    days = 100 * np.exp(-X["area"] + 0.3 * np.random.default_rng(0).normal(size=len(X)))
    y = pd.DataFrame({"time": pd.to_timedelta(days, "D"), "event": np.arange(len(X)) % 4 > 0})
    formula = FSPLFormulaSurvival(max_features=2, cv=2, n_repeats=1).fit(X[:80], y[:80])
    selection = selection_report(X, y, selector=FSPLSelector(k=1, max_features=1))
    for made in (model_report(formula), model_report(formula, X[80:], y[80:]), selection):
        page = open_page(made.to_html())
        check_reads_well(page)
        expect(page.locator(".across").first).to_have_text("Time in days")
        time = re.match(r"By ([\d.]+) days", page.inner_text("figure .finding"))[1]
        assert 70 < float(time) < 140
