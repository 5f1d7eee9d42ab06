from .automl.config import tpot_config, tpot_search_space
from .automl.estimator import FSPLTPOTClassifier, FSPLTPOTRegressor
from .data.encoder import TableEncoder
from .data.leaks import LeakWarning
from .estimators.search import FSPLSearch, FSPLSearchRegressor
from .estimators.selector import FSPLSelector
from .estimators.verdict import NoSignalWarning
from .evolution.adapters import AdaptedClassifier
from .evolution.ensemble import EnsembleClassifier, EnsembleRegressor
from .evolution.gene import Gene
from .evolution.learners import LEARNERS, Learner
from .evolution.parameters import Choice, Range
from .evolution.voting import AveragingLearner, VotingLearner
from .io.reading import read_table
from .meta.dataset import MetaDataset
from .meta.features import meta_features
from .meta.model import MetaModel
from .meta.recommendation import Recommendation, recommend
from .report.selection_page import SelectionReport, selection_report
from .selection.embedded_estimators import EmbeddedClassifier, EmbeddedRegressor
from .selection.filters import filter_scores
from .selection.fixed_selector import FilterEmbeddedSelector
from .selection.merged_selector import MergedFilterSelector
from .selection.spec import PAPER_PIPELINES, PipelineSpec

__version__: str
__all__ = [
    "LEARNERS",
    "PAPER_PIPELINES",
    "AdaptedClassifier",
    "AveragingLearner",
    "Choice",
    "EmbeddedClassifier",
    "EmbeddedRegressor",
    "EnsembleClassifier",
    "EnsembleRegressor",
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
    "NoSignalWarning",
    "PipelineSpec",
    "Range",
    "Recommendation",
    "SelectionReport",
    "TableEncoder",
    "VotingLearner",
    "filter_scores",
    "meta_features",
    "read_table",
    "recommend",
    "selection_report",
    "tpot_config",
    "tpot_search_space",
]
