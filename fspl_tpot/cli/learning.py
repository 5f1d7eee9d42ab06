"""``fspl build``."""

import warnings
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from fspl_tpot.cli import options as o
from fspl_tpot.cli.console import show_json


def build(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="A folder of CSV or TSV files.")],
    target: o.Target,
    out: Annotated[Path, Option(metavar="META", help="The folder to store the result in.")],
    manifest: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file with the columns name and family.")
    ] = None,
    keep: Annotated[
        list[float] | None,
        Option(metavar="SHARE", help="Can be repeated.  [default: 0.1, 0.25, 0.5 and 0.75]"),
    ] = None,
    protocol: Annotated[
        str, Option(metavar="NAME", help="cv, or paper for one 80/20 split of the complete rows.")
    ] = "cv",
    repeats: Annotated[int | None, Option(metavar="N", help="[default: 2; paper: 1]")] = None,
    folds: Annotated[int, Option(metavar="N", help="Folds in a repeat.")] = 3,
    max_rows: Annotated[int, Option(metavar="N", help="Larger tables are sampled.")] = 1000,
    time_limit: Annotated[float, Option(help="Seconds for one candidate on one fold.")] = 60,
    drop: o.Drop = None,
    seed: o.Seed = 0,
    jobs: o.Jobs = -1,
    json: o.Json = False,
) -> None:
    """Score every pipeline on every table of a folder. Run it again to resume or to add.

    Example: fspl build tables/ --target label --out meta/
    """
    from fspl_tpot import MetaDataset
    from fspl_tpot.runtime.progress import progress_bar
    from fspl_tpot.selection.spec import KEEPS

    with progress_bar("Building") as update:
        meta = MetaDataset.build(
            folder,
            target=target,
            out=out,
            manifest=manifest,
            keeps=[int(k) if k > 1 and k.is_integer() else k for k in keep] if keep else KEEPS,
            protocol=protocol,
            repeats=repeats,
            folds=folds,
            max_rows=max_rows,
            drop=drop or (),
            time_limit=time_limit,
            n_jobs=jobs,
            random_state=seed,
            progress=update,
        )
    skipped = meta.tables[meta.tables["status"] != "ok"].set_index("name")["status"].to_dict()
    for name, status in skipped.items():
        warnings.warn(f"Skipped {name}: {status}", stacklevel=1)
    runs = meta.scores.drop_duplicates(["hash", "candidate", "repeat"])
    candidates, failed = runs["candidate"].nunique(), int((runs["status"] != "ok").sum())
    if json:
        summary = {"datasets": len(meta), "candidates": candidates, "evaluations": len(runs)}
        show_json({**summary, "failed": failed, "skipped": skipped, "out": out})
    else:
        print(
            f"{len(meta)} tables, {candidates} candidates; {failed} of {len(runs):,} runs failed."
        )
        print(f"Saved to {out}")
