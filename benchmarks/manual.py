"""Writing results into the manual: tables between markers, and figures as images."""

import re
from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"


def write_blocks(blocks: dict[str, str]) -> None:
    """Replace what stands between ``<!-- NAME -->`` and ``<!-- end -->`` in results.md."""
    page = DOCS / "results.md"
    text = page.read_text("utf-8")
    for name, block in blocks.items():
        print(f"{name}\n{block}\n")
        marked = re.compile(rf"(<!-- {re.escape(name)} -->\n).*?(<!-- end -->)", re.DOTALL)
        text, count = marked.subn(lambda m, block=block: f"{m[1]}\n{block}\n\n{m[2]}", text)
        if not count:
            print(f"{page.name} has no place marked <!-- {name} -->.")
    page.write_text(text, "utf-8")


def markdown(rows: list[dict]) -> str:
    """A table with the keys as its header."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = [header, ["---"] * len(header), *([row.get(key, "") for key in header] for row in rows)]
    return "\n".join(f"| {' | '.join(map(str, line))} |" for line in lines)


def as_stored(rows: pd.DataFrame, arm: str) -> str:
    """Rows whose keys are headings already, with ``arm`` as that of the first column."""
    shown = rows.drop(columns="commit").rename(columns={"arm": arm})
    return markdown(shown.fillna("").to_dict("records"))


def lead(first: pd.Series, second: pd.Series, digits: int = 1) -> str:
    """The mean difference on the tables that both have, and its standard error in brackets."""
    differences = (first - second).dropna()
    return f"{round(differences.mean(), digits) + 0:+.{digits}f} ({differences.sem():.{digits}f})"


def save_figure(figure, name: str) -> None:
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=110, metadata={"Software": None})
