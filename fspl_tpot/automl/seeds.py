"""The pipelines that a warm start puts into TPOT's first population."""

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from fspl_tpot.automl.config import SELECTOR
from fspl_tpot.selection.spec import PipelineSpec

#: An operator's class name and parameters. TPOT takes the nearest values that it offers.
Step = tuple[str, dict[str, Any]]
#: A pipeline's steps, from the table to the classifier.
Seed = list[Step]


def selector_step(spec: PipelineSpec) -> Step:
    """Our operator, set to ``spec``."""
    return SELECTOR, asdict(spec)


def make_seeds(
    specs: Sequence[PipelineSpec], shape: tuple[int, int], *, is_sparse: bool, unselected: bool
) -> list[Seed]:
    """Each selection with a classifier that suits it and then with another, best first.

    The very first is the recommendation itself, which is quick. With ``unselected``, the third
    is a forest on all columns, in case selection does not help.
    """

    def forest(name: str, n_columns: float) -> Seed:
        grown = {"criterion": "gini", "min_samples_leaf": 1, "min_samples_split": 2}
        bootstrap = name == "RandomForestClassifier"
        return [(name, {**grown, "bootstrap": bootstrap, "max_features": n_columns**-0.5})]

    scale: Seed = [] if is_sparse else [("StandardScaler", {})]
    linear: Seed = [*scale, ("LogisticRegression", {"C": 1.0})]
    first, second = [], []
    for spec in specs:
        kind = "RandomForestClassifier" if is_sparse else "ExtraTreesClassifier"
        trees = forest(kind, min(shape[1], shape[0] / 4 + 1))
        suited, other = (trees, linear) if spec.embedded == "tree" else (linear, trees)
        first.append([selector_step(spec), *suited])
        second.append([selector_step(spec), *other])
    own_model = ("EmbeddedClassifier", {"method": specs[0].embedded, "strength": 1.0})
    seeds = [[selector_step(specs[0]), own_model], *first, *second]
    if unselected:
        seeds.insert(2, forest("RandomForestClassifier", shape[1]))
    return seeds
