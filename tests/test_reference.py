"""The Python reference has every public name, and each public function documents its parameters."""

import inspect
import re
from pathlib import Path

import pytest

import framepace
from framepace import console, plots
from framepace.sweeps.study.axes import Table

DOCS = Path(__file__).parents[1] / "docs"
PUBLIC = {
    f"{module.__name__}.{name}": getattr(module, name)
    for module, names in ((framepace, dir(framepace)), (plots, plots.__all__), (console, console.__all__))
    for name in names
    if not inspect.ismodule(getattr(module, name))
}
METHODS = {
    f"{name}.{attribute}": getattr(owner, attribute)
    for name, owner in PUBLIC.items()
    if inspect.isclass(owner)
    for attribute in vars(owner)
    if not attribute.startswith(("_", "model_"))  # pydantic adds methods of its own
    and inspect.isroutine(getattr(owner, attribute))
    and hasattr(getattr(owner, attribute), "__code__")
}
FUNCTIONS = {name: each for name, each in PUBLIC.items() if inspect.isfunction(each)} | METHODS
TABLES = {name: each for name, each in PUBLIC.items() if inspect.isclass(each) and issubclass(each, Table)}


def documented_parameters(docstring):
    section = re.search(r"^Parameters\n-+\n(.*?)(?=^\w+\n-+$|\Z)", docstring, re.DOTALL | re.MULTILINE)
    # One name to a line: the built reference would give every name of a group the first one's type.
    return set(re.findall(r"^\**(\w+)(?: : .*)?$", section[1] if section else "", re.MULTILINE))


def test_the_reference_lists_every_public_name_once():
    pages = "".join(page.read_text(encoding="utf-8") for page in DOCS.glob("python*.md"))
    assert sorted(re.findall(r"^::: (\S+)", pages, re.MULTILINE)) == sorted(PUBLIC)


def test_every_public_class_has_a_docstring():
    assert [name for name, each in PUBLIC.items() if inspect.isclass(each) and not each.__doc__] == []


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_public_function_documents_its_parameters_and_no_others(name):
    docstring = inspect.getdoc(FUNCTIONS[name])
    assert docstring
    assert documented_parameters(docstring) == set(inspect.signature(FUNCTIONS[name]).parameters) - {"self"}


@pytest.mark.parametrize("name", TABLES)
def test_a_study_table_documents_its_keys_and_no_others(name):
    # The keys that set one stage's jitter or distribution are described together.
    keys = {key for key in TABLES[name].model_fields if not key.endswith(("_jitter", "_distribution"))}
    assert documented_parameters(inspect.getdoc(TABLES[name])) == keys
