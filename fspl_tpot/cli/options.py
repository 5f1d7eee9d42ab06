"""The arguments and flags that several commands share, each declared once."""

from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fspl_tpot.io.file_format import FileFormat

Table = Annotated[
    Path,
    Argument(
        metavar="TABLE",
        help="A CSV, Parquet, Excel, ARFF, libsvm, Feather, Stata, SAS or SPSS file.",
    ),
]
Meta = Annotated[Path, Argument(metavar="META", help="A meta-dataset from `fspl build`.")]
Scoring = Annotated[
    str | None,
    Option(
        metavar="NAME",
        help="accuracy, balanced_accuracy, f1, precision, recall, roc_auc, r2 or "
        "d2_absolute_error_score; a search takes any scikit-learn scorer.  [default: accuracy or "
        "r2; under TPOT 1, roc_auc]",
    ),
]
Task = Annotated[
    str, Option(metavar="NAME", help="classification or regression; auto goes by the target.")
]
Model = Annotated[
    Path | None, Option(metavar="FILE", help="Your own meta-model, instead of the shipped one.")
]
Ensemble = Annotated[
    bool, Option("--ensemble/--no-ensemble", help="End with a weighted ensemble, or one pipeline.")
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
MaxFeatures = Annotated[int | None, Option(min=1, metavar="N", help="The most columns to keep.")]
Report = Annotated[
    Path | None, Option(metavar="FILE", help="Write an HTML page, with scores on held-out rows.")
]


@dataclass(frozen=True, kw_only=True)
class FileFlags:
    """How a file is written: the fields of ``FileFormat``."""

    sep: Annotated[
        str | None, Option(metavar="CHAR", help="The separator: a character, tab or whitespace.")
    ] = None
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")] = None
    encoding: Annotated[str, Option(metavar="NAME", help="The file's text encoding.")] = "utf-8-sig"
    skip_rows: Annotated[
        int | None, Option(min=0, metavar="N", help="Lines above the header, if it is not found.")
    ] = None
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="A workbook's sheet, or its number.")
    ] = None
    header: Annotated[
        bool, Option("--header/--no-header", help="Without a header, columns are named 1, 2, 3...")
    ] = True
    quotes: Annotated[
        bool, Option("--quotes/--no-quotes", help='Whether " encloses a cell, or is ordinary text.')
    ] = True
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None
    date_format: Annotated[
        str | None, Option(metavar="FORMAT", help="How dates are written, such as %d%b%Y.")
    ] = None
    header_rows: Annotated[
        int | None, Option(min=1, metavar="N", help="Rows of the header; the first has the names.")
    ] = None
    multiline: Annotated[
        bool, Option("--multiline", help="A quoted cell may hold lines that look like rows.")
    ] = False

    @property
    def format(self) -> FileFormat:
        return FileFormat(**vars(self))


@dataclass(frozen=True, kw_only=True)
class ColumnFlags:
    """What the columns of a training table are for."""

    target: Annotated[
        list[str], Option(metavar="COL", help="The column to predict. `select` takes several.")
    ]
    event: Annotated[
        str | None, Option(metavar="COL", help="For survival: 1 for an event, 0 if censored.")
    ] = None
    task: Task = "auto"
    drop: Annotated[
        list[str] | None, Option(metavar="COL", help="A column to leave out. Can be repeated.")
    ] = None
    always_keep: Annotated[
        list[str] | None, Option(metavar="COL", help="A column that must stay. Can be repeated.")
    ] = None
    categorical: Annotated[
        list[str] | None, Option(metavar="COL", help="A column of codes. Can be repeated.")
    ] = None
    group: Annotated[
        str | None,
        Option(metavar="COL", help="No value of this column is on both sides of a split."),
    ] = None
    time: Annotated[
        str | None,
        Option(metavar="COL", help="Splits train on earlier rows and test on later ones."),
    ] = None
    weight: Annotated[str | None, Option(metavar="COL", help="The weight of each row.")] = None
    balanced: Annotated[bool, Option("--balanced", help="Weigh all classes the same.")] = False
    positive: Annotated[
        str | None, Option(metavar="LABEL", help="The class that f1 and the like are about.")
    ] = None

    def open(self, table: Path, file: FileFlags) -> tuple[Any, Any, dict[str, Any]]:
        """The open file, its ``Roles``, and the options that any estimator takes."""
        from fspl_tpot.io.header import find_column
        from fspl_tpot.io.reading import open_table
        from fspl_tpot.io.training_file import Roles

        source = open_table(table, file.format)
        roles = Roles(
            targets=self.target,
            drop=self.drop or (),
            group=self.group,
            time=self.time,
            weight=self.weight,
            event=self.event,
            categorical=self.categorical or (),
        )
        roles = roles.found_in(source)
        features = roles.features_of(source)

        options: dict[str, Any] = {}
        if self.always_keep:
            options["always_keep"] = [find_column(features, name) for name in self.always_keep]
        if self.categorical:
            options["categorical"] = [find_column(features, name) for name in self.categorical]
        if self.balanced:
            options["class_weight"] = "balanced"
        return source, roles, options

    def scorer(self, scoring: str | None, y: Any) -> Any:
        """The ``scoring`` for these labels."""
        from fspl_tpot.data.scorer import scorer_for_class

        if self.positive is None:
            return scoring
        return scorer_for_class(scoring, self.positive, y)


def with_flag_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show the fields of each parameter that is a dataclass as flags in its place."""
    groups: dict[str, type] = {}
    flags: list[Parameter] = []
    for name, parameter in signature(command).parameters.items():
        annotation = parameter.annotation
        if isinstance(annotation, type) and is_dataclass(annotation):
            groups[name] = annotation
            flags.extend(signature(annotation).parameters.values())
        else:
            flags.append(parameter)
    # Only among keywords may a flag without a default follow one that has a default.
    flags = [flag.replace(kind=Parameter.KEYWORD_ONLY) for flag in flags]

    @wraps(command)
    def run(**arguments: Any) -> None:
        for name, group in groups.items():
            fields = {field: arguments.pop(field) for field in signature(group).parameters}
            arguments[name] = group(**fields)
        command(**arguments)

    # Typer reads both the signature and the annotations.
    run.__signature__ = signature(command).replace(parameters=flags)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run
