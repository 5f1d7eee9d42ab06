"""What the reports share: one HTML page that loads nothing else."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context

from fspl_tpot.display.notebook import page_html
from fspl_tpot.display.wording import show_number, show_score
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.report.phrases import as_list, capitalised, counted, show_difference, show_share
from fspl_tpot.runtime.storage import PathLike, atomic_path

#: The scorings whose values lie between zero and one.
_SHARE_SCORINGS = ("roc_auc", "concordance", "accuracy", "balanced_accuracy", "f1")


class ModelContent(NamedTuple):
    """The fields of a ``ModelReport``, but for its title."""

    verdict: str
    warnings: list[str]
    interval: tuple[float, float]
    scores: pd.DataFrame
    values: dict[str, Any]


class Page(MigratesPickles):
    """A subclass gives its ``title``, and its template with the values to fill in."""

    title: str

    def _content(self) -> tuple[str, dict[str, Any]]:
        raise NotImplementedError

    def to_html(self) -> str:
        """Make the page, which loads nothing else.

        Returns
        -------
        str
            The page. It holds the features' names, and the ranges or levels in its pictures.
        """
        template_name, values = self._content()
        return _templates().get_template(template_name).render(title=self.title, **values)

    def save(self, path: PathLike) -> None:
        """Write the page to a file.

        Parameters
        ----------
        path : str or path
            The file, which is replaced if it exists.
        """
        with atomic_path(path) as scratch:
            scratch.write_text(self.to_html(), encoding="utf-8")

    def _repr_html_(self) -> str:
        return page_html(self.to_html(), self.title)


@cache
def _templates() -> Environment:
    """It is cached, because compiling the templates takes longer than filling them."""
    templates = Environment(
        loader=PackageLoader(__package__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters["as_list"] = as_list
    templates.filters["capitalised"] = capitalised
    templates.filters["count"] = "{:,.0f}".format
    templates.filters["counted"] = counted
    templates.filters["difference"] = _format_difference
    templates.filters["number"] = show_number
    templates.filters["score"] = _format_score
    templates.filters["share"] = show_share
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates


@pass_context
def _format_score(values: Any, score: float, sign: str = "") -> str:
    return show_score(score, values["point"], sign)


@pass_context
def _format_difference(values: Any, lead: float, margin: float) -> str:
    return show_difference(lead, margin, values["point"])


def score_interval(score: float, margin: float, scoring: str) -> tuple[float, float]:
    """A score's 95% interval, within the values that the score can have."""
    worst, best = _score_range(scoring)
    low = max(score - margin, worst)
    high = min(score + margin, best)
    return float(low), float(high)


def _score_range(scoring: str) -> tuple[float, float]:
    """The lowest and the highest value that a scoring is known to allow."""
    if scoring in _SHARE_SCORINGS:
        return 0, 1
    if scoring == "r2":
        return -np.inf, 1
    if scoring.startswith("neg_"):
        return -np.inf, 0
    return -np.inf, np.inf
