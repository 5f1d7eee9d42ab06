"""How results show themselves in a notebook."""

import html
from collections.abc import Sequence
from typing import Any

import pandas as pd
from sklearn.utils import estimator_html_repr


class Text(str):
    """Lines that a notebook or a prompt shows as they are, and not as one quoted string."""

    def __repr__(self) -> str:
        return str(self)


def summary_html(lines: Sequence[str], table: pd.DataFrame) -> str:
    """A few sentences, the first of them in bold, above a table."""
    escaped = [html.escape(line) for line in lines]
    escaped[0] = f"<b>{escaped[0]}</b>"
    paragraphs = "".join(f"<p>{line}</p>" for line in escaped)
    table_html = table.to_html(float_format="{:.3g}".format, na_rep="")
    return f"<div>{paragraphs}{table_html}</div>"


def page_html(page: str, title: str) -> str:
    """A whole page, kept apart from the notebook's styles and scripts."""
    return (
        f'<iframe sandbox="allow-scripts allow-downloads" title="{html.escape(title)}" '
        f'width="100%" height="900" style="border: 0" srcdoc="{html.escape(page)}"></iframe>'
    )


class ShowsSummary:
    """A fitted estimator shows its ``_summary`` in place of scikit-learn's diagram."""

    def _summary(self) -> tuple[Sequence[str], pd.DataFrame]:
        raise NotImplementedError

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        if not hasattr(self, "support_"):
            return super()._repr_mimebundle_(**options)  # type: ignore[misc]
        return {"text/plain": repr(self), "text/html": self._repr_html_()}

    def _repr_html_(self) -> str:
        if not hasattr(self, "support_"):
            return estimator_html_repr(self)
        lines, table = self._summary()
        return summary_html(lines, table)
