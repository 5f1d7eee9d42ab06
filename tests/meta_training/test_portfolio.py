import json
import shutil

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from fspl_tpot import LEARNERS, FSPLSearch, Gene, MetaDataset, MetaModel, PipelineSpec
from fspl_tpot.cli import app
from fspl_tpot.data.dataset import validate_input
from fspl_tpot.learners.catalogue import STORE_ROWS
from fspl_tpot.meta.portfolio import PORTFOLIO_INPUTS
from fspl_tpot.meta_training import gene_predictions
from fspl_tpot.meta_training.gene_predictions import predictions_path, write_predictions
from fspl_tpot.meta_training.portfolio_mining import mine_portfolio
from fspl_tpot.meta_training.protocol import Protocol
from fspl_tpot.search.first_population import warm_start

GENES = [Gene.simple("fisher", 1.0, "linear", C=C) for C in (1.0, 2.0, 3.0, 4.0)]


def mine(folder, tables):
    """Each table is its number of rows, and the errors and the seconds of each gene."""
    names = [f"t{i}" for i in range(len(tables))]
    for name, (n_rows, errors, seconds) in zip(names, tables, strict=True):
        genes = [
            {"gene": gene.to_dict(), "values": values.tolist(), "seconds": time}
            for gene, values, time in zip(GENES, errors, seconds, strict=False)
        ]
        features = dict.fromkeys(PORTFOLIO_INPUTS, 1.0) | {"n_rows": n_rows}
        write_predictions(predictions_path(folder, name), {"features": features, "genes": genes})
    index = pd.DataFrame(dict.fromkeys(("name", "hash", "family", "source"), names))
    return mine_portfolio(MetaDataset(Protocol(task="regression"), index), folder)


def test_a_gene_that_errs_elsewhere_comes_before_a_better_copy_and_a_slow_twin(tmp_path):
    first, other = np.random.default_rng(0).normal(size=(2, 500)) / 2
    errors = [first, 1.01 * first, 1.2 * other, 1.2 * other]
    portfolio = mine(tmp_path, [(100, errors, [1, 1, 30, 1])])
    assert portfolio.genes[:2] == [GENES[0], GENES[3]]


def test_the_order_follows_the_tables_that_are_alike(tmp_path):
    good, poor = np.random.default_rng(0).normal(size=(2, 200)) * [[0.2], [1]]
    short = [(100 + i, [good, poor], [1, 1]) for i in range(30)]
    long = [(5000 + i, [poor, good], [1, 1]) for i in range(30)]
    portfolio = mine(tmp_path, short + long)
    for n_rows, best in ((90, GENES[0]), (9000, GENES[1])):
        features = pd.Series(dict.fromkeys(PORTFOLIO_INPUTS, 1.0) | {"n_rows": n_rows})
        assert portfolio.ordered_for(features)[0] == best
    assert len(portfolio.without(["t0", "t1"]).weights) == 58


def test_a_users_own_portfolio_starts_the_search(tmp_path, write_tables, wide, monkeypatch):
    candidates = [*GENES[:2], Gene.simple("su", 0.3, "neighbors", n_neighbors=999)]
    monkeypatch.setattr(gene_predictions, "CANDIDATES", candidates)
    folder = write_tables(tmp_path / "tables", range(3))
    meta = tmp_path / "meta"
    steps = []
    options = {"target": "y", "out": meta, "repeats": 1, "time_limit": None}
    options |= {"candidates": [PipelineSpec("su", name, 0.5) for name in ("svc", "tree")]}
    assert mine_portfolio(MetaDataset.build(folder, **options), meta) is None
    MetaDataset.build(folder, portfolio=True, **options)
    min((meta / "predictions").iterdir()).unlink()
    MetaDataset.build(folder, portfolio=True, progress=lambda _, n: steps.append(n), **options)
    assert steps == [1]
    options["time_limit"] = 100  # A gene is missing, and might now end in time.
    MetaDataset.build(folder, portfolio=True, progress=lambda _, n: steps.append(n), **options)
    assert steps[-1] == 3

    path = tmp_path / "model.json"
    command = f"train {meta} --out {path} --population 2 --generations 0 --jobs 1 --json"
    printed = json.loads(CliRunner().invoke(app, command.split()).stdout)["portfolio"]
    assert sorted(printed) == list(map(str, GENES[:2]))  # The third gene failed everywhere.
    shutil.rmtree(meta)
    search = FSPLSearch(model=path, population_size=6, generations=0, cv=2, ensemble=False)
    tried = list(map(str, search.fit(*wide).cv_results_["gene"]))
    assert set(tried[:2]) == set(printed)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_shipped_portfolio_lies_in_todays_space(task):
    model = MetaModel.shipped(task)
    rng = np.random.default_rng(0)
    assert len(model.portfolio.genes) > 10
    assert {gene.members[0].name for gene in model.portfolio.genes} <= LEARNERS.keys() - STORE_ROWS
    X = rng.normal(size=(2500, 3))
    data = validate_input(X, X[:, 0] if task == "regression" else X[:, 0] > rng.normal(size=2500))
    first = warm_start(data, model, metric=None, learners=LEARNERS).portfolio[0]
    assert (first.voters[0][1], first.members[0].name) == (1, "lightgbm")  # For a long table.
