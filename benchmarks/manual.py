"""Writing results into the manual: tables between markers, and figures as images."""

from pathlib import Path

import pandas as pd

DOCS = Path(__file__).parents[1] / "docs"


def write_blocks(blocks: dict[str, str]) -> None:
    """Replace what stands between ``<!-- NAME -->`` and ``<!-- end -->`` in results.md."""
    page = DOCS / "results.md"
    text = page.read_text("utf-8")
    for name, block in blocks.items():
        print(f"{name}\n{block}\n")
        start = f"<!-- {name} -->\n"
        end = "<!-- end -->"
        if start not in text:
            print(f"{page.name} has no place marked {start.strip()}.")
            continue
        before, rest = text.split(start, maxsplit=1)
        _, after = rest.split(end, maxsplit=1)
        text = f"{before}{start}\n{block}\n\n{end}{after}"
    page.write_text(text, "utf-8")


def markdown(rows: list[dict]) -> str:
    """A table with the keys as its header."""
    header = list(dict.fromkeys(key for row in rows for key in row))
    lines = [_table_line(header), _table_line(["---"] * len(header))]
    for row in rows:
        lines.append(_table_line([row.get(key, "") for key in header]))
    return "\n".join(lines)


def _table_line(cells: list) -> str:
    return "| " + " | ".join(map(str, cells)) + " |"


def as_stored(rows: pd.DataFrame, arm: str) -> str:
    """Rows whose keys are headings already, with ``arm`` as that of the first column."""
    shown = rows.drop(columns="commit").rename(columns={"arm": arm})
    return markdown(shown.fillna("").to_dict("records"))


def lead(first: pd.Series, second: pd.Series, digits: int = 1) -> str:
    """The mean difference on the tables that both have, and its standard error in brackets."""
    differences = (first - second).dropna()
    # Adding zero turns -0.0 into 0.0.
    mean = round(differences.mean(), digits) + 0
    return f"{mean:+.{digits}f} ({differences.sem():.{digits}f})"


def save_figure(figure, name: str) -> None:
    figure.savefig(DOCS / "images" / f"{name}.png", dpi=110, metadata={"Software": None})
