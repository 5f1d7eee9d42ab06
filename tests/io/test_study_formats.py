"""Features in rows, comment lines, and a study's own word for a missing value."""

import gzip
import re
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from fspl_tpot import FSPLSelector, TableEncoder, read_table
from fspl_tpot.cli import app

USUAL = "sample,count,size,code,kind\n007,1,1.5,01,a\n7,2,,1,b\ns3,3,2.5,1,a\n"
TURNED = "gene,007,7,s3\ncount,1,2,3\nsize,1.5,,2.5\ncode,01,1,1\nkind,a,b,a\n"
MANUAL = (Path(__file__).parents[2] / "docs" / "files.md").read_text("utf-8")


@pytest.fixture
def read(tmp_path):
    def run(text, **options):
        (tmp_path / "t.csv").write_text(text)
        return read_table(tmp_path / "t.csv", **options)

    return run


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "text",
    [
        TURNED,
        TURNED.replace(",", "\t"),
        TURNED.replace(",", ";").replace(".", ","),
        TURNED.replace("gene,", ""),
        TURNED.replace("gene", ""),
        TURNED.replace("\n", ",\n"),
        "# Constructed from biom file\n" + TURNED.replace("gene", "#OTU ID"),
    ],
)
def test_a_transposed_file_gives_the_usual_table(read, monkeypatch, text):
    monkeypatch.setattr("fspl_tpot.io.text_file._BLOCK_CHARACTERS", 20)
    expected = read(USUAL, as_text=["sample"]).set_index("sample")
    assert_frame_equal(read(text, transpose=True), expected, check_index_type=False)


@pytest.mark.parametrize("name", ["t.parquet", "t.xlsx", "t.feather"])
def test_a_typed_file_can_be_transposed(tmp_path, name):
    matrix = pd.DataFrame({"gene": ["A", "A", None], "s1": [0.1, np.nan, 3], "s2": [4, -9, 6]})
    write = {"t.parquet": matrix.to_parquet, "t.feather": matrix.to_feather}.get(name)
    if write:
        write(tmp_path / name)
    else:
        matrix.to_excel(tmp_path / name, index=False)
    with pytest.warns(UserWarning, match="repeats 'A'|name is missing"):
        frame = read_table(tmp_path / name, transpose=True, na=["-9"])
    assert frame.index.tolist() == ["s1", "s2"]
    assert frame.fillna(0).to_dict("list") == {"A": [0.1, 4], "A.1": [0, 0], "Unnamed: 3": [3, 6]}


@pytest.mark.parametrize(
    ("text", "mark", "line"),
    [
        ("#A,B\n#x,y\n#NUMBER,STRING\n#1,1\na,b\n1,x\n2,y\n", "#", 1),
        ("# made, today\na,b\n1,x\n2,y\n", "#", 1),
        ("!Series,x\n" * 70 + '\n!begin\n"a","b"\n1,x\n2,y\n!end\n', "!", 1),
        ("a,b\n1,x\n2,y\n!end\n", "!", 4),
        ('a,b\n1,x\n# one, "two, three\n2,y\n'.replace('"', ""), "#", 3),
        ("a,b\n#unit,kind\n1,x\n2,y\n", "#", 2),
    ],
)
def test_comments_are_refused_with_the_flag_that_reads_them(read, text, mark, line):
    with pytest.raises(ValueError, match=f"Line {line} .* use --comment '{mark}'"):
        read(text)
    assert read(text, comment=mark).to_dict("list") == {"a": [1, 2], "b": ["x", "y"]}


def test_a_row_that_is_commented_out_is_named(read, tmp_path):
    text = "a,b\n1,x\n#5,z\n2,y\n"
    pd.DataFrame({"a": [1, "#5", 2], "b": list("xzy")}).to_excel(tmp_path / "t.xlsx", index=False)
    for reader in (
        lambda **kw: read(text, **kw),
        lambda **kw: read_table(tmp_path / "t.xlsx", **kw),
    ):
        with pytest.warns(UserWarning, match="Line 3 .* --comment '#'"):
            assert len(reader()) == 3
        assert reader(comment="#")["a"].tolist() == [1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("text", "comment", "cells"),
    [
        ("#,b\n#1,x\n#2,y\n", None, ["x", "y"]),
        ("#a,b\n#1,x\n2,y\n", "", ["x", "y"]),
        ("a,b\n#N/A,x\n2,y\n", "#", ["x", "y"]),
        ('a,b\n# "open\n1,"x\n#y"\n2,C#\n', "#", ["x\n#y", "C#"]),
    ],
)
def test_a_mark_can_be_part_of_a_value(read, text, comment, cells):
    assert read(text, comment=comment)["b"].tolist() == cells


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx", "t.parquet"])
def test_na_is_missing_in_any_format(tmp_path, name):
    words = ["[Not Available] ", *map(str, range(30))]
    frame = pd.DataFrame(
        {"a": words, "b": [-999.0, *range(30)], "c": pd.Categorical(words), "id": range(31)}
    )
    write = {"t.csv": frame.to_csv, "t.xlsx": frame.to_excel, "t.parquet": frame.to_parquet}[name]
    write(tmp_path / name, index=False)
    with pytest.warns(UserWarning, match=r"'a'.* pass na=\['\[Not Available\]'\]"):
        read_table(tmp_path / name)
    found = read_table(tmp_path / name, na=["[Not Available]", -999])
    for column in "abc":
        assert found[column].astype(object).astype(float).fillna(-1).tolist() == list(range(-1, 30))


def test_na_is_found_with_a_no_break_space(read):
    assert read("a,b\n1,2\nnot\u00a0done,4\n", na="not done")["a"].isna().tolist() == [False, True]


@pytest.mark.parametrize(("last", "form"), [("9999-12-31", None), ("31|12|9999", "%d|%m|%Y")])
def test_the_last_day_of_9999_is_a_date(read, last, form):
    first = pd.Timestamp("1970-01-02").strftime(form or "%Y-%m-%d")
    frame = read(f"a,b\n{first},1\n{last},2\n", sep=",", date_format=form)
    assert TableEncoder().fit(frame).kinds_.tolist() == ["date", "number"]
    assert str(frame["a"][1]).startswith("9999-12-31")


def run_the_manuals_lines(heading):
    """Run the first block of shell commands under a heading, and return the last one's output."""
    block = re.search(f"{heading}.*?```sh\n(.*?)```", MANUAL, re.DOTALL)[1]
    *preparation, command = block.replace("\\\n", "").splitlines()
    for line in preparation:
        subprocess.run(line, shell=True, check=True)
    result = CliRunner().invoke(app, [*shlex.split(command)[1:], "--fdr", "0.05"])
    assert result.exit_code == 0, result.stderr
    return result.stdout


@pytest.fixture
def genes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(40, 3)), columns=["A", "B", "C"])
    frame["B"] += [0, 5] * 20
    return frame.rename(index="GSM{}".format)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell")
def test_the_manuals_lines_read_a_geo_series_matrix(genes):
    def row(name, cells):
        return "\t".join([name, *(f'"{cell}"' for cell in cells)])

    lines = [
        *(row("!Series_contributor", ["A,,Name"]) for _ in range(60)),
        "",
        row("!Sample_title", range(40)),
        row("!Sample_geo_accession", genes.index),
        row("!Sample_characteristics_ch1", ["disease: no", "disease: yes"] * 20),
        row("!Sample_characteristics_ch1", ["tissue: lung"] * 40),
        "!series_matrix_table_begin",
        genes.T.to_csv(sep="\t", index_label="ID_REF", quoting=2) + "!series_matrix_table_end\n",
    ]
    Path("series_matrix.txt.gz").write_bytes(gzip.compress("\n".join(lines).encode()))
    assert re.search(r"1 of 3 features(.|\n)*\nB ", run_the_manuals_lines("### GEO"))


def test_the_manuals_lines_read_an_anndata_object(genes):
    anndata = pytest.importorskip("anndata")
    from scipy import sparse

    obs = pd.DataFrame({"disease": ["no", "yes"] * 20}, genes.index)
    adata = anndata.AnnData(sparse.csr_matrix(genes), obs, pd.DataFrame(index=genes.columns))
    names = {"adata": adata}
    exec(re.search("### AnnData.*?```py\n(.*?)```", MANUAL, re.DOTALL)[1], names)
    selector = FSPLSelector(fdr=0.05).fit(names["X"], names["y"])
    assert selector.get_feature_names_out().tolist() == ["B"]
    assert re.search(r"1 of 3 features(.|\n)*\nB ", run_the_manuals_lines("### AnnData"))
