"""Declaring a group of flags once, as a dataclass."""

from collections.abc import Callable
from dataclasses import is_dataclass
from functools import wraps
from inspect import Parameter, signature
from typing import Any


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
            given = {field: arguments.pop(field) for field in signature(group).parameters}
            arguments[name] = group(**given)
        command(**arguments)

    # Typer reads both the signature and the annotations.
    run.__signature__ = signature(command).replace(parameters=flags)  # type: ignore[attr-defined]
    run.__annotations__ = {flag.name: flag.annotation for flag in flags}
    return run
