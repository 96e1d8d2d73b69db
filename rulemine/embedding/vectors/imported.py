"""An Embedding from vectors that were trained elsewhere, or exported earlier."""

from math import prod
from pathlib import Path

import numpy as np

from rulemine.embedding.embedding import Embedding
from rulemine.embedding.models import MODELS
from rulemine.embedding.scoring import Weights
from rulemine.embedding.settings import TrainSettings
from rulemine.embedding.vectors.folder import MODEL_FILE, Vectors, read_vectors
from rulemine.embedding.vectors.pretrained import check_dim
from rulemine.errors import InputError, OptionError
from rulemine.graph.graph import Graph


def import_embedding(graph: Graph, settings: TrainSettings) -> Embedding:
    folder = Path(str(settings.vectors)).expanduser()
    entities, relations = graph.entities, graph.relations
    vectors = read_vectors(folder, entities.ids[: entities.seen], relations.ids[: relations.seen])
    name, norm = _model_of(vectors, settings, folder)
    model, dim = MODELS[name](norm=norm), vectors.entities.shape[1]
    check_dim(folder, dim, settings.dim, name)

    def shaped(rows: np.ndarray) -> np.ndarray:
        shape = model.shape(dim)
        if rows.shape[1] != prod(shape):
            raise InputError(
                f"The relations in {folder} have {rows.shape[1]:,} numbers each, but {name} "
                f"needs {prod(shape):,} beside entities of {dim}. Name their model with --model."
            )
        return rows.reshape(-1, *shape)

    steps = model.with_inverses(shaped(vectors.relations))
    if vectors.inverses is not None:
        steps[1::2] = shaped(vectors.inverses)
    weights = Weights(model, vectors.entities, steps)
    about = {"model": name, "norm": norm, "dim": dim, "vectors": str(settings.vectors)}
    notice = f"Read {folder} in place of training, as vectors of {name}"
    notice += f" with --norm {norm}" if name == "transe" else ""
    notice += "." if vectors.model else ". If they are another model's, name it with --model."
    return Embedding(weights, entities, relations, about, notices=(notice,))


def _model_of(vectors: Vectors, settings: TrainSettings, folder: Path) -> tuple[str, int]:
    """The model and norm that the folder names, or else the options."""
    if vectors.model is None:
        return settings.model, settings.norm or 2
    if vectors.model not in MODELS:
        raise InputError(
            f"{folder / MODEL_FILE} names the model {vectors.model!r}, "
            f"which is not one of {', '.join(MODELS)}."
        )
    other_model = settings.model not in (TrainSettings.model, vectors.model)
    if other_model or settings.norm not in (None, vectors.norm):
        raise OptionError(
            f"{folder / MODEL_FILE} says that these are vectors of {vectors.model}, "
            f"with norm {vectors.norm}. Leave out --model and --norm."
        )
    return vectors.model, vectors.norm
