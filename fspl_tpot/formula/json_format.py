"""A formula as versioned JSON. docs/formats.md describes each field."""

import json
from dataclasses import asdict
from itertools import pairwise
from typing import Any

from fspl_tpot.data.date_parts import DATE_PARTS
from fspl_tpot.data.feature_types import Category, Date, Duration, Number
from fspl_tpot.data.target import CLASSIFICATION, REGRESSION, SURVIVAL
from fspl_tpot.formula.formula import Baseline, FileSpelling, Formula
from fspl_tpot.formula.json_fields import Fields, is_scalar
from fspl_tpot.terms.kinds import (
    Bend,
    Calendar,
    CategoryFeature,
    Feature,
    Level,
    Linear,
    Logarithm,
    Missing,
    NumberFeature,
    Term,
)

_FORMAT = "fspl-tpot formula"
_VERSION = 1


def formula_to_json(formula: Formula) -> str:
    """Each feature holds its terms, and each term holds one coefficient for each score."""
    features = []
    for feature in formula.features:
        terms = [_term_document(formula, place) for place in formula.terms_of(feature)]
        features.append(_feature_document(feature) | {"terms": terms})
    document = {
        "format": _FORMAT,
        "version": _VERSION,
        "task": formula.task,
        "target": formula.target,
        "classes": [_plain(label, "class") for label in formula.classes],
        "intercepts": formula.intercepts,
        "features": features,
        "baseline": None if formula.baseline is None else asdict(formula.baseline),
        "score_scale": formula.score_scale,
        "n_columns": formula.n_columns,
        "has_names": formula.has_names,
        "file": asdict(formula.file_spelling),
    }
    return json.dumps(document, indent=2, allow_nan=False, default=_from_numpy) + "\n"


def formula_from_json(text: str | bytes) -> Formula:
    """Read and check what ``formula_to_json`` wrote."""
    document = _open_document(text)
    task = document.choice("task", [CLASSIFICATION, REGRESSION, SURVIVAL])
    classes = _read_classes(document) if task == CLASSIFICATION else ()
    n_scores = len(classes) if len(classes) > 2 else 1
    n_columns = document.count("n_columns")

    features = []
    terms = []
    by_term = []
    for entry in document.objects("features"):
        feature = _read_feature(entry, n_columns)
        features.append(feature)
        terms += _read_terms(entry, feature)
        by_term += [term.numbers("coefficients", n_scores) for term in entry.objects("terms")]
    document.require_distinct("features", [feature.name for feature in features], "name")
    document.require_distinct("features", [feature.position for feature in features], "position")

    by_score = [tuple(row[index] for row in by_term) for index in range(n_scores)]
    return Formula(
        task=task,
        terms=tuple(terms),
        coefficients=tuple(by_score),
        intercepts=document.numbers("intercepts", n_scores),
        classes=classes,
        baseline=_read_baseline(document.object("baseline")) if task == SURVIVAL else None,
        target=document.optional_text("target"),
        n_columns=n_columns,
        has_names=document.flag("has_names"),
        score_scale=document.positive_number("score_scale"),
        file_spelling=_read_file_spelling(document.object("file")),
    )


def _from_numpy(value: Any) -> Any:
    return value.item()


def _plain(value: Any, role: str) -> Any:
    """A name or a label, if JSON can hold it. The parts of a tuple become a list."""
    if isinstance(value, tuple) and role == "column":
        return [_plain(part, role) for part in value]
    if not is_scalar(value):
        raise ValueError(
            f"JSON cannot hold the {role} {value!r}. Make it text or a number, and fit again."
        )
    return value


def _feature_document(feature: Feature) -> dict[str, Any]:
    document = {"name": _plain(feature.name, "column"), "position": feature.position}
    if isinstance(feature, CategoryFeature):
        levels = feature.type.known
        return document | {
            "type": "category",
            "levels": levels,
            "spellings": dict(feature.spellings),
        }
    if isinstance(feature.type, Date):
        document["type"] = "date"
        document["day_first"] = feature.type.day_first
        document["date_format"] = feature.type.format
    elif isinstance(feature.type, Duration):
        document["type"] = "duration"
    else:
        document["type"] = "number"
        document["decimal"] = feature.type.decimal or None
        document["percent"] = feature.type.percent
    return document | {
        "fill": feature.fill,
        "low": feature.low,
        "high": feature.high,
        "spread": feature.spread,
        "is_flag": feature.is_flag,
    }


def _term_document(formula: Formula, place: int) -> dict[str, Any]:
    term = formula.terms[place]
    document: dict[str, Any]
    match term:
        case Linear():
            document = {"kind": "linear"}
        case Logarithm():
            document = {"kind": "logarithm", "shift": term.shift}
        case Bend():
            document = {"kind": "bend", "knot": term.knot}
        case Missing():
            document = {"kind": "missing"}
        case Level():
            document = {"kind": "level", "levels": term.levels}
        case Calendar():
            document = {"kind": term.part, "value": term.value}
    return document | {"coefficients": [score[place] for score in formula.coefficients]}


def _open_document(text: str | bytes) -> Fields:
    if not isinstance(text, str | bytes):
        raise TypeError(
            f"from_json takes the text of to_json, got {type(text).__name__}. For a file, pass "
            "Path(...).read_text()."
        )
    try:
        content = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"This is not the JSON of a formula, or it is damaged: {error}."
        ) from error
    if not isinstance(content, dict) or content.get("format") != _FORMAT:
        raise ValueError(f'This JSON is not a formula: it lacks "format": "{_FORMAT}".')
    document = Fields(content)
    version = document.count("version")
    if version > _VERSION:
        raise ValueError(
            f"The formula is in format {version}, and this release reads up to {_VERSION}. Upgrade "
            "fspl-tpot."
        )
    return document


def _read_classes(document: Fields) -> tuple[Any, ...]:
    classes = document.scalars("classes")
    document.require("classes", len(classes) >= 2, "a list of at least two labels")
    document.require_distinct("classes", classes, "label")
    return classes


def _read_feature(entry: Fields, n_columns: int) -> Feature:
    name = entry.name("name")
    position = entry.count("position")
    entry.require("position", position < n_columns, "below n_columns")
    kind = entry.choice("type", ["number", "date", "duration", "category"])
    if kind == "category":
        return _read_category(entry, name, position)

    low = entry.number("low")
    high = entry.number("high")
    fill = entry.number("fill")
    entry.require("high", low <= high, "at least as large as low")
    entry.require("fill", low <= fill <= high, "between low and high")
    return NumberFeature(
        name=name,
        position=position,
        type=_read_number_type(entry, kind),
        fill=fill,
        low=low,
        high=high,
        spread=entry.positive_number("spread"),
        is_flag=entry.flag("is_flag"),
    )


def _read_category(entry: Fields, name: Any, position: int) -> CategoryFeature:
    levels = entry.texts("levels")
    entry.require_distinct("levels", levels, "level")
    written = entry.object("spellings")
    spellings = [(text, written.choice(text, levels)) for text in written.content]
    return CategoryFeature(
        name=name, position=position, type=Category(levels), spellings=tuple(spellings)
    )


def _read_number_type(entry: Fields, kind: str) -> Number | Date | Duration:
    if kind == "date":
        return Date(entry.optional_flag("day_first"), entry.optional_text("date_format"))
    if kind == "duration":
        return Duration()
    decimal = entry.choice("decimal", [None, ".", ","])
    return Number(decimal or "", entry.flag("percent"))


def _read_terms(entry: Fields, feature: Feature) -> list[Term]:
    entries = entry.objects("terms")
    entry.require("terms", len(entries) > 0, "a list of at least one term")
    if isinstance(feature, NumberFeature):
        return [_read_number_term(term, feature) for term in entries]
    terms = [_read_level_term(term, feature) for term in entries]
    entry.require_distinct("terms", [level for term in terms for level in term.levels], "level")
    return list(terms)


def _read_number_term(entry: Fields, feature: NumberFeature) -> Term:
    parts = list(DATE_PARTS) if isinstance(feature.type, Date) else []
    kind = entry.choice("kind", ["linear", "logarithm", "bend", "missing", *parts])
    if kind in parts:
        value = entry.count("value")
        allowed = DATE_PARTS[kind].labels
        entry.require("value", value in allowed, f"from {min(allowed)} to {max(allowed)}")
        return Calendar(feature, kind, value)
    if kind == "logarithm":
        shift = entry.number("shift")
        entry.require("shift", feature.low + shift > 0, "large enough that low + shift is positive")
        return Logarithm(feature, shift)
    if kind == "bend":
        return Bend(feature, entry.number("knot"))
    return Missing(feature) if kind == "missing" else Linear(feature)


def _read_level_term(entry: Fields, feature: CategoryFeature) -> Level:
    entry.choice("kind", ["level"])
    levels = entry.texts("levels")
    are_known = len(levels) > 0 and set(levels) <= set(feature.type.known)
    entry.require("levels", are_known, "one or more of the feature's levels")
    return Level(feature, levels)


def _read_baseline(entry: Fields) -> Baseline:
    times = entry.numbers("times")
    hazards = entry.numbers("hazards", len(times))
    times_rise = all(earlier < later for earlier, later in pairwise(times))
    hazards_rise = all(earlier <= later for earlier, later in pairwise([0.0, *hazards]))
    entry.require("times", times_rise, "ascending")
    entry.require("hazards", hazards_rise, "ascending from zero")
    return Baseline(times, hazards)


def _read_file_spelling(entry: Fields) -> FileSpelling:
    return FileSpelling(
        decimal=entry.choice("decimal", [None, ".", ","]),
        day_first=entry.optional_flag("day_first"),
        date_format=entry.optional_text("date_format"),
        na=entry.texts("na"),
    )
