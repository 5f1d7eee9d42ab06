"""A search's model as a Python script."""

import csv
import inspect
from dataclasses import asdict
from typing import Any

from sklearn.base import is_classifier
from sklearn.pipeline import Pipeline

from fspl_tpot.data.parsing import MISSING
from fspl_tpot.export.source import Source
from fspl_tpot.export.tempered import Tempered
from fspl_tpot.io.file_format import WHITESPACE, FileFormat

_TEMPLATE = '''\
"""{title}

Import `pipeline` and fit it, or cross-validate it on a table's file:

    python THIS_FILE TABLE TARGET

Its parts were chosen on the rows of the search, so a score on those rows is an overestimate.
"""

{imports}

SCORING = {scoring!r}{scoring_note}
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
        X = X if FEATURES is None else X[FEATURES]{numbering}
        folds = {splitter}(5, shuffle=True, random_state=0)
        scores = cross_val_score(pipeline, X, y, scoring=SCORING, cv=folds, error_score="raise")
        print(f"{{SCORING}}:", scores.mean())
    elif len(sys.argv) > 1:
        sys.exit(__doc__)
'''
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
        if y.nunique() == 2 and SCORING in ("f1", "precision", "recall", "average_precision"):
            y = y == max(y)  # The later label is the positive class."""
#: scikit-learn's names for what ours mean with more than two classes.
_MULTICLASS = {"roc_auc": "roc_auc_ovr", **{n: f"{n}_macro" for n in ("f1", "precision", "recall")}}
_TEMPERED_IMPORTS = (
    "from typing import Any",
    "import numpy as np",
    "from scipy.special import softmax",
    "from sklearn.base import BaseEstimator, ClassifierMixin, clone",
)


def write_script(
    model: Any, fitted: Pipeline, scoring: Any, file_format: FileFormat, *, standalone: bool
) -> str:
    """A script that defines ``model`` as ``pipeline``, and reads the features of ``fitted``."""
    source = Source(wrap=True)
    pipeline, classifies = source.write(model), is_classifier(fitted)
    splitter = "StratifiedKFold" if classifies else "KFold"
    is_tempered = source.names.pop("Tempered", None) is not None
    imports = {*source.imports(), *_TEMPERED_IMPORTS * is_tempered, "import sys"}
    imports.add("import pandas as pd" if standalone else "from fspl_tpot import read_table")
    imports.add(f"from sklearn.model_selection import {splitter}, cross_val_score")
    name = scoring if isinstance(scoring, str) else "accuracy" if classifies else "r2"
    names = getattr(fitted, "feature_names_in_", None)
    return _TEMPLATE.format(
        title="A model found by fspl-tpot. "
        + ("It runs without that package." if standalone else "It takes the raw table."),
        imports="\n".join(sorted(imports, key=lambda line: (line.startswith("from"), line))),
        scoring=_MULTICLASS.get(name, name) if classifies and len(fitted.classes_) > 2 else name,
        scoring_note="  # The search's own scorer was a function." * callable(scoring),
        features=source.write(None if names is None else names.tolist()),
        options=source.write(_file_options(file_format, standalone)),
        helpers=f"\n\n{inspect.getsource(Tempered)}\n" * is_tempered,
        pipeline=pipeline,
        reader=_READER * standalone,
        numbering=_NUMBERING * classifies,
        splitter=splitter,
    )


def _file_options(file_format: FileFormat, standalone: bool) -> dict[str, Any]:
    """How the search read its file, as arguments of our ``read_table`` or of ``read_csv``."""
    usual = asdict(FileFormat())
    options = {name: value for name, value in asdict(file_format).items() if value != usual[name]}
    if not standalone:
        return options
    sep = r"\s+" if file_format.sep == WHITESPACE else file_format.sep
    options = {"sep": sep, "decimal": file_format.decimal, "skiprows": file_format.skip_rows}
    given = {name: value for name, value in options.items() if value}
    given |= {} if file_format.quotes else {"quoting": csv.QUOTE_NONE}
    return given | {"encoding": file_format.encoding, "na_values": list(MISSING)}
