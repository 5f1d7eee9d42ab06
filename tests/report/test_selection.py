import html
import shutil

import numpy as np
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright
from scipy import sparse
from sklearn.model_selection import KFold, PredefinedSplit

from fspl_tpot import FSPLSelector, LeakWarning, TableEncoder, selection_report
from fspl_tpot.report.chart import _ticks
from fspl_tpot.selection.duplicates import find_duplicates

MARKUP = '</script><img src=x onerror="document.title=1"> & {{ 7 }}'
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture
def report(mixed):
    X, y = mixed
    X = X.assign(months=12 * X["age"], **{MARKUP: 1.0})
    return selection_report(X, y, selector=FSPLSelector(max_features=2, always_keep=["plan"]))


@pytest.fixture
def open_page(tmp_path):
    """Opens HTML in Chromium, and fails if the page raises an error or loads anything."""
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not on the path")
    path, faults = tmp_path / "report.html", []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=program, args=QUIET).new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda sent: sent.url == path.as_uri() or faults.append(sent.url))

        def show(text):
            path.write_text(text, encoding="utf-8")
            page.goto(path.as_uri())
            return page

        yield show
    assert not faults


def test_each_column_is_accounted_for(report):
    columns = report.columns
    assert columns.loc[["customer", MARKUP], "stage"].tolist() == ["set aside", "constant"]
    assert columns.loc[["plan", "customer"], "survival"].tolist() == [1, 0]
    kept, dropped = columns.loc[["age", "months"], "rank"].sort_values().index
    assert columns["duplicates"].dropna().to_dict() == {dropped: kept}
    assert report.warnings == ["Set aside as identifiers or free text: 'customer'."]
    assert report.scores["selected"].mean() > 0.85
    assert report.scores["trivial"].tolist() == [0.5] * 5


def test_the_estimate_is_not_fooled_by_selecting_from_noise():
    X, y = np.random.default_rng(0).normal(size=(100, 1000)), np.arange(100) % 2
    report = selection_report(X, y, selector=FSPLSelector(max_features=20))
    assert report.scores["selected"].mean() < 0.65
    assert report.curve.mean().max() < 0.7


def test_outer_folds_respect_groups(wide):
    X, y, people = (np.repeat(part, 4, axis=0) for part in (wide[0][:, 10:20], wide[1], range(200)))
    leaky, grouped = (selection_report(X, y, groups=g).scores["all"].mean() for g in (None, people))
    assert grouped < 0.65 < 0.75 < leaky


@pytest.mark.parametrize("count", [2, 3])
def test_the_selectors_own_folds_are_the_outer_ones(count, wide):
    X, y = wide[0][:, :8], wide[0][:, :2].sum(axis=1)
    selector = FSPLSelector(cv=list(KFold(count).split(X)))
    report = selection_report(sparse.csr_array(X), y, selector=selector)
    assert len(report.scores) == count
    assert "Mean R² of a ridge regression" in report.to_html()
    assert not hasattr(selector, "support_")


def test_leaks_are_on_the_page(mixed):
    X, y = mixed
    with pytest.warns(LeakWarning):
        assert "Likely leak: 'outcome'" in html.unescape(
            selection_report(X.assign(outcome=y), y).to_html()
        )
    blurred = (y == "leaves") + X["noise"] / 20
    assert "Possible leak: 'refund'" in selection_report(X.assign(refund=blurred), y).warnings[0]


def test_duplicates_are_whole_columns_on_all_rows():
    rng = np.random.default_rng(0)
    size, plan = rng.normal(size=5000), pd.Series(rng.choice(list("abc"), 5000))
    X = pd.DataFrame({"size": size, "plan": plan, "code": plan.map({"a": "z", "b": "y", "c": "x"})})
    X = X.assign(negative=-size, blurred=size + rng.normal(size=5000), mostly=size)
    X["finer"] = plan.where(plan != "c", rng.choice(list("de"), 5000))
    X.loc[0, "mostly"] = 1000
    kept = np.arange(7) < 2
    found = find_duplicates(TableEncoder().fit_encode(X), kept, ~kept)
    assert found["original"].to_dict() == {2: 1, 3: 0}


@pytest.mark.parametrize(("low", "high"), [(0.61, 0.97), (1, 1), (-9e7, -2e5), (0, 0), (-1, 0.2)])
def test_ticks_span_the_scores(low, high):
    ticks = _ticks(low, high)
    assert ticks[0] <= low <= high <= ticks[-1] + 1e-9
    assert 2 <= len(ticks) <= 8


def test_the_page_in_a_browser(report, open_page):
    page = open_page(report.to_html())
    rows = page.locator("#columns tbody tr")
    expect(rows).to_have_count(10)
    expect(page.locator("#selected")).to_have_text(f"{report.scores['selected'].mean():.3f}")
    expect(page.locator("#race .kept")).to_contain_text(report.selector.best_spec_.describe())
    page.select_option("#stage", "Dropped as constant")
    expect(rows.locator("td").nth(1)).to_have_text(MARKUP)
    expect(page.locator("img")).to_have_count(0)
    page.select_option("#stage", "")
    page.check("#duplicates")
    expect(rows).to_contain_text(["|r| = 1.00"])
    page.set_viewport_size({"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_a_notebook_shows_the_same_page(report, open_page):
    frame = open_page(f'<meta charset="utf-8">{report._repr_html_()}').frame_locator("iframe")
    expect(frame.locator("#shown")).to_have_text("1 to 10 of 10")


def test_fifty_thousand_columns_stay_a_small_document(report, open_page):
    many = report.columns.iloc[np.arange(50_000) % 10].assign(rank=np.arange(1, 50_001))
    report.columns = many.set_axis([f"gene {i}" for i in range(50_000)])
    page = open_page(report.to_html())
    assert page.locator("*").count() < 1000
    page.click("#next")
    expect(page.locator("#shown")).to_have_text("51 to 100 of 50,000")
    page.fill("#search", "GENE 49999")
    expect(page.locator("#columns tbody tr")).to_contain_text(["gene 49999"])


def test_folds_of_one_label_are_scored_together_and_do_not_race():
    groups = np.arange(120) // 20
    X = np.random.default_rng(0).normal(size=(120, 6))
    X[:, 0] += 20 * (groups % 2)
    selector = FSPLSelector(cv=PredefinedSplit(groups))
    report = selection_report(X, groups % 2, selector=selector)
    assert report.scores["selected"].tolist() == [pytest.approx(1, abs=0.01)]
    assert not report.selector.race_["folds"].any()
    page = report.to_html()
    assert all(text in page for text in ("scored together", "Possible leak", "6 of 6"))
    assert "nan" not in page
