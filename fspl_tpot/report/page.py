"""What both reports share: one HTML page that loads nothing else."""

from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from fspl_tpot.display.notebook import page_html
from fspl_tpot.display.wording import show_number, show_score
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.runtime.storage import PathLike, atomic_path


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
        loader, (name, values) = PackageLoader(__package__), self._content()
        templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        templates.filters |= {"count": "{:,.0f}".format, "number": show_number}
        templates.filters["score"] = lambda score, sign="": show_score(score, values["point"], sign)
        templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
        return templates.get_template(name).render(title=self.title, **values)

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
    is_share = scoring in ("roc_auc", "concordance", "accuracy", "balanced_accuracy", "f1")
    best = 0 if scoring.startswith("neg_") else 1 if is_share or scoring == "r2" else np.inf
    return float(max(score - margin, 0 if is_share else -np.inf)), float(min(score + margin, best))
