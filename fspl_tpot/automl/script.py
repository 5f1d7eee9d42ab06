"""A search's winner as a Python script."""

from sklearn.pipeline import Pipeline, make_pipeline

from fspl_tpot.automl.source import Source

_TEMPLATE = '''\
"""A pipeline found by TPOT with fspl-tpot. It takes the raw table and any labels.

Import `pipeline` and fit it, or cross-validate it on a CSV file:

    python THIS_FILE TABLE TARGET
"""

import sys

import pandas as pd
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
        X = pd.read_csv(sys.argv[1])
        y = X.pop(sys.argv[2])
        print("Accuracy:", cross_val_score(pipeline, X, y, error_score="raise").mean())
    elif len(sys.argv) > 1:
        sys.exit(__doc__)
'''


def write_script(fitted: Pipeline, score: float) -> str:
    """The source of an encoder and an adapted pipeline, unfitted."""
    source, (encoder, adapted) = Source(), (step for _, step in fitted.steps)
    steps = "\n".join(f"    {source.write(step)}," for _, step in adapted.estimator.steps)
    make = source.write(make_pipeline)
    pipeline = f"{make}({source.write(encoder)}, {source.write(type(adapted))}(model))"
    imports = "\n".join(source.imports())
    return _TEMPLATE.format(imports=imports, score=score, make=make, steps=steps, pipeline=pipeline)
