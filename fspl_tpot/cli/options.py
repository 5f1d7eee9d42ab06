"""The arguments and flags that several commands share, each declared once."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from fspl_tpot.cli.file_flags import FileFlags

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
        str | None, Option(metavar="LABEL", help="The class that f1 and a model's page are about.")
    ] = None

    def open(self, table: Path, file: FileFlags) -> tuple[Any, Any, dict[str, Any]]:
        """The open file, its ``Roles``, and the options that any estimator takes."""
        from fspl_tpot.cli.opening import open_study
        from fspl_tpot.io.header import find_column
        from fspl_tpot.io.training_file import Roles, without_missing_targets

        if file.event_value and not self.event:
            raise ValueError("--event-value is a value of the event. Name its column with --event.")
        roles = Roles(
            targets=self.target,
            drop=self.drop or (),
            group=self.group,
            time=self.time,
            weight=self.weight,
            event=self.event,
            categorical=self.categorical or (),
            event_values=file.event_value or (),
        )
        source = open_study(table, file, roles.written, [*roles.drop, *(self.always_keep or ())])
        roles = roles.found_in(source)
        if file.drop_missing_target:
            source = without_missing_targets(source, roles, self.task)
        features = roles.features_of(source)

        options: dict[str, Any] = {}
        if self.always_keep:
            options["always_keep"] = [
                find_column(features, source.find(name)) for name in self.always_keep
            ]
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
