"""Names, shares and differences as the pages write them."""

import json
import math
from collections.abc import Sequence
from typing import Any

from fspl_tpot.display.wording import show_score

#: What follows a page's opening if a feature predicts the target suspiciously well.
MAY_LEAK = "But a feature may give the answer away."
#: A sentence names this many things, and counts the others.
_MAX_NAMED = 5


def quoted(name: Any) -> str:
    return f"“{name}”"


def capitalised(text: str) -> str:
    """The text with a capital first letter. The other letters stay as they are."""
    return text[:1].upper() + text[1:]


def counted(count: int, noun: str) -> str:
    """For example, "1 row" or "1,200 rows"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def joined(parts: Sequence[str], word: str = "and") -> str:
    """The first few parts in a sentence, and how many more there are."""
    shown = list(parts[:_MAX_NAMED])
    if len(parts) > _MAX_NAMED:
        shown.append(f"{len(parts) - _MAX_NAMED:,} more")
    if len(shown) < 2:
        return "".join(shown)
    return f"{', '.join(shown[:-1])} {word} {shown[-1]}"


def as_list(names: Sequence[str]) -> str:
    """The names as a list that can be pasted into a program."""
    return json.dumps(list(names), ensure_ascii=False)


def show_share(share: float) -> str:
    """A percentage that reads 0% or 100% only if it is exactly that."""
    if math.isnan(share):
        return ""
    share = round(share, 9)  # Sums of weights are not exact.
    if 0 < share < 0.0005:
        return "< 0.1%"
    if 0.9995 <= share < 1:
        return "> 99.9%"
    if 0 < share < 0.01 or 0.99 < share < 1:
        return f"{share:.1%}"
    return f"{share:.0%}"


def show_difference(lead: float, margin: float, point: float) -> str:
    """The 95% interval of a lead, without signs: "0.002 to 0.018 higher", for example."""
    if math.isnan(margin):
        return "higher or lower by an unknown amount"
    low = lead - margin
    high = lead + margin
    low_text = show_score(abs(low), point)
    high_text = show_score(abs(high), point)
    if low == high == 0:
        return "the same, though these rows give no range"
    if low >= 0:
        return f"{low_text} to {high_text} higher"
    if high <= 0:
        return f"{high_text} to {low_text} lower"
    return f"from {low_text} lower to {high_text} higher"
