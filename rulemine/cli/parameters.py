"""Makes a command's options from Settings classes, so that no default is written twice."""

import inspect
from collections.abc import Callable
from dataclasses import Field, fields
from functools import wraps
from typing import Annotated, Any, get_args, get_origin

import typer

from rulemine.options import Settings, flag

Command = Callable[..., None]
PYTHON_ONLY = ("edge_attribute",)
GRAPH_HELP = "Files, a folder, a database's URL, a data set's name, or - for standard input."
GraphArgument = Annotated[
    list[str] | None, typer.Argument(metavar="GRAPH", help=GRAPH_HELP, show_default=False)
]
RunArgument = Annotated[
    str,
    typer.Argument(
        metavar="RUN",
        help="A folder that `mine` wrote. All but predict and query also take one of `check`.",
    ),
]


def with_options(**panels: type[Settings]) -> Callable[[Command], Command]:
    """Replace a command's `**options` by the fields of each class, under its keyword as a title."""

    specs = {
        spec: title.replace("_", " ").capitalize()
        for title, settings in panels.items()
        for spec in fields(settings)
        if spec.name not in PYTHON_ONLY
    }
    with_default = {spec.name for spec in specs if spec.default is not None}

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_typed_options(**options: Any) -> None:
            """The API has the defaults, and some calls need to know what was really typed."""
            command(**{k: v for k, v in options.items() if v is not None or k not in with_default})

        *own, _ = inspect.signature(command).parameters.values()
        made = {spec.name: _parameter(spec, panel) for spec, panel in specs.items()}
        signature = inspect.Signature([*own, *made.values()])
        with_typed_options.__signature__ = signature  # type: ignore[attr-defined]
        with_typed_options.__annotations__ = {
            n: p.annotation for n, p in signature.parameters.items()
        }
        return with_typed_options

    return decorate


def source_of(graph: list[str] | None) -> str | list[str] | None:
    """What `read_graph` takes for the GRAPH arguments."""
    return graph[0] if graph and len(graph) == 1 else graph or None


def _parameter(spec: Field[Any], panel: str) -> inspect.Parameter:
    about, name, default = spec.metadata, flag(spec.name), None
    kind: Any = str if spec.type is Any else (get_args(spec.type) or (spec.type,))[0]
    help_ = about["help"]
    metavar = about["metavar"] or {int: "N", float: "X", bool: " "}.get(kind, "NAME")
    if about["choices"]:
        help_ += f" One of: {', '.join(map(str, about['choices']))}."
    if get_origin(spec.type) is tuple:
        kind, help_ = list[str], f"{help_} Repeatable."
    elif kind is bool and spec.default is None:
        name += f"/--no-{name[2:]}"
    elif kind is bool:
        default = False  # also for --quiet, though the library is quiet unless asked
    elif spec.default is not None:
        help_ += f" Default: {spec.default}."
    option = typer.Option(
        name, help=help_, metavar=metavar, rich_help_panel=panel, show_default=False
    )
    annotation = Annotated[kind | None, option]
    return inspect.Parameter(
        spec.name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=annotation
    )
