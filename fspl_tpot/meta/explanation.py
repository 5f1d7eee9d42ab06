"""The facts behind a recommendation, and their wording."""

import re
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fspl_tpot.meta.model import MetaModel, distances_between
from fspl_tpot.meta.training_data import FEATURE_PRICE
from fspl_tpot.migrations import MigratesPickles
from fspl_tpot.selection.spec import NO_SELECTION, PipelineSpec


class Trait(NamedTuple):
    """Meta-features that say one thing about a table."""

    #: A regular expression for the start of their names.
    members: str
    #: The meta-feature whose value is quoted.
    shown: str
    #: What a sentence calls the trait.
    subject: str
    #: The format of the quoted value.
    value: str


TRAITS = (
    Trait("n_rows|rows_per_class", "n_rows", "its number of rows", "{:,.0f} rows"),
    Trait(
        "n_columns|columns_per|rows_per_col|n_num",
        "n_columns",
        "its number of features",
        "{:,.0f} features",
    ),
    Trait("n_classes|majority", "majority_share", "its target", "{:.0%} in the commonest value"),
    Trait("n_categorical", "n_categorical", "its categories", "{:,.0f} such features"),
    Trait("gap_", "gap_columns_share", "its missing values", "in {:.0%} of the features"),
    Trait("kurt|skew|entropy|variation|anomaly", "kurtosis_mean", "its values", "kurtosis {:.1f}"),
    Trait("column_corr", "column_correlation_mean", "how alike its features are", "r = {:.2f}"),
    Trait(
        "target_corr|canonical|profile_(significant|linear_fit)",
        "target_correlation_mean",
        "how closely single features follow the target",
        "r = {:.2f}",
    ),
    Trait(
        "profile_(trees|weights|fit)",
        "profile_trees_20",
        "how its signal is spread",
        "{:.0f}% of it outside the best fifth of the features",
    ),
    Trait(
        "profile_forest",
        "profile_forest_error",
        "how hard it is",
        "a forest misses by {:.0f} points",
    ),
    Trait("landmark_.*_best", "landmark_accuracy_best", "how hard it is", "{:.0f} points at best"),
    Trait(
        "landmark_.*_(tree|lasso|svc)$",
        "landmark_accuracy_tree",
        "how a tree fared against linear models in quick trials",
        "{:+.1f} points from their mean",
    ),
    Trait(
        "landmark_.*_(all|half|tenth)$",
        "landmark_accuracy_su_tenth",
        "how the best tenth of the features fared in quick trials",
        "{:+.1f} points from the mean",
    ),
)
#: An explanation names at most this many drivers, and as many known tables.
_MAX_NAMED = 3
#: A trait with a smaller effect is not called a driver.
_LEAST_EFFECT_POINTS = 0.02
#: Below this expected gain, the explanation says that selection is unlikely to help.
_LEAST_GAIN_POINTS = 0.25


class Driver(NamedTuple):
    """A trait, and the points that it adds to the first pick's lead over its alternative."""

    trait: Trait
    value: float
    typical: float
    effect: float

    def __str__(self) -> str:
        value = self.trait.value.format(self.value)
        # The typical value is shown as a bare number, without the words around it.
        (number_format,) = re.findall(r"\{.*\}%?", self.trait.value)
        typical = number_format.format(self.typical)
        return f"{self.trait.subject} ({value}; typical: {typical}), worth {self.effect:.2f} points"


@dataclass(frozen=True, eq=False)
class Explanation(MigratesPickles):
    """Plain data, so that a pickled selector does not carry the meta-model."""

    #: The best of the other pipelines, on average over the known tables.
    alternative: PipelineSpec | None
    #: The traits that favour the first pick over the alternative. None if nobody looked for them.
    drivers: list[Driver] | None
    #: The best pipeline on each of the nearest known tables.
    winners: dict[str, PipelineSpec]
    #: The distance to the nearest known table, as a multiple of the largest that is ordinary.
    novelty: float
    #: The points that the best selection is expected to add to a downstream model's score.
    gain: float | None

    def sentences(self) -> list[str]:
        sentences = []
        if self.alternative and self.drivers:
            drivers = "; ".join(str(driver) for driver in self.drivers)
            sentences.append(
                f"What favours it over the usual best alternative ({self.alternative.describe()}): "
                f"{drivers}."
            )
        elif self.drivers is not None:
            sentences.append("No property of this table stands out as the cause of that choice.")

        winners = "; ".join(f"{name} ({spec.describe()})" for name, spec in self.winners.items())
        sentences.append(f"The nearest known tables, and what won there: {winners}.")

        if self.novelty > 1:
            sentences.append(
                "This table is unlike any that the meta-model learnt from, so trust "
                "cross-validation on its rows more than these figures."
            )
        if self.gain is not None and self.gain < _LEAST_GAIN_POINTS:
            gain = round(self.gain, 1) + 0.0  # Adding zero turns -0.0 into 0.0.
            sentences.append(
                "Selection is unlikely to help a downstream model here: the best is expected to "
                f"change its score by {gain:+.1f} points. It can still give a narrower table."
            )
        return sentences


def regret_bound(expected: float) -> float:
    """What the true regret stays under, about nine times in ten. It has a long upper tail."""
    return 2.3 * expected + 1


def compare_with_known_tables(
    model: MetaModel, features: pd.Series, metric: str, offered: list[str]
) -> Explanation:
    """The part of an explanation that needs no prediction: the nearest tables and their winners."""
    regrets = model.experience.regrets(metric)[offered]
    distances = model.distances(features, scoring=metric).nsmallest(_MAX_NAMED)
    best_names = regrets.loc[distances.index].idxmin(axis=1)
    winners = {table: PipelineSpec.from_name(name) for table, name in best_names.items()}
    novelty = distances.iloc[0] / _ordinary_distance(model, metric)
    return Explanation(alternative=None, drivers=None, winners=winners, novelty=novelty, gain=None)


def explain_choice(
    model: MetaModel, features: pd.Series, metric: str, first: str, offered: list[str]
) -> Explanation:
    """All the reasons for picking ``first`` among the candidates ``offered``."""
    explanation = compare_with_known_tables(model, features, metric, offered)
    gain = _gain(model, features)
    if len(offered) == 1:
        return replace(explanation, drivers=[], gain=gain)
    mean_regrets = model.experience.regrets(metric)[offered].mean()
    alternative = mean_regrets.drop(first).idxmin()
    return replace(
        explanation,
        alternative=PipelineSpec.from_name(alternative),
        drivers=_drivers(model, features, metric, first, alternative),
        gain=gain,
    )


def _drivers(
    model: MetaModel, features: pd.Series, metric: str, first: str, alternative: str
) -> list[Driver]:
    """The traits that add most to the lead of ``first`` over ``alternative``.

    Each trait in turn is given its typical values. What the lead loses by that is its effect.
    """
    typical = model.experience.inputs(metric).median()
    names = typical.index
    actual = features[names]
    traits = [trait for trait in TRAITS if trait.shown in names]

    rows = [actual]
    for trait in traits:
        is_member = [bool(re.match(trait.members, name)) for name in names]
        rows.append(np.where(is_member, typical, actual))
    predicted = model.predict(pd.DataFrame(np.vstack(rows), columns=names), scoring=metric)
    actual_lead, *leads_if_typical = predicted[alternative] - predicted[first]

    drivers = []
    for trait, lead_if_typical in zip(traits, leads_if_typical, strict=True):
        effect = actual_lead - lead_if_typical
        if effect >= _LEAST_EFFECT_POINTS:
            drivers.append(Driver(trait, actual[trait.shown], typical[trait.shown], effect))
    drivers.sort(key=lambda driver: driver.effect, reverse=True)
    return drivers[:_MAX_NAMED]


def _ordinary_distance(model: MetaModel, metric: str) -> float:
    """All but one in fifty known tables have one of another family within this distance."""
    known = model.experience.inputs(metric)
    families, _ = pd.factorize(model.experience.tables["family"])
    is_other_family = families[:, None] != families
    if not is_other_family.any():
        return np.inf
    distances = np.where(is_other_family, distances_between(known, known), np.inf)
    ordinary = float(np.quantile(distances.min(axis=1), 0.98))
    if ordinary == 0:  # The known tables are all alike, so they give no scale.
        return np.inf
    return ordinary


def _gain(model: MetaModel, features: pd.Series) -> float | None:
    """The points of downstream score by which the best selection should beat no selection."""
    training = model.experience
    candidates = training.kept.columns
    if NO_SELECTION.name not in candidates or len(candidates) < 2:
        return None
    regrets = model.predict(features.to_frame().T, scoring=training.downstream_metric).iloc[0]
    # These regrets include a price on features, but the gain is about the score alone.
    regrets = regrets - FEATURE_PRICE * training.kept.mean()
    of_best_selection = regrets.drop(NO_SELECTION.name).min()
    return float(regrets[NO_SELECTION.name] - of_best_selection)
