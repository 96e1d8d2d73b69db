"""Entity and relation vectors in word2vec's text format, with their id lists."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from rulemine.embedding.vectors.folder import MODEL_FILE, Vectors, as_key, as_listed
from rulemine.graph.arrays import Floats
from rulemine.graph.names import Texts
from rulemine.storage.guard import Guard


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
