"""Makes a command's options from Settings classes, so that no default is written twice."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from typing import Annotated, Any, get_args, get_origin

import typer

from rulemine.options import Settings, flag

Command = Callable[..., None]
GRAPH_HELP = "Files, a folder, a data set's name, or - for standard input."
GraphArgument = Annotated[
    list[str] | None, typer.Argument(metavar="[GRAPH]...", help=GRAPH_HELP, show_default=False)
]
RunArgument = Annotated[str, typer.Argument(metavar="RUN", help="A folder that `mine` wrote.")]


def with_options(**panels: type[Settings]) -> Callable[[Command], Command]:
    """Replace a command's `**options` by the fields of each class, under its keyword as a title."""

    def decorate(command: Command) -> Command:
        *own, _ = inspect.signature(command).parameters.values()
        made = {
            spec.name: _parameter(spec, title.replace("_", " ").capitalize())
            for title, settings in panels.items()
            for spec in fields(settings)
        }
        parameters = [*own, *made.values()]
        command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        command.__annotations__ = {p.name: p.annotation for p in parameters}
        return command

    return decorate


def source_of(graph: list[str] | None) -> str | list[str] | None:
    """What `read_graph` takes for the GRAPH arguments."""
    return graph[0] if graph and len(graph) == 1 else graph or None


def _parameter(spec: Field[Any], panel: str) -> inspect.Parameter:
    about, name, default = spec.metadata, flag(spec.name), spec.default
    kind: Any = str if spec.type is Any else (get_args(spec.type) or (spec.type,))[0]
    help_ = about["help"]
    metavar = about["metavar"] or {int: "N", float: "X", str: "TEXT"}.get(kind)
    if about["choices"]:
        help_ += f" One of: {', '.join(map(str, about['choices']))}."
        metavar = "NAME" if kind is str else metavar
    if get_origin(spec.type) is tuple:
        kind, default, help_ = list[str], None, f"{help_} Repeatable."
    elif kind is bool and default is None:
        name += f"/--no-{name[2:]}"
    elif kind is bool:
        default = (
            False  # the library is quiet unless asked; the command line is the other way round
        )
    shown = default is not None and kind is not bool
    option = typer.Option(
        name, help=help_, metavar=metavar, rich_help_panel=panel, show_default=shown
    )
    annotation = Annotated[kind if default is not None else kind | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(
        spec.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
