from .automl.config import tpot_config, tpot_search_space
from .automl.estimator import FSPLTPOTClassifier, FSPLTPOTRegressor
from .estimators.search import FSPLSearch, FSPLSearchRegressor
from .estimators.selector import FSPLSelector
from .evolution.adapters import AdaptedClassifier
from .evolution.gene import Gene
from .evolution.learners import LEARNERS, Learner
from .evolution.parameters import Choice, Range
from .evolution.voting import AveragingLearner, VotingLearner
from .meta.dataset import MetaDataset
from .meta.features import meta_features
from .meta.model import MetaModel
from .meta.recommendation import Recommendation, recommend
from .report.selection import SelectionReport, selection_report
from .selection.filters import filter_scores
from .selection.merging import MergedFilterSelector
from .selection.models import EmbeddedClassifier, EmbeddedRegressor
from .selection.selector import FilterEmbeddedSelector
from .selection.spec import PAPER_PIPELINES, PipelineSpec
from .tables.encoder import TableEncoder
from .tables.leaks import LeakWarning

__version__: str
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
