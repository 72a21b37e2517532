"""Every public function has an example in its docstring, and every example runs."""

import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import boundcalc as bc
from boundcalc.report import Result

PACKAGE = Path(bc.__file__).parent
WITH_EXAMPLES = sorted(
    ".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts)
    for path in PACKAGE.rglob("*.py")
    if ">>> " in path.read_text(encoding="utf-8")
)
# Bases and the parts of a rule or a paper's catalogue, which the guides show at work.
SHOWN_IN_GUIDES = (
    "Catalogue Context Entry Facts FunctionClass Inapplicable Leaf Loss Reading".split()
)


def public():
    for owner in (bc, bc.claims, bc.losses, bc.norms):
        yield from ((name, getattr(owner, name)) for name in owner.__all__)
    for name, value in vars(bc.Bound).items():
        if inspect.isfunction(value) and not name.startswith("_") and name != "open_values":
            yield name, value


def is_only_returned(value):
    return isinstance(value, type) and issubclass(value, Result | Exception)


def test_every_public_function_has_an_example():
    lacking = [
        name
        for name, value in public()
        if callable(value) and not is_only_returned(value) and name not in SHOWN_IN_GUIDES
        if ">>> " not in (value.__doc__ or "")
    ]
    assert lacking == []


def test_help_shows_the_arguments_of_a_class():
    assert list(inspect.signature(bc.Holder).parameters) == "smoothness constant dim range".split()


@pytest.mark.parametrize("name", WITH_EXAMPLES)
def test_the_examples_print_what_they_show(name):
    source = (PACKAGE.parent / f"{name.replace('.', '/')}.py").read_text("utf-8")
    if re.search(r"import .*\btorch\b", source):
        pytest.importorskip("torch")
    failed, tried = doctest.testmod(importlib.import_module(name))
    assert tried and not failed
