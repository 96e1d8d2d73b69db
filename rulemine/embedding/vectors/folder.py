"""A folder of entity and relation vectors, as rulemine exports it or as other tools leave it."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from unicodedata import normalize

import numpy as np

from rulemine.embedding.vectors.word2vec import (
    has_header,
    is_raw,
    opened,
    read_raw,
    read_rows,
    read_word2vec,
)
from rulemine.errors import InputError
from rulemine.graph.arrays import Floats
from rulemine.graph.names import Texts
from rulemine.storage.guard import Guard

MODEL_FILE = "model.json"


@dataclass(frozen=True, eq=False)
class Vectors:
    """A row of real numbers for each id. A matrix is laid out row after row."""

    entity_ids: Texts
    entities: Floats
    relation_ids: Texts
    relations: Floats
    inverses: Floats | None
    """Each relation's inverse, where that was learned apart."""
    model: str | None
    norm: int


def as_key(name: str) -> str:
    """A name as one word of a word2vec file.

    >>> as_key("New York")
    'New%20York'
    """
    return _escaped(r"[ \t\n\v\f\r]|%(?=20|25|0[9A-D])", name)


def as_listed(name: str) -> str:
    """A name as it stands in an id list, where only tabs and line ends need escaping."""
    return _escaped(r"[\t\n\r]|%(?=25|0[9AD])", name)


def _escaped(pattern: str, name: str) -> str:
    return re.sub(pattern, lambda match: f"%{ord(match[0]):02X}", name)


def write_vectors(folder: Path, vectors: Vectors, guard: Guard) -> None:
    """The files that `--vectors` reads back. None is replaced until all are written."""
    files: dict[str, Iterable[str]] = {
        "entity2vec.txt": _word2vec(vectors.entity_ids, vectors.entities),
        "relation2vec.txt": _word2vec(vectors.relation_ids, vectors.relations),
        "entity2id.txt": _id_list(vectors.entity_ids),
        "relation2id.txt": _id_list(vectors.relation_ids),
        MODEL_FILE: [json.dumps({"model": vectors.model, "norm": vectors.norm}), "\n"],
    }
    if vectors.inverses is not None:
        files["inverse2vec.txt"] = _word2vec(vectors.relation_ids, vectors.inverses)
    with guard.replacing_all(folder, files) as drafts:
        for name, lines in files.items():
            with drafts[name].open("w", encoding="utf-8", newline="\n") as file:
                file.writelines(lines)


def _word2vec(ids: Texts, rows: Floats) -> Iterator[str]:
    yield f"{len(rows)} {rows.shape[1]}\n"
    numbers = " %.9g" * rows.shape[1]  # nine digits give a float32 back exactly
    for name, row in zip(ids, rows, strict=True):
        yield f"{as_key(name)}{numbers % tuple(row.tolist())}\n"


def _id_list(ids: Texts) -> Iterator[str]:
    return (f"{as_listed(name)}\t{number}\n" for number, name in enumerate(ids))


def read_vectors(folder: Path, entity_ids: Texts, relation_ids: Texts) -> Vectors:
    """The vectors of these ids, in their order. The folder may hold others too."""
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder. --vectors takes one that holds entity2vec.")
    entities = _rows(folder, "entity2vec", "entity", entity_ids)
    relations = _rows(folder, "relation2vec", "relation", relation_ids)
    inverses = None
    if any(folder.glob("inverse2vec*")):
        inverses = _rows(folder, "inverse2vec", "relation", relation_ids)
    return Vectors(entity_ids, entities, relation_ids, relations, inverses, *_model(folder))


def _rows(folder: Path, stem: str, kind: str, ids: Texts) -> Floats:
    paths = sorted(folder.glob(f"{stem}*"))
    if len(paths) != 1:
        found = " and ".join(path.name for path in paths) or "none"
        raise InputError(f"{folder} must hold one file named {stem}, such as {stem}.txt: {found}.")
    (path,) = paths
    if has_header(path):
        spellings = [(as_key(name), name) for name in ids]
        known = read_word2vec(path, {key for keys in spellings for key in keys})
    else:
        spellings = [(as_listed(name), name) for name in ids]
        known = _by_id_list(
            path, folder / f"{kind}2id.txt", {k for keys in spellings for k in keys}
        )
    rows = [known.get(escaped, known.get(plain)) for escaped, plain in spellings]
    if missing := [name for name, row in zip(ids, rows, strict=True) if row is None]:
        raise InputError(
            f"{path} has no vector for {len(missing):,} of the graph's {len(ids):,} {kind} names, "
            f"such as {missing[0]!r}. Give the graph that these vectors were trained on."
        )
    return np.array(rows)


def _by_id_list(path: Path, id_list: Path, wanted: set[str]) -> dict[str, Floats]:
    """The wanted rows, named by a list of `name number` lines whose first line may be a count."""
    if not id_list.exists():
        raise InputError(
            f"{path} has no word2vec header, so its rows need names: add {id_list.name}."
        )
    rows = None if is_raw(path) else read_rows(path)
    numbers, count = {}, 0
    with opened(id_list) as file:
        for number, raw in enumerate(file, 1):
            line = normalize("NFC", raw.decode("utf-8-sig", errors="replace").strip())
            if number == 1 and line.isdecimal():
                count = int(line)
            elif line:
                entry = re.fullmatch(r"(.*\S)\s+([0-9]{1,12})", line)
                if entry is None or (rows is not None and int(entry[2]) >= len(rows)):
                    raise InputError(
                        f"{id_list}, line {number}: expected a name and a row of {path.name}, "
                        f"counted from 0; found {line[:60]!r}."
                    )
                count = max(count, int(entry[2]) + 1)
                if entry[1] in wanted:
                    numbers[entry[1]] = int(entry[2])
    found = read_raw(path, count, numbers.values()) if rows is None else rows
    return {name: found[number] for name, number in numbers.items()}


def _model(folder: Path) -> tuple[str | None, int]:
    path = folder / MODEL_FILE
    if not path.exists():
        return None, 2
    try:
        with opened(path) as file:
            about = json.load(file)
        return str(about["model"]), {1: 1, 2: 2}[about.get("norm", 2)]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(
            f'{path} should read like {{"model": "transe", "norm": 1}}. Mend it or remove it.'
        ) from error
