"""A search's winner as a Python script."""

from sklearn.pipeline import Pipeline, make_pipeline

from fspl_tpot.automl.source import Source
from fspl_tpot.evolution.adapters import AdaptedClassifier

_TEMPLATE = '''\
"""A pipeline found by TPOT with fspl-tpot. It takes the raw table.

Import `pipeline` and fit it, or cross-validate it on a table's file:

    python THIS_FILE TABLE TARGET
"""

import sys

from fspl_tpot import read_table
from sklearn.model_selection import cross_val_score
{imports}

# It scored {score:.4f} on the folds that chose it, which is an overestimate.
model = {make}(
{steps}
)
pipeline = {pipeline}

if __name__ == "__main__":
    print(pipeline)
    if len(sys.argv) == 3:
        X = read_table(sys.argv[1])
        y = X.pop(sys.argv[2])
        print("{metric}:", cross_val_score(pipeline, X, y, error_score="raise").mean())
    elif len(sys.argv) > 1:
        sys.exit(__doc__)
'''


def write_script(fitted: Pipeline, score: float) -> str:
    """The source of an encoder and a pipeline, unfitted. A classifier is adapted to any labels."""
    source, (encoder, model) = Source(), (step for _, step in fitted.steps)
    last, metric, make = "model", "R2", source.write(make_pipeline)
    if isinstance(model, AdaptedClassifier):
        model, last, metric = model.estimator, f"{source.write(type(model))}(model)", "Accuracy"
    return _TEMPLATE.format(
        steps="\n".join(f"    {source.write(step)}," for _, step in model.steps),
        pipeline=f"{make}({source.write(encoder)}, {last})",
        imports="\n".join(source.imports()),
        score=score,
        make=make,
        metric=metric,
    )
