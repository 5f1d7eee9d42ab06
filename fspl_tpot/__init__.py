"""Feature selection that was learnt offline, for scikit-learn and TPOT.

Names are imported on first use, so that the command line starts at once.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fspl_tpot.automl.config import tpot_config, tpot_search_space
    from fspl_tpot.automl.estimator import FSPLTPOTClassifier, FSPLTPOTRegressor
    from fspl_tpot.estimators.search import FSPLSearch, FSPLSearchRegressor
    from fspl_tpot.estimators.selector import FSPLSelector
    from fspl_tpot.evolution.adapters import AdaptedClassifier
    from fspl_tpot.evolution.gene import Gene
    from fspl_tpot.evolution.learners import LEARNERS, Learner
    from fspl_tpot.evolution.parameters import Choice, Range
    from fspl_tpot.evolution.voting import AveragingLearner, VotingLearner
    from fspl_tpot.meta.dataset import MetaDataset
    from fspl_tpot.meta.features import meta_features
    from fspl_tpot.meta.model import MetaModel
    from fspl_tpot.meta.recommendation import Recommendation, recommend
    from fspl_tpot.report.selection import SelectionReport, selection_report
    from fspl_tpot.selection.filters import filter_scores
    from fspl_tpot.selection.merging import MergedFilterSelector
    from fspl_tpot.selection.models import EmbeddedClassifier, EmbeddedRegressor
    from fspl_tpot.selection.selector import FilterEmbeddedSelector
    from fspl_tpot.selection.spec import PAPER_PIPELINES, PipelineSpec
    from fspl_tpot.tables.encoder import TableEncoder
    from fspl_tpot.tables.leaks import LeakWarning

__version__ = "0.1.0"
__all__ = [
    "LEARNERS",
    "PAPER_PIPELINES",
    "AdaptedClassifier",
    "AveragingLearner",
    "Choice",
    "EmbeddedClassifier",
    "EmbeddedRegressor",
    "FSPLSearch",
    "FSPLSearchRegressor",
    "FSPLSelector",
    "FSPLTPOTClassifier",
    "FSPLTPOTRegressor",
    "FilterEmbeddedSelector",
    "Gene",
    "LeakWarning",
    "Learner",
    "MergedFilterSelector",
    "MetaDataset",
    "MetaModel",
    "PipelineSpec",
    "Range",
    "Recommendation",
    "SelectionReport",
    "TableEncoder",
    "VotingLearner",
    "filter_scores",
    "meta_features",
    "recommend",
    "selection_report",
    "tpot_config",
    "tpot_search_space",
]
_MODULES = {
    "AdaptedClassifier": "evolution.adapters",
    "AveragingLearner": "evolution.voting",
    "Choice": "evolution.parameters",
    "EmbeddedClassifier": "selection.models",
    "EmbeddedRegressor": "selection.models",
    "FSPLSearch": "estimators.search",
    "FSPLSearchRegressor": "estimators.search",
    "FSPLSelector": "estimators.selector",
    "FSPLTPOTClassifier": "automl.estimator",
    "FSPLTPOTRegressor": "automl.estimator",
    "FilterEmbeddedSelector": "selection.selector",
    "Gene": "evolution.gene",
    "LEARNERS": "evolution.learners",
    "LeakWarning": "tables.leaks",
    "Learner": "evolution.learners",
    "MergedFilterSelector": "selection.merging",
    "MetaDataset": "meta.dataset",
    "MetaModel": "meta.model",
    "PAPER_PIPELINES": "selection.spec",
    "PipelineSpec": "selection.spec",
    "Range": "evolution.parameters",
    "Recommendation": "meta.recommendation",
    "SelectionReport": "report.selection",
    "TableEncoder": "tables.encoder",
    "VotingLearner": "evolution.voting",
    "filter_scores": "selection.filters",
    "meta_features": "meta.features",
    "recommend": "meta.recommendation",
    "selection_report": "report.selection",
    "tpot_config": "automl.config",
    "tpot_search_space": "automl.config",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
