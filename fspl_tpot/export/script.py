"""A search's model as a Python script."""

import csv
import inspect
from dataclasses import asdict
from typing import Any

from sklearn.base import is_classifier
from sklearn.metrics import make_scorer

from fspl_tpot.data.parsing import MISSING
from fspl_tpot.export.source import Code, Source
from fspl_tpot.export.tempered import Tempered
from fspl_tpot.export.without_strays import WithoutStrays
from fspl_tpot.io.file_format import WHITESPACE, FileFormat
from fspl_tpot.runtime.storage import PathLike, atomic_path, check_writable

_TEMPLATE = '''\
"""{title}

Import `pipeline` and fit it, or cross-validate it on a table's file:

    python THIS_FILE TABLE TARGET

{table_note}

Its parts were chosen on the rows of the search, so a score on those rows is an overestimate.
"""

{imports}

SCORING = {scoring}
FEATURES = {features}
FILE_OPTIONS = {options}
{helpers}
pipeline = {pipeline}
{reader}

if __name__ == "__main__":
    print(pipeline)
    if len(sys.argv) == 3:
        X = read_table(sys.argv[1], **FILE_OPTIONS)
        y = X.pop(sys.argv[2])
        X = X if FEATURES is None else X[FEATURES]{cleaning}{numbering}
        folds = {splitter}(5, shuffle=True, random_state=0)
        scores = cross_val_score(pipeline, X, y, scoring=SCORING, cv=folds, error_score="raise")
        print({scoring_name!r} + ":", scores.mean())
    elif len(sys.argv) > 1:
        sys.exit(__doc__)
'''
_TABLE_NOTE = """\
TABLE is read with FILE_OPTIONS, and must hold TARGET itself: no second file of labels is joined."""
_STANDALONE_TABLE_NOTE = """\
TABLE must have one row for each sample, one row of names above them, no comment lines, and TARGET
among its columns. This script does not transpose a table, or join a second file of labels."""
_READER = """

def read_table(path, na_values, **options):
    missing = {"keep_default_na": False, "na_values": na_values}
    if path.lower().endswith((".parquet", ".pq")):
        return pd.read_parquet(path)
    if path.lower().endswith((".xlsx", ".xlsm", ".xls", ".ods")):
        return pd.read_excel(path, **missing)
    return pd.read_csv(path, **missing, **options)
"""
_NUMBERING = """
        y = y == max(y)  # The later label is the positive class."""
_STRIPPING = """
        y = y.map(lambda label: label.strip() if isinstance(label, str) else label)"""
_DROPPING_STRAYS = """
        is_usual = y.between({!r}, {!r})  # The search left out stray values too.
        X = X[is_usual]
        y = y[is_usual]"""
_OF_POSITIVE_CLASS = ("f1", "precision", "recall", "average_precision")
#: scikit-learn's names for what ours mean with more than two classes.
_MULTICLASS = {"roc_auc": "roc_auc_ovr", **{n: f"{n}_macro" for n in ("f1", "precision", "recall")}}
_TEMPERED_IMPORTS = (
    "from typing import Any",
    "import numpy as np",
    "from scipy.special import softmax",
    "from sklearn.base import BaseEstimator, ClassifierMixin, clone",
    "from sklearn.utils.class_weight import compute_sample_weight",
    "from sklearn.utils.validation import has_fit_parameter",
)
_WITHOUT_STRAYS_IMPORTS = (
    "from typing import Any",
    "import numpy as np",
    "from sklearn.base import BaseEstimator, RegressorMixin, clone",
)


def write_script(
    model: Any,
    fitted: Any,
    scoring: Any,
    file_format: FileFormat,
    *,
    standalone: bool,
    usual_range: tuple[float, float] | None = None,
) -> str:
    """A script that defines ``model`` as ``pipeline``, and reads the features of ``fitted``.

    If the search left out stray targets, ``usual_range`` holds the limits that they were beyond.
    """
    source = Source(wrap=True)
    pipeline = source.write(model)
    if standalone and usual_range is not None:
        # Our own estimators leave out stray targets in every fit, and the plain ones must be told.
        pipeline = source.call(WithoutStrays, [Code(pipeline), *usual_range])
    scoring_code, scoring_name = _write_scoring(scoring, fitted, source)
    names = getattr(fitted, "feature_names_in_", None)
    splitter = "StratifiedKFold" if is_classifier(fitted) else "KFold"

    imports = {"import sys", f"from sklearn.model_selection import {splitter}, cross_val_score"}
    imports.add("import pandas as pd" if standalone else "from fspl_tpot import read_table")
    helpers = ""
    if source.names.pop("Tempered", None):
        helpers = f"\n\n{inspect.getsource(Tempered)}\n"
        imports.update(_TEMPERED_IMPORTS)
    if source.names.pop("WithoutStrays", None):
        helpers += f"\n\n{inspect.getsource(WithoutStrays)}\n"
        imports.update(_WITHOUT_STRAYS_IMPORTS)
    imports.update(source.imports())

    promise = "It runs without that package." if standalone else "It takes the raw table."
    return _TEMPLATE.format(
        title=f"A model found by fspl-tpot. {promise}",
        imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        table_note=_STANDALONE_TABLE_NOTE if standalone else _TABLE_NOTE,
        scoring=scoring_code,
        scoring_name=scoring_name,
        features=source.write(None if names is None else names.tolist()),
        options=source.write(_file_options(file_format, standalone)),
        helpers=helpers,
        pipeline=pipeline,
        reader=_READER if standalone else "",
        cleaning=_cleaning(fitted, usual_range),
        numbering=_numbering(fitted, scoring),
        splitter=splitter,
    )


def save_script(script: str, path: PathLike) -> None:
    check_writable(path)
    with atomic_path(path) as scratch:
        scratch.write_text(script, encoding="utf-8")


def _write_scoring(scoring: Any, fitted: Any, source: Source) -> tuple[str, str]:
    """The search's scorer as code, and the name under which the script prints its score."""
    default = "accuracy" if is_classifier(fitted) else "r2"
    if not callable(scoring):
        name = scoring or default
        if is_classifier(fitted) and len(fitted.classes_) > 2:
            name = _MULTICLASS.get(name, name)
        return repr(name), name
    function = getattr(scoring, "_score_func", scoring)
    name = getattr(scoring, "__name__", getattr(function, "__name__", "score"))
    try:
        return source.write(_as_call(scoring)), name
    except ValueError:
        note = f"The search was scored by {name!r}, which a script cannot import. Put it here."
        return f"None  # {note}", f"{default}, and not the search's {name}"


def _as_call(scoring: Any) -> Any:
    """What ``make_scorer`` made, as that call. Any other scorer stays as it is."""
    if not hasattr(scoring, "_score_func"):
        return scoring
    source = Source()
    options = {
        "response_method": scoring._response_method,
        "greater_is_better": scoring._sign > 0,
        **scoring._kwargs,
    }
    return Code(source.call(make_scorer, [scoring._score_func], options), source.names)


def _cleaning(fitted: Any, usual_range: tuple[float, float] | None) -> str:
    """The lines that treat a file's target as the search did."""
    if usual_range is not None:
        return _DROPPING_STRAYS.format(*usual_range)
    labels = fitted.classes_.tolist() if is_classifier(fitted) else []
    if labels and all(isinstance(label, str) and label == label.strip() for label in labels):
        return _STRIPPING
    return ""


def _numbering(fitted: Any, scoring: Any) -> str:
    """The line that names the positive class, where scikit-learn's scorer would not know it."""
    is_binary = is_classifier(fitted) and len(fitted.classes_) == 2
    return _NUMBERING if is_binary and scoring in _OF_POSITIVE_CLASS else ""


def _file_options(file_format: FileFormat, standalone: bool) -> dict[str, Any]:
    """How the search read its file, as arguments of our ``read_table`` or of ``read_csv``."""
    if not standalone:
        usual = asdict(FileFormat())
        return {name: value for name, value in asdict(file_format).items() if value != usual[name]}
    sep = r"\s+" if file_format.sep == WHITESPACE else file_format.sep
    options = {"sep": sep, "decimal": file_format.decimal, "skiprows": file_format.skip_rows}
    given = {name: value for name, value in options.items() if value}
    if not file_format.quotes:
        given["quoting"] = csv.QUOTE_NONE
    return given | {"encoding": file_format.encoding, "na_values": [*MISSING, *file_format.na]}
