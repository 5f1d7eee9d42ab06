"""Run selectors on shared outer folds; peers_report.py sums up the results.

Usage: python benchmarks/peers.py CORPUS --variants clean probes --methods fspl Boruta [--again]

It needs the extra `benchmark`; under NumPy 2, powershap needs a newer shap than it asks for.
A result is added to benchmarks/results/peers.jsonl as it ends, and
is not computed twice. The variant `sizes` asks for 5, 10 and 20 features of the clean tables that
have 40 or more. Run the method `c15c959` with that commit first on PYTHONPATH, after any other.
"""

import argparse
import itertools
import json
import time
import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from peer_selectors import RANKERS, SELECTORS
from selection_tasks import VARIANTS, Fold, forest, load_folds, reported_tables
from threadpoolctl import threadpool_limits

from fspl_tpot import FSPLSelector, MetaModel, PipelineSpec

RESULTS = Path(__file__).parent / "results" / "peers.jsonl"
SIZES = (5, 10, 20)
OURS = {"c15c959": {}, "fspl": {}, "fspl fdr=0.1": {"fdr": 0.1}, "fspl k=1": {"k": 1}}


@lru_cache(1)
def model_without(family, task):
    """The shipped gene was chosen on every table, so the starting gene stands in for it."""
    model = MetaModel().fit(MetaModel.shipped(task).experience).without(family)
    used = getattr(model, "size_model", model)
    metric = "next_model_r2" if task == "regression" else "next_model_auc"
    used.predict(used.experience.features[:1], scoring=metric)  # Refitted once, and not timed.
    return model


def select(method, fold, family, sized):
    """Masks of the encoded columns: the method's own choice, or one for each of the sizes."""

    def ours(**options):
        model = model_without(family, fold.task)
        return FSPLSelector(task=fold.task, model=model, **options).fit(fold.frame, fold.y)

    if method in OURS and not sized:
        return [ours(**OURS[method]).support_[fold.source]]
    if "@" in method:  # One fixed pipeline, by its name.
        selector = PipelineSpec.from_name(method, task=fold.task).to_selector()
        return [selector.fit(fold.frame, fold.y).support_[fold.source]]
    if not sized:
        return [SELECTORS[method](fold)]
    if method == "fspl":
        return [ours(max_features=size).support_[fold.source] for size in SIZES]
    if method == "c15c959":  # max_features cuts this ranking.
        ranks = ours().columns_["rank"].to_numpy()
    else:
        ranks = np.argsort(-RANKERS[method](fold), kind="stable").argsort() + 1
    return [ranks[fold.source] <= size for size in SIZES]


def timed(call, *arguments):
    start = time.process_time()
    return call(*arguments), time.process_time() - start


def stability(masks):
    """Nogueira's measure: 1 if the folds agree, and 0 if they agree as random subsets would."""
    share = masks.mean()
    return 1 - masks.var(axis=0, ddof=1).mean() / (share * (1 - share)) if 0 < share < 1 else None


def summarise(folds, columns, seconds, unit):
    masks = np.array([fold.by_feature(kept) > 0 for fold, kept in zip(folds, columns, strict=True)])
    pairs = [(a & b).sum() / max((a | b).sum(), 1) for a, b in itertools.combinations(masks, 2)]
    result = {
        "score": np.mean([fold.score(kept) for fold, kept in zip(folds, columns, strict=True)]),
        "kept": masks.sum(axis=1).mean(),
        "distractors": masks[:, folds[0].frame.columns.str.startswith(VARIANTS[1:])].sum(),
        "share": masks.mean(),
        "jaccard": np.mean(pairs) if pairs else None,
        "stability": stability(masks) if pairs else None,
        "seconds": np.mean(seconds),
        "forest_fits": np.mean(seconds) / unit,
    }
    return {key: round(float(value), 4) for key, value in result.items() if value is not None}


def run_table(corpus, table, variant, methods):
    sized = variant == "sizes"
    parts = load_folds(corpus, table["name"], table["task"], "clean" if sized else variant)
    folds = [Fold.encode(table["task"], *part) for part in parts]
    unit = 4 * timed(forest(table["task"], n_estimators=25).fit, folds[0].X, folds[0].y)[1]
    for method in methods:
        if method in OURS:
            model_without(table["family"], table["task"])
        key = {"name": table["name"], "task": table["task"], "variant": variant, "method": method}
        try:
            runs = [timed(select, method, fold, table["family"], sized) for fold in folds]
        except Exception as error:
            if method in OURS:
                raise
            yield key | {"error": f"{type(error).__name__}: {error}"[:100]}
            continue
        masks, seconds = zip(*runs, strict=True)
        for size, columns in zip(SIZES if sized else [0], zip(*masks, strict=True), strict=True):
            yield key | {"size": size} | summarise(folds, columns, seconds, unit)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--variants", nargs="+", choices=[*VARIANTS, "sizes"], default=VARIANTS)
    parser.add_argument("--methods", nargs="+", default=["fspl"])
    parser.add_argument("--again", action="store_true", help="replace stored results")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    stored = [] if arguments.again else map(json.loads, RESULTS.read_text().splitlines())
    done = {(run["task"], run["name"], run["variant"], run["method"]) for run in stored}
    tables = reported_tables(arguments.corpus).to_dict("records")
    for table, variant in itertools.product(tables, arguments.variants):
        key = (table["task"], table["name"], variant)
        methods = [method for method in arguments.methods if (*key, method) not in done]
        if methods and (variant != "sizes" or table["features"] >= 40):
            results = list(run_table(arguments.corpus, table, variant, methods))
            with RESULTS.open("a") as file:
                file.writelines(json.dumps(result) + "\n" for result in results)


if __name__ == "__main__":
    main()
