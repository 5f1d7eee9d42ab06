"""The columns that an encoding derives from a date or from free text.

Each of the two classes has ``derive``, whose columns suit trees, and ``encode``, which turns those
into columns for any learner.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import chdtrc
from scipy.stats import rankdata
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.preprocessing import scale

from fspl_tpot.data.date_parts import DATE_PARTS, varying_parts
from fspl_tpot.data.free_text import Text
from fspl_tpot.data.parsed_table import ParsedTable
from fspl_tpot.data.target import CLASSIFICATION, Target

#: The chance that a part of a date, or any word of a text, gets indicators without a reason.
_SIGNIFICANCE = 0.01
#: Over fewer days than this, no month comes round again.
_DAYS_PER_YEAR = 365
#: The most components of a text.
_MAX_COMPONENTS = 40
#: Each component needs this many rows.
_ROWS_PER_COMPONENT = 10
#: A component whose singular value is below this share of the largest is a rounding error.
_MIN_SINGULAR_SHARE = 1e-6
#: The most words of a text that get an indicator.
_MAX_TELLING_WORDS = 20
#: No text has this word. It gives a column of zeros to a text in which no word counts.
_NO_WORD = "-"


@dataclass(frozen=True, eq=False)
class DateColumns:
    """The weekday, the month and the hour of a date, as far as they vary."""

    #: For each part, the values that get an indicator. Without any, the part stays one number.
    parts: dict[str, tuple[int, ...]]

    @property
    def derived_suffixes(self) -> list[str]:
        return [f": {name}" for name in self.parts]

    @property
    def encoded_suffixes(self) -> list[str]:
        suffixes = []
        for name, values in self.parts.items():
            labels = DATE_PARTS[name].labels
            suffixes += [f": {name}={labels[value]}" for value in values] or [f": {name}"]
        return suffixes

    def derive(self, table: ParsedTable, position: int) -> np.ndarray:
        days = table.values[:, position]
        return np.column_stack([DATE_PARTS[name].of(days) for name in self.parts])

    def encode(self, derived: np.ndarray) -> np.ndarray:
        blocks = []
        for column, values in zip(derived.T, self.parts.values(), strict=True):
            blocks.append(column[:, None] == values if values else column[:, None])
        return np.hstack(blocks)


@dataclass(frozen=True, eq=False)
class TextColumns:
    """The main components of a text's TF-IDF, and indicators of the words that tell the most."""

    #: The words that enough training rows share. No other is ever stored.
    words: list[str]
    tfidf: TfidfTransformer
    #: None if the words are so few that each is a column.
    svd: TruncatedSVD | None
    #: The places in ``words`` of those that get an indicator.
    telling: list[int]

    @property
    def derived_suffixes(self) -> list[str]:
        n_components = len(self.words) if self.svd is None else self.svd.n_components
        components = [f": text {number + 1}" for number in range(n_components)]
        return components + [f": has {self.words[place]}" for place in self.telling]

    @property
    def encoded_suffixes(self) -> list[str]:
        return self.derived_suffixes

    def derive(self, table: ParsedTable, position: int) -> np.ndarray:
        counts = table.texts[position].count(table.values[:, position], self.words)
        weights = self.tfidf.transform(counts)
        components = weights.toarray() if self.svd is None else self.svd.transform(weights)
        return np.hstack([components, counts[:, self.telling].toarray() > 0])

    def encode(self, derived: np.ndarray) -> np.ndarray:
        return derived


DerivedColumns = DateColumns | TextColumns


def fit_derived_columns(table: ParsedTable, target: Target | None) -> dict[int, DerivedColumns]:
    """By ascending position, the columns of each text, and of each date that has any."""
    derived: dict[int, DerivedColumns] = {}
    for position in table.dates:
        columns = fit_date_columns(table.values[:, position], target)
        if columns.parts:
            derived[position] = columns
    for position, text in table.texts.items():
        derived[position] = fit_text_columns(text, table.values[:, position], target)
    return dict(sorted(derived.items()))


def fit_date_columns(days: np.ndarray, target: Target | None) -> DateColumns:
    """A part gets indicators unless the target shows no sign of it, beyond a trend in time."""
    is_known = ~np.isnan(days)
    if not is_known.any():
        return DateColumns({})
    days = days[is_known]
    if target is not None:
        target = target.take(np.flatnonzero(is_known))

    parts = {}
    for name, column in varying_parts(days).items():
        values, codes = np.unique(column, return_inverse=True)
        if target is None or _differs_beyond_trend(codes, days, target):
            parts[name] = tuple(values.astype(int).tolist())
        elif name != "month" or np.ptp(days) > _DAYS_PER_YEAR:
            # Within one year, the month's number would take over a part of the trend, and a model
            # would lose that part in the next January.
            parts[name] = ()
    return DateColumns(parts)


def fit_text_columns(text: Text, column: np.ndarray, target: Target | None) -> TextColumns:
    """Learn from the rows whose keys are in ``column``."""
    words = text.shared_words(column) or [_NO_WORD]
    counts = text.count(column, words)
    tfidf = TfidfTransformer(sublinear_tf=True).fit(counts)
    svd = _fit_svd(tfidf.transform(counts))
    telling = [] if target is None else _telling_words(counts, target)
    return TextColumns(words, tfidf, svd, telling)


def _fit_svd(weights: sparse.csr_array) -> TruncatedSVD | None:
    n_rows, n_words = weights.shape
    n_components = int(np.clip(n_rows // _ROWS_PER_COMPONENT, 1, _MAX_COMPONENTS))
    if n_words <= n_components:
        return None
    # Unlike the randomized solver, this one finds the same components in any order of the rows.
    svd = TruncatedSVD(n_components, algorithm="arpack", random_state=0)
    svd.set_output(transform="default")
    with np.errstate(divide="ignore", invalid="ignore"):  # Equal rows have no variance to explain.
        singular_values = svd.fit(weights).singular_values_
        rank = np.count_nonzero(singular_values > _MIN_SINGULAR_SHARE * singular_values.max())
        if rank < n_components:
            svd.set_params(n_components=int(rank)).fit(weights)
    return svd


def _telling_words(counts: sparse.csr_array, target: Target) -> list[int]:
    """The words whose rows differ in the target by more than chance gives to any word.

    The components follow what is frequent, and can miss the one word that matters.
    """
    n_rows, n_words = counts.shape
    scores, freedom = _target_scores(target)
    has_word = (counts > 0).astype(float)
    shares = has_word.sum(axis=0) / n_rows
    variances = np.maximum(n_rows * shares * (1 - shares), 1)
    statistics = np.square(has_word.T @ scores).sum(axis=1) / variances
    strongest = np.argsort(-statistics.round(6), kind="stable")[:_MAX_TELLING_WORDS]
    is_telling = chdtrc(freedom, statistics[strongest]) < _SIGNIFICANCE / n_words
    return sorted(strongest[is_telling].tolist())


def _differs_beyond_trend(codes: np.ndarray, days: np.ndarray, target: Target) -> bool:
    """A chi-square test of the target's means for each code, once a line in time is taken out."""
    scores, freedom = _target_scores(target)
    line = scale(rankdata(days))[:, None]
    scores = scores - line * (line * scores).mean(axis=0)
    sums = np.array([np.bincount(codes, column) for column in scores.T])
    statistic = np.sum(np.square(sums) / np.bincount(codes))
    return bool(chdtrc(freedom * codes.max(), statistic) < _SIGNIFICANCE)


def _target_scores(target: Target) -> tuple[np.ndarray, int]:
    """Centred columns, and their degrees of freedom.

    Their squared sums give Pearson's test for classes, and that of Kruskal and Wallis for numbers.
    """
    blocks = []
    freedom = 0
    for part in target.parts:
        if part.task == CLASSIFICATION:
            indicators = part.values[:, None] == np.unique(part.values)
            shares = indicators.mean(axis=0)
            blocks.append((indicators - shares) / np.sqrt(shares))
            freedom += len(shares) - 1
        else:
            ranks = rankdata(part.values.reshape(len(part), -1), axis=0)
            blocks.append(scale(ranks))
            freedom += ranks.shape[1]
    return np.hstack(blocks), max(freedom, 1)
