from .data.encoder import TableEncoder
from .data.leaks import LeakWarning
from .formula.estimators import FSPLFormulaClassifier, FSPLFormulaRegressor, FSPLFormulaSurvival
from .io.reading import read_table
from .learners.adapters import AdaptedClassifier
from .learners.catalogue import LEARNERS, Learner
from .learners.ensemble import EnsembleClassifier, EnsembleRegressor
from .learners.gene import Gene
from .learners.hyperparameters import Choice, Range
from .learners.voting import AveragingLearner, VotingLearner
from .meta.features import meta_features
from .meta.model import MetaModel
from .meta.recommendation import Recommendation, recommend
from .meta_training.dataset import MetaDataset
from .report.model_page import ModelReport, model_report
from .report.selection_page import SelectionReport, selection_report
from .search.estimators import FSPLSearch, FSPLSearchRegressor
from .selection.embedded_estimators import EmbeddedClassifier, EmbeddedRegressor
from .selection.filters import filter_scores
from .selection.fixed_selector import FilterEmbeddedSelector
from .selection.merged_selector import MergedFilterSelector
from .selection.spec import PAPER_PIPELINES, PipelineSpec
from .selection.used_features import used_features
from .selector.estimator import FSPLSelector
from .selector.verdict import NoSignalWarning
from .tpot_plugin.config import tpot_config, tpot_search_space
from .tpot_plugin.estimators import FSPLTPOTClassifier, FSPLTPOTRegressor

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
    "FSPLFormulaClassifier",
    "FSPLFormulaRegressor",
    "FSPLFormulaSurvival",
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
    "ModelReport",
    "NoSignalWarning",
    "PipelineSpec",
    "Range",
    "Recommendation",
    "SelectionReport",
    "TableEncoder",
    "VotingLearner",
    "filter_scores",
    "meta_features",
    "model_report",
    "read_table",
    "recommend",
    "selection_report",
    "tpot_config",
    "tpot_search_space",
    "used_features",
]
