"""TPOT's own lists of operators, less what fails on current scikit-learn."""

from copy import deepcopy
from typing import Any

from sklearn.model_selection import ParameterGrid

from fspl_tpot.data.target import Target
from fspl_tpot.tpot_plugin.compat import import_tpot, installed_generation
from fspl_tpot.tpot_plugin.grids import Config, copy_config, operator_class

#: The name of a loss in TPOT's configs, and its name in scikit-learn now.
_RENAMED_LOSSES = {
    "log": "log_loss",
    "ls": "squared_error",
    "lad": "absolute_error",
    "squared_loss": "squared_error",
}
#: Parameters that are gone, or whose values mostly fail with the default solver.
_DROPPED = {"LassoLarsCV": ("normalize",), "LogisticRegression": ("penalty", "dual")}
#: TPOT 1 has no configs. The operators of these modules stand in for "TPOT light".
_LIGHT_MODULES = (
    "naive_bayes",
    "tree",
    "neighbors",
    "linear_model",
    "preprocessing",
    "decomposition",
)
#: The grid of an inner estimator is thinned to about this many settings.
_INNER_ESTIMATORS = 20


def tpot0_config(name: str, target: Target) -> Config:
    """The config "dict" (the default), "dict_light" or "sparse" of TPOT 0.12, repaired."""
    kind = "regressor" if target.is_regression else "classifier"
    config = deepcopy(getattr(import_tpot().config, f"{kind}_config_{name}"))
    config.pop("tpot.builtins.OneHotEncoder", None)
    for path, grid in config.items():
        _repair_grid(path, grid)
    return config


def _repair_grid(path: str, grid: dict[str, Any]) -> None:
    """Drop or rename, in place, what scikit-learn no longer takes."""
    class_name = path.rpartition(".")[2]
    for parameter in _DROPPED.get(class_name, ()):
        grid.pop(parameter, None)
    if "affinity" in grid:
        grid["metric"] = grid.pop("affinity")
    if "loss" in grid:
        grid["loss"] = [_RENAMED_LOSSES.get(loss, loss) for loss in grid["loss"]]


def resolve_config(given: Any, working: Config, target: Target) -> Config:
    """A user's ``config_dict`` as a dict that the installed generation can take."""
    if installed_generation() == 0:
        return _config_for_tpot0(given, target)
    return _config_for_tpot1(given, working)


def _config_for_tpot0(given: Any, target: Target) -> Config:
    if given == "TPOT light":
        return tpot0_config("dict_light", target)
    if given == "TPOT sparse":
        return tpot0_config("sparse", target)
    return copy_config(given)


def _config_for_tpot1(given: Any, working: Config) -> Config:
    if given == "TPOT light":
        return {path: grid for path, grid in working.items() if _is_light(path)}
    if given == "TPOT sparse":
        return working
    return _without_nesting(given)


def _is_light(path: str) -> bool:
    module = path.split(".")[1]
    return module in _LIGHT_MODULES


def _without_nesting(config: Config) -> Config:
    """TPOT 0.12 names an inner estimator or function by a dict. Make those lists of values."""
    result = copy_config(config)
    for grid in result.values():
        for name, values in grid.items():
            if isinstance(values, dict):
                inner_path = next(iter(values))
                grid[name] = _inner_values(inner_path, values[inner_path] or {})
    return result


def _inner_values(path: str, grid: dict[str, Any]) -> list[Any]:
    """The function at ``path``, or estimators of that class from all over their grid."""
    kind = operator_class(path)
    if not isinstance(kind, type):
        return [kind]
    settings = ParameterGrid({name: list(values) for name, values in grid.items()})
    stride = max(len(settings) // _INNER_ESTIMATORS, 1)
    return [kind(**settings[index]) for index in range(0, len(settings), stride)]
