"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

Table = Annotated[Path, Argument(metavar="TABLE", help="A CSV, TSV, Parquet, Excel or ARFF file.")]
Meta = Annotated[Path, Argument(metavar="META", help="A meta-dataset from `fspl build`.")]
Target = Annotated[str, Option(metavar="COL", help="The column to predict.")]
Drop = Annotated[
    list[str] | None, Option(metavar="COL", help="A column to leave out. Can be repeated.")
]
Group = Annotated[
    str | None, Option(metavar="COL", help="No value of this column is on both sides of a split.")
]
Time = Annotated[
    str | None, Option(metavar="COL", help="Splits train on earlier rows and test on later ones.")
]
Weight = Annotated[str | None, Option(metavar="COL", help="The weight of each row.")]
Scoring = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="accuracy (the default), balanced_accuracy, f1, precision, recall or roc_auc. For "
        "regression, r2 (the default) or d2_absolute_error_score.",
    ),
]
Task = Annotated[
    str, Option(metavar="NAME", help="classification or regression; auto goes by the target.")
]
Model = Annotated[
    Path | None, Option(metavar="FILE", help="Your own meta-model, instead of the shipped one.")
]
Minutes = Annotated[float, Option(help="The time for the whole command.")]
ModelOut = Annotated[Path, Option(metavar="FILE", help="Where to save the model.")]
Ensemble = Annotated[
    bool, Option("--ensemble/--no-ensemble", help="End with a weighted ensemble, or one pipeline.")
]
Export = Annotated[Path | None, Option(metavar="FILE", help="Also write the model as a script.")]
Standalone = Annotated[
    bool, Option("--standalone", help="Write a script that runs without fspl-tpot.")
]
Seed = Annotated[int, Option(min=0, max=2**31, metavar="N", show_default=True, help="Random seed.")]
Jobs = Annotated[int, Option(metavar="N", help="Processes to use; -1 is one a core.")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="A Dask scheduler, whose workers do the work.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]
Population = Annotated[int, Option(min=2, metavar="N", help="Genes in a generation.")]
Generations = Annotated[int, Option(min=0, metavar="N", help="Generations after the first.")]
Patience = Annotated[int, Option(min=1, metavar="N", help="Stop after this many without gain.")]
Loss = Annotated[str, Option(metavar="NAME", help="regret, or top1 for the paper's form.")]
Checkpoint = Annotated[
    Path | None, Option(metavar="FILE", help="Save scores here, and resume from them.")
]
