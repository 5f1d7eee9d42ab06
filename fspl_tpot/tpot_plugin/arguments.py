"""The arguments that ``FSPLTPOTClassifier`` takes over from either generation of TPOT."""

from collections.abc import Callable, Mapping
from functools import wraps
from inspect import signature
from typing import Any

from fspl_tpot.runtime import parameters as rules
from fspl_tpot.tpot_plugin.compat import installed_generation

_RATE = rules.FRACTION | rules.NONE
TPOT_RULES = {
    "verbosity": rules.VERBOSE,
    "early_stop": rules.integer(1) | rules.NONE,
    "warm_start": rules.FLAG,
    "config_dict": rules.one_of("TPOT light", "TPOT sparse")
    | rules.instance(Mapping, "a dict of operators")
    | rules.NONE,
    "search_space": rules.one_of("linear", "linear-light")
    | rules.Rule(lambda space: hasattr(space, "generate"), "a SearchSpace of TPOT 1")
    | rules.NONE,
    "template": rules.instance(str, 'steps joined by "-"') | rules.NONE,
    "subsample": rules.number(lambda share: 0 < share <= 1, "a share in (0, 1]"),
    "offspring_size": rules.integer(1) | rules.NONE,
    "mutation_rate": _RATE,
    "crossover_rate": _RATE,
    "mutate_probability": _RATE,
    "crossover_probability": _RATE,
    "periodic_checkpoint_folder": rules.PATH | rules.NONE,
    "scorers": rules.Rule(
        lambda scorers: isinstance(scorers, list | tuple) and len(scorers) == 1,
        "a list of one scorer (combine several in a function)",
    )
    | rules.NONE,
    "scorers_weights": rules.Rule(
        lambda weights: isinstance(weights, list | tuple) and len(weights) == 1 and weights[0] > 0,
        "a list of one positive weight (negate a loss in its scorer)",
    )
    | rules.NONE,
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
    **dict.fromkeys(["validation_strategy", "validation_fraction"], _HOLD_OUT),
    **dict.fromkeys(["allow_inner_classifiers", "allow_inner_regressors"], "Use search_space."),
    **dict.fromkeys(["other_objective_functions", "other_objective_functions_weights"], _ONE_SCORE),
    "objective_function_names": _ONE_SCORE,
    **dict.fromkeys(["evaluated_individuals", "evaluated_individuals_"], _HISTORY),
    **dict.fromkeys(["pareto_front", "pareto_front_fitted_pipelines_"], _HISTORY),
}
_OWN_CLASS = "If it is TPOT's, use TPOT's own class with tpot_config or tpot_search_space."
#: Pairs of names for one thing. The first is the one that is read.
_SYNONYMS = {
    "scoring": "scorers",
    "mutation_rate": "mutate_probability",
    "crossover_rate": "crossover_probability",
}


def check_tpot_arguments(search: Any) -> None:
    """Refuse arguments that cannot work, or cannot work together, and say what can."""
    for name, remedy in _UNSUPPORTED.items():
        if getattr(search, name):
            raise rules.ParameterError(f"{name} is not supported. {remedy}")
    pairs = [*_SYNONYMS.items(), ("config_dict", "search_space")]
    for first, second in pairs:
        if getattr(search, first) is not None and getattr(search, second) is not None:
            raise rules.ParameterError(f"{first} and {second} do the same job. Give only one.")
    if search.generations is None and search.max_time_mins is None and not search.early_stop:
        raise ValueError("Set max_time_mins or generations, or the search would never end.")
    if sum(filter(None, variation_rates(search))) > 1 + 1e-9:
        raise rules.ParameterError("The rates of mutation and crossover must add up to 1 at most.")
    has_own_space = hasattr(search.search_space, "generate")
    if has_own_space and installed_generation() == 0:
        raise rules.ParameterError("A SearchSpace needs TPOT 1. With TPOT 0.12, use config_dict.")
    if has_own_space and search.template:
        raise rules.ParameterError("Give the template's steps to a SequentialPipeline instead.")
    if (search.template or has_own_space) and (search.seeds or search.search or search.warm_start):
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
    mutation, crossover = (
        getattr(search, _SYNONYMS[name]) if getattr(search, name) is None else getattr(search, name)
        for name in ("mutation_rate", "crossover_rate")
    )
    if mutation is None:
        return (None, None) if crossover is None else (1 - crossover, crossover)
    return mutation, 1 - mutation if crossover is None else crossover


def naming_remedies(method: Callable[..., Any]) -> Any:
    """Make a method say what to use in place of a keyword that it lacks."""
    known = signature(method).parameters

    @wraps(method)
    def checked(*values: Any, **keywords: Any) -> Any:
        for name in keywords.keys() - known.keys():
            remedy = REMEDIES.get(name, _OWN_CLASS)
            raise TypeError(f"{type(values[0]).__name__} takes no {name}. {remedy}")
        return method(*values, **keywords)

    return checked
