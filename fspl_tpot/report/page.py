"""What both reports share: one HTML page that loads nothing else."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from fspl_tpot.display.notebook import page_html
from fspl_tpot.display.wording import show_number, show_score
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.storage import PathLike, atomic_path

#: The scorings whose values lie between zero and one.
_SHARE_SCORINGS = ("roc_auc", "concordance", "accuracy", "balanced_accuracy", "f1")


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

        def format_score(score: float, sign: str = "") -> str:
            return show_score(score, values["point"], sign)

        loader = PackageLoader(__package__)
        templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        templates.filters["count"] = "{:,.0f}".format
        templates.filters["number"] = show_number
        templates.filters["score"] = format_score
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return templates.get_template(template_name).render(title=self.title, **values)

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
