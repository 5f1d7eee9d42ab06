"""TPOT's own lists of operators, less what fails on current scikit-learn."""

from copy import deepcopy
from typing import Any

from sklearn.model_selection import ParameterGrid

from fspl_tpot.data.target import Target
from fspl_tpot.tpot_plugin.compat import import_tpot, installed_generation
from fspl_tpot.tpot_plugin.grids import Config, operator_class

_RENAMED_LOSSES = {
    "log": "log_loss",
    "ls": "squared_error",
    "lad": "absolute_error",
    "squared_loss": "squared_error",
}
#: Parameters that are gone, or whose values mostly fail with the default solver.
_DROPPED = {"LassoLarsCV": ("normalize",), "LogisticRegression": ("penalty", "dual")}
#: TPOT 1 has no configs. These stand in for its "TPOT light".
_LIGHT = ("naive_bayes", "tree", "neighbors", "linear_model", "preprocessing", "decomposition")
_MAX_INNER_ESTIMATORS = 20


def tpot0_config(name: str, target: Target) -> Config:
    """The config "dict" (the default), "dict_light" or "sparse" of TPOT 0.12, repaired."""
    kind = "regressor" if target.is_regression else "classifier"
    config = deepcopy(getattr(import_tpot().config, f"{kind}_config_{name}"))
    config.pop("tpot.builtins.OneHotEncoder", None)
    for path, grid in config.items():
        for parameter in _DROPPED.get(path.rpartition(".")[2], ()):
            grid.pop(parameter, None)
        if "affinity" in grid:
            grid["metric"] = grid.pop("affinity")
        if "loss" in grid:
            grid["loss"] = [_RENAMED_LOSSES.get(loss, loss) for loss in grid["loss"]]
    return config


def resolve_config(given: Any, working: Config, target: Target) -> Config:
    """A user's ``config_dict`` as a dict that the installed generation can take."""
    if not isinstance(given, str):
        config = {path: dict(grid or {}) for path, grid in given.items()}
        return config if installed_generation() == 0 else _without_nesting(config)
    if installed_generation() == 0:
        return tpot0_config("dict_light" if given == "TPOT light" else "sparse", target)
    if given == "TPOT sparse":
        return working
    return {path: grid for path, grid in working.items() if path.split(".")[1] in _LIGHT}


def _without_nesting(config: Config) -> Config:
    """TPOT 0.12 names an inner estimator or function by a dict. Make those lists of values."""

    def values(path: str, grid: dict[str, Any] | None) -> list[Any]:
        if not isinstance(kind := operator_class(path), type):
            return [kind]
        settings = ParameterGrid({name: list(options) for name, options in (grid or {}).items()})
        step = max(len(settings) // _MAX_INNER_ESTIMATORS, 1)
        return [kind(**settings[i]) for i in range(0, len(settings), step)]

    return {
        path: {
            name: values(*next(iter(options.items()))) if isinstance(options, dict) else options
            for name, options in grid.items()
        }
        for path, grid in config.items()
    }
