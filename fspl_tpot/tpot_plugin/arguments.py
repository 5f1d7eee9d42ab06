"""The arguments that ``FSPLTPOTClassifier`` takes over from either generation of TPOT."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import Any

from fspl_tpot.runtime import parameters as rules
from fspl_tpot.tpot_plugin.compat import installed_generation


def _is_search_space(value: Any) -> bool:
    return hasattr(value, "generate")


def _is_list_of_one(value: Any) -> bool:
    return isinstance(value, list | tuple) and len(value) == 1


def _is_one_positive_weight(value: Any) -> bool:
    return _is_list_of_one(value) and value[0] > 0


_RATE = rules.FRACTION | rules.NONE
_ONE_SCORER = rules.Rule(_is_list_of_one, "a list of one scorer (combine several in a function)")
_ONE_WEIGHT = rules.Rule(
    _is_one_positive_weight, "a list of one positive weight (negate a loss in its scorer)"
)
#: The values that each of TPOT's arguments may take.
TPOT_RULES = {
    "verbosity": rules.VERBOSE,
    "early_stop": rules.integer(1) | rules.NONE,
    "warm_start": rules.FLAG,
    "config_dict": rules.one_of("TPOT light", "TPOT sparse")
    | rules.instance(Mapping, "a dict of operators")
    | rules.NONE,
    "search_space": rules.one_of("linear", "linear-light")
    | rules.Rule(_is_search_space, "a SearchSpace of TPOT 1")
    | rules.NONE,
    "template": rules.instance(str, 'steps joined by "-"') | rules.NONE,
    "subsample": rules.number(lambda share: 0 < share <= 1, "a share in (0, 1]"),
    "offspring_size": rules.integer(1) | rules.NONE,
    "mutation_rate": _RATE,
    "crossover_rate": _RATE,
    "mutate_probability": _RATE,
    "crossover_probability": _RATE,
    "periodic_checkpoint_folder": rules.PATH | rules.NONE,
    "scorers": _ONE_SCORER | rules.NONE,
    "scorers_weights": _ONE_WEIGHT | rules.NONE,
}
_ON_DASK = 'Call fit inside `with joblib.parallel_config(backend="dask"):`.'
#: What to do instead of setting an argument that cannot work.
_UNSUPPORTED = {
    "use_dask": _ON_DASK,
    "client": _ON_DASK,
    "log_file": "Read history_ after the fit, or redirect standard error with verbose=1.",
    "memory_limit": "Lower n_jobs, or set the limit on the workers of a Dask cluster.",
}
_ONE_SCORE = "There is one score. Combine several in a function, and pass that as scoring."
_HOLD_OUT = "Cross-validation chooses. Hold rows out yourself, and pass them to model_report."
_HISTORY = "Use history_ or leaderboard_; FSPLSearch has a frontier_ of score against features."
#: The same for the arguments, methods and attributes of TPOT that these estimators lack.
REMEDIES = {
    "categorical_features": "Use categorical.",
    "preprocessing": "Leave it out: categories and missing values are always encoded.",
    "bigger_is_better": "Higher is always better. Use make_scorer(..., greater_is_better=False).",
    "classification": "Use FSPLTPOTClassifier or FSPLTPOTRegressor.",
    "early_stop_tol": "Use early_stop, for which any gain counts.",
    "initial_population_size": "Use population_size.",
    "output_file_name": "Use export(path).",
    "data_file_path": "The exported script takes the table's file on its command line.",
    "fit_predict": "Use fit(X, y).predict(X).",
    "clean_pipeline_string": "Use best_pipeline_.",
    "selected_best_score": "Use best_score_.",
    "validation_strategy": _HOLD_OUT,
    "validation_fraction": _HOLD_OUT,
    "allow_inner_classifiers": "Use search_space.",
    "allow_inner_regressors": "Use search_space.",
    "other_objective_functions": _ONE_SCORE,
    "other_objective_functions_weights": _ONE_SCORE,
    "objective_function_names": _ONE_SCORE,
    "evaluated_individuals": _HISTORY,
    "evaluated_individuals_": _HISTORY,
    "pareto_front": _HISTORY,
    "pareto_front_fitted_pipelines_": _HISTORY,
}
_OWN_CLASS = "If it is TPOT's, use TPOT's own class with tpot_config or tpot_search_space."
#: An argument of TPOT 0.12, and the argument of TPOT 1 that does the same job.
_SYNONYMS = {
    "scoring": "scorers",
    "mutation_rate": "mutate_probability",
    "crossover_rate": "crossover_probability",
    "config_dict": "search_space",
}


def check_tpot_arguments(search: Any) -> None:
    """Refuse arguments that cannot work, or cannot work together, and say what can."""
    for name, remedy in _UNSUPPORTED.items():
        if getattr(search, name):
            raise rules.ParameterError(f"{name} is not supported. {remedy}")
    for first, second in _SYNONYMS.items():
        if getattr(search, first) is not None and getattr(search, second) is not None:
            raise rules.ParameterError(f"{first} and {second} do the same job. Give only one.")
    if search.generations is None and search.max_time_mins is None and not search.early_stop:
        raise ValueError("Set max_time_mins or generations, or the search would never end.")
    _check_variation_rates(search)
    _check_shape_of_pipelines(search)


def _check_variation_rates(search: Any) -> None:
    rates = [rate for rate in variation_rates(search) if rate is not None]
    if sum(rates) > 1 + 1e-9:
        raise rules.ParameterError("The rates of mutation and crossover must add up to 1 at most.")


def _check_shape_of_pipelines(search: Any) -> None:
    """A template or a SearchSpace fixes the pipelines' shape, which rules other things out."""
    has_own_space = _is_search_space(search.search_space)
    if has_own_space and installed_generation() == 0:
        raise rules.ParameterError("A SearchSpace needs TPOT 1. With TPOT 0.12, use config_dict.")
    if has_own_space and search.template:
        raise rules.ParameterError("Give the template's steps to a SequentialPipeline instead.")
    has_fixed_shape = search.template or has_own_space
    has_first_pipelines = search.seeds or search.search or search.warm_start
    if has_fixed_shape and has_first_pipelines:
        raise rules.ParameterError(
            "seeds, search and warm_start put pipelines into the first population, and those "
            "cannot follow a template or a SearchSpace. Use config_dict to limit the operators, "
            "or periodic_checkpoint_folder to go on with a run."
        )
    if search.template and search.mode == "constrain":
        raise rules.ParameterError(
            'With a template, use mode="seed" and start the template with "Selector-".'
        )


def variation_rates(search: Any) -> tuple[float | None, float | None]:
    """The rates of mutation and of crossover, under either name. One alone gives the other."""
    mutation = _under_either_name(search, "mutation_rate")
    crossover = _under_either_name(search, "crossover_rate")
    if mutation is None and crossover is not None:
        mutation = 1 - crossover
    if crossover is None and mutation is not None:
        crossover = 1 - mutation
    return mutation, crossover


def _under_either_name(search: Any, name: str) -> Any:
    value = getattr(search, name)
    return getattr(search, _SYNONYMS[name]) if value is None else value


def naming_remedies(method: Callable[..., Any]) -> Any:
    """Make a method say what to use in place of a keyword that it lacks."""
    known = signature(method).parameters

    @wraps(method)
    def checked(*values: Any, **keywords: Any) -> Any:
        unknown = [name for name in keywords if name not in known]
        if unknown:
            name = unknown[0]
            owner = type(values[0]).__name__
            raise TypeError(f"{owner} takes no {name}. {REMEDIES.get(name, _OWN_CLASS)}")
        return method(*values, **keywords)

    return checked
