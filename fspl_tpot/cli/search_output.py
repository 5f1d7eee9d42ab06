"""What ``fspl search`` and ``fspl automl`` print for a person."""

import math
from collections.abc import Iterator
from typing import Any

from fspl_tpot.cli.console import list_columns
from fspl_tpot.display.wording import one_point, score_title, show_score
from fspl_tpot.search.wording import comparison_with_guessing, expected_score, member_lines


def search_lines(search: Any, result: dict[str, Any]) -> Iterator[str]:
    """The scores, the model, and where it is saved. ``result`` is what ``--json`` prints."""
    if result["interrupted"]:
        yield "Interrupted: this is the best so far."
    yield from _score_lines(search, result)
    yield f"Task: {result['task']} (--task overrides it)"

    yield f"The search tried {result['pipelines_tried']:,} pipelines. Its model is made of:"
    yield from member_lines(search)
    kept = result["columns"]
    yield f"Columns kept ({len(kept):,} of {search.n_features_in_:,}): {list_columns(kept)}"
    if result["set_aside"]:
        yield f"Set aside as identifiers: {list_columns(result['set_aside'])}"
    yield from _frontier_lines(search, result["frontier"])

    rows = "all rows" if result["refitted"] else "the rows that were not held out"
    yield f"Model, fitted on {rows}, saved to {result['out']}"
    if result["report"]:
        yield f"{result['verdict']} Report saved to {result['report']}"


def _score_lines(search: Any, result: dict[str, Any]) -> Iterator[str]:
    if search.estimate_ is not None:
        yield f"Expect {expected_score(search)}."
        yield from comparison_with_guessing(search)
    point = one_point(result["scoring"], search._dummy_score)
    yield (
        f"A check on {result['test_rows']:,} held-out rows gives "
        f"{show_score(result['score'], point)}, against {show_score(result['baseline'], point)} "
        "for giving the same answer for every row."
    )


def _frontier_lines(search: Any, frontier: list[dict[str, Any]]) -> Iterator[str]:
    scored = [row for row in frontier if not math.isnan(row["score"])]
    if len(scored) < 2:
        return
    point = one_point(search._score_name, search._dummy_score)
    title = score_title(search._score_name)
    yield f"Features, and their {title} on the folds (--max-features sets a limit):"
    for row in scored:
        yield f"{row['size']:7,}  {show_score(row['score'], point)}"
