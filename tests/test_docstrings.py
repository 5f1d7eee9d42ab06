"""Every public class, function and method has a complete numpydoc docstring."""

import inspect

import pytest
from numpydoc.validate import validate

import fspl_tpot

#: An extended summary and See Also are optional, and the summary follows the opening quotes.
#: Parameters are documented by importance, and not in the order of the base classes.
OPTIONAL = {"ES01", "SA01", "GL01", "PR03"}


def public_names():
    for name in fspl_tpot.__all__:
        if callable(thing := getattr(fspl_tpot, name)):
            yield name
        for method, function in inspect.getmembers(thing, inspect.isroutine):
            is_ours = (getattr(function, "__module__", None) or "").startswith("fspl_tpot")
            if inspect.isclass(thing) and is_ours and not method.startswith("_"):
                yield f"{name}.{method}"


@pytest.mark.parametrize("name", [*public_names()])
def test_the_docstring_is_complete(name):
    errors = validate(f"fspl_tpot.{name}")["errors"]
    optional = OPTIONAL | ({"EX01"} if "." in name else set())  # A method needs no example.
    assert [error for error in errors if error[0] not in optional] == []
