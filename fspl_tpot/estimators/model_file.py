"""Saving and loading the fitted pipelines of ``fspl search`` and ``fspl automl``."""

from typing import Any

import joblib
from sklearn.pipeline import Pipeline

from fspl_tpot.data.encoder import TableEncoder
from fspl_tpot.estimators.base_search import Search
from fspl_tpot.runtime.extras import install_hint
from fspl_tpot.runtime.storage import PathLike, atomic_path


def encoder_of(model: Pipeline) -> TableEncoder:
    """The encoder that a search's pipeline starts with, alone or inside a selector."""
    return getattr(model[0], "encoder_", model[0])


def save_model(model: Pipeline, path: PathLike) -> None:
    """Pickle a fitted pipeline with joblib."""
    with atomic_path(path) as scratch:
        joblib.dump(model, scratch)


def load_model(path: PathLike) -> Any:
    """Unpickle a fitted pipeline. A pickle can run any code, so it must be a trusted one."""
    problem = f"{path} is not a model from `fspl automl` or `fspl search`"
    try:
        model = joblib.load(path)
    except FileNotFoundError as error:
        raise FileNotFoundError(f"There is no file {path}.") from error
    except Exception as error:  # Unpickling other bytes can raise anything.
        if isinstance(error, ImportError) and error.name in ("tpot", "xgboost"):
            raise ImportError(f"{path} needs {error.name}. {install_hint('tpot')}") from error
        raise ValueError(f"{problem}, or it is damaged ({type(error).__name__}).") from error
    model = model._pipeline if isinstance(model, Search) else model
    is_named = isinstance(model, Pipeline) and hasattr(model, "feature_names_in_")
    if not is_named or not isinstance(encoder_of(model), TableEncoder):
        raise ValueError(f"{problem}.")
    return model
