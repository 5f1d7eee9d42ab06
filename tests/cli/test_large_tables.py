"""A Parquet table above --max-cells is screened a few features at a time."""

import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import parquet

N_ROWS = 1500


@pytest.fixture
def table(fspl):
    """A folder, in which a number, a category, a pair and the partition key carry the signal."""
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(N_ROWS, 40))).add_prefix("f")
    X = X.assign(plan=random.choice(["a", "b", None], N_ROWS), year=np.repeat([2023, 2024], 750))
    X = X.assign(row=np.arange(N_ROWS)[::-1], name=[f"n{i}" for i in X.index], same=1.0)
    amount = X["f3"] + 2 * (X["plan"] == "a") + X["year"] % 2 + 2 * np.sign(X["f10"] * X["f30"])
    amount += random.normal(size=N_ROWS)
    X = X.assign(amount=amount, label=np.where(amount > 1, "high", "low"), shop=X.index // 10)
    X.assign(w=random.integers(1, 3, N_ROWS)).to_parquet("t", partition_cols=["year"])


@pytest.mark.usefixtures("table")
@pytest.mark.parametrize(
    "options",
    [
        "--target label --drop amount --group shop",
        "--target amount --drop label --drop shop --weight w",
    ],
)
def test_a_small_table_gives_the_result_of_the_path_in_memory(fspl, options):
    whole = fspl(f"select t {options} --out whole.csv --json")
    screened = fspl(f"select t {options} --max-cells 70000 --out screened.csv --json")
    assert "screening" not in whole
    assert screened["screening"]["rows"] == N_ROWS
    assert screened["columns"] == whole["columns"] == ["f3", "f10", "f30", "plan", "year"]
    assert (screened["dropped"], screened["set_aside"]) == (whole["dropped"], ["row", "name"])
    assert Path("screened.csv").read_bytes() == Path("whole.csv").read_bytes()


@pytest.mark.usefixtures("table")
def test_groups_and_required_features_outlast_the_screening(fspl):
    groups = {"a": {"features": ["f3", "f4"], "cost": 1}, "b": {"features": ["f7"], "cost": 2}}
    Path("groups.json").write_text(json.dumps(groups))
    options = "--drop label --always-keep f20 --feature-groups groups.json --max-cells 70000"
    kept = set(fspl(f"select t --target amount {options} --json")["columns"])
    assert {"f3", "f4", "f20"} <= kept
    assert "f7" not in kept


def test_all_rows_find_what_the_sample_misses_and_noise_stays_noise(fspl):
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(40_000, 30))).add_prefix("f")
    weak = random.random(len(X)) < 0.5 + 0.02 * (X["f5"] + X["f25"])
    X.assign(weak=weak, noise=random.random(len(X)) < 0.5).to_parquet("t.parquet")
    line = "select t.parquet --max-cells 5000"
    found = fspl(f"{line} --target weak --drop noise --fdr 0.01 --json")
    assert found["columns"] == ["f5", "f25"]
    result = fspl(f"{line} --target noise --drop weak")
    assert result.stdout.startswith("0 of 30 features passed the tests on all 40,000 rows.")
    assert "These rows show no signal" in result.stderr


PEAK_OF_COMMAND = """
import re, sys
from fspl_tpot.cli import app

app(sys.argv[1:], standalone_mode=False)
print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads its peak memory from /proc")
def test_apply_holds_a_batch_at_a_time(tmp_path):
    selection = Path(__file__).parents[1] / "fixtures" / "selection-1.json"
    part = pa.table({"age": np.zeros(3_000_000), "plan": np.ones(3_000_000)})
    with parquet.ParquetWriter(tmp_path / "t.parquet", part.schema) as writer:
        for _ in range(10):
            writer.write_table(part)
    arguments = ["apply", selection, tmp_path / "t.parquet", "--out", tmp_path / "o.parquet"]
    output = subprocess.check_output([sys.executable, "-c", PEAK_OF_COMMAND, *arguments], text=True)
    assert output.startswith("30,000,000 rows")
    assert int(output.split()[-1]) * 1024 < 10 * part.nbytes
