"""YAML settings files, with errors that name the line and the key."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, TypeVar, get_args

import yaml
from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails

from vedette_core.errors import VedetteError
from vedette_core.files.text_files import read_text
from vedette_core.limits import MAX_SETTINGS_BYTES
from vedette_core.names import printable, suggest

Model = TypeVar("Model", bound=BaseModel)
Place = tuple[str | int, ...]

_NULLS = ("", "~", "null", "Null", "NULL")
_MOST_VALUES = 100_000
_DEEPEST = 16


def load_settings(path: Path, model: type[Model]) -> Model:
    """A YAML file as a `model`. A VedetteError names the line and the key of any mistake."""
    document = _Document(path)
    try:
        return model.model_validate(document.content)
    except ValidationError as error:
        # A misspelt key also leaves the right one missing, and the misspelling is the cause.
        fault = min(error.errors(), key=lambda fault: fault["type"] != "extra_forbidden")
        place = tuple(step for step in fault["loc"] if step != "[key]")
        raise document.error(place, _explain(fault, model)) from None


class _Document:
    """A YAML file with every scalar left as text, so a class may be called `no`, `007` or `1e3`."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lines: dict[Place, int] = {}
        self._values = 0
        root = self._parse(read_text(path, MAX_SETTINGS_BYTES).replace("\N{NO-BREAK SPACE}", " "))
        if not isinstance(root, yaml.MappingNode):
            raise VedetteError(f"{path} has no settings; it needs lines of the form 'key: value'")
        self.content = self._convert(root, ())

    def error(self, place: Place, problem: str) -> VedetteError:
        starts = (place[:length] for length in range(len(place), 0, -1))
        line = next(
            (f", line {self._lines[start]}" for start in starts if start in self._lines), ""
        )
        keys = ".".join(step for step in place if isinstance(step, str))
        return VedetteError(printable(f"{self._path}{line}: {keys}{': ' * bool(keys)}{problem}"))

    def _parse(self, text: str) -> yaml.Node | None:
        try:
            return yaml.compose(text, yaml.BaseLoader)
        except yaml.MarkedYAMLError as error:
            number = error.problem_mark.line if error.problem_mark else 0
            line = [*text.split("\n"), ""][number]
            hint = "check the indentation, and put quotes round text that holds : # [ ] { } or *"
            if "\t" in line:
                hint = "use spaces, not tabs"
            raise VedetteError(
                f"{self._path}, line {number + 1}: not valid YAML ({error.problem}); {hint}"
            ) from None
        except (yaml.YAMLError, RecursionError) as error:
            raise self.error((), f"not valid YAML ({str(error).splitlines()[0]})") from None

    def _convert(self, node: yaml.Node, place: Place) -> Any:
        self._values += 1
        if self._values > _MOST_VALUES or len(place) > _DEEPEST:
            raise self.error(place[:1], "too many nested values; check its aliases")
        if isinstance(node, yaml.ScalarNode):
            if re.search(r"[\ud800-\udfff]", node.value):
                raise self.error(place, "holds half of a \\u pair; type the character itself")
            absent = node.value in _NULLS and not node.style and isinstance(place[-1], str)
            return None if absent else node.value
        if isinstance(node, yaml.SequenceNode):
            return [self._convert(item, (*place, at)) for at, item in enumerate(node.value)]
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise self.error(place, "a key must be plain text; put it in quotes")
            here = (*place, key.value)
            earlier = self._lines.get(here)
            self._lines[here] = key.start_mark.line + 1
            if key.value in own:
                raise self.error(here, f"already given on line {earlier}; remove or rename one")
            content = self._convert(value, here)
            if key.value != "<<":
                own[key.value] = content
                continue
            for base in content if isinstance(content, list) else [content]:
                if not isinstance(base, dict):
                    raise self.error(here, "must be the alias of a section")
                merged = base | merged
        return merged | own


def _explain(fault: ErrorDetails, model: type[BaseModel]) -> str:
    kind, given = fault["type"], fault["input"]
    if kind == "extra_forbidden":
        key = str(fault["loc"][-1])
        if key.isdigit():
            return "unknown key; write decimals with a point, not a comma"
        if ":" in key:
            return "unknown key; put a space after the colon"
        return f"unknown key; {suggest(key, _keys_at(model, fault['loc'][:-1]))}"
    if kind == "missing":
        return "this key is required"
    if kind == "value_error":
        return str(fault["ctx"]["error"])
    if given is None:
        return "has no value; give one, or remove the key"
    if kind == "literal_error":
        choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
        return f"{given!r} is unknown; {suggest(str(given), choices)}"
    if kind in ("float_parsing", "int_parsing"):
        return f"{given!r} is not a plain number; write it with no unit, and no comma"
    if kind in ("tuple_type", "list_type"):
        return "must be a list, such as [a, b]"
    if kind in ("dict_type", "model_type"):
        return "must be a section of indented 'key: value' lines"
    expected = fault["msg"].replace("Input should", "must")
    return f"{expected}, not {given!r}" if isinstance(given, str) else expected


def _keys_at(model: type[BaseModel], place: Place) -> list[str]:
    for step in place:
        if field := model.model_fields.get(str(step)):
            model = next(_models_in(field.annotation), model)
    return list(model.model_fields)


def _models_in(annotation: Any) -> Iterator[type[BaseModel]]:
    if arguments := get_args(annotation):
        for argument in arguments:
            yield from _models_in(argument)
    elif isinstance(annotation, type) and issubclass(annotation, BaseModel):
        yield annotation
