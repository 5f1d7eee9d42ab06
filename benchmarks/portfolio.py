"""Mine the shipped portfolios, from tables of families that search.py does not score on.

Usage: python benchmarks/portfolio.py CORPUS STORE

The folder STORE gets a meta-dataset for each task, and a later run goes on from there. The
portfolios are written into the shipped meta-models.
"""

import argparse
import tempfile
from pathlib import Path

from search_tables import search_tables

from fspl_tpot import MetaDataset, MetaModel, PipelineSpec
from fspl_tpot.meta.model import SHIPPED
from fspl_tpot.meta_training.portfolio_mining import mine_portfolio

TABLES = {"classification": 46, "regression": 22}
MAX_ROWS = 3000
#: Of the tables with more cells times classes, which take minutes each, only two are used.
MAX_WORK, LARGE = 350_000, ("cnae_9", "corel5k")


def build(corpus: Path, task: str, out: Path) -> MetaDataset:
    tables = search_tables(corpus, "mining").query("task == @task")[: TABLES[task]]
    work = tables["rows"].clip(upper=MAX_ROWS) * tables["features"] * tables["classes"].fillna(1)
    names = tables["name"][(work <= MAX_WORK) | tables["name"].isin(LARGE)]
    with tempfile.TemporaryDirectory() as folder:
        for name in names:
            Path(folder, f"{name}.csv.gz").symlink_to(corpus.resolve() / task / f"{name}.csv.gz")
        return MetaDataset.build(
            folder,
            target="target",
            out=out,
            manifest=corpus / "manifest.csv",
            task=task,
            candidates=[PipelineSpec()],
            repeats=1,
            max_rows=MAX_ROWS,
            time_limit=3,
            distractors=0.3,
            portfolio=True,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("store", type=Path)
    arguments = parser.parse_args()
    arguments.store.mkdir(exist_ok=True)
    for task in TABLES:
        folder, model = arguments.store / task, MetaModel.shipped(task)
        model.portfolio = mine_portfolio(build(arguments.corpus, task, folder), folder)
        model.save(SHIPPED / f"{task}-model.json")
        print(task, *model.portfolio.genes, sep="\n")


if __name__ == "__main__":
    main()
