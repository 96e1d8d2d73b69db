"""From a graph and its settings to an Embedding."""

from dataclasses import asdict, replace
from pathlib import Path
from statistics import fmean
from typing import Any

import torch

from rulemine.embedding.embedding import Embedding
from rulemine.embedding.models import MODELS
from rulemine.embedding.settings import TrainSettings
from rulemine.embedding.training.checkpoint import Checkpoint
from rulemine.embedding.training.devices import choose_device, gpu_memory_errors, torch_threads
from rulemine.embedding.training.parameters import check_size, initial_parameters
from rulemine.embedding.training.recipes import resolve
from rulemine.embedding.training.trainer import State, Trainer
from rulemine.embedding.training.validation import INITIAL_N3, draw_validation
from rulemine.embedding.vectors.imported import import_embedding
from rulemine.embedding.vectors.pretrained import Pretrained
from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph, Split
from rulemine.progress import Progress, silent

MIN_NUMBERS_FOR_THREADS = 2**16
"""In a batch's vectors. With fewer, threads gain next to nothing, and on a busy machine they take
five times as long, waiting for each other."""


@gpu_memory_errors()
def obtain_embedding(
    graph: Graph,
    split: Split,
    settings: TrainSettings,
    *,
    heads: Ints | None = None,
    seed: int = 0,
    threads: int = 1,
    progress: Progress = silent,
    checkpoint: Path | None = None,
    resume: bool = False,
) -> Embedding:
    """Train on the split's train facts and stop on its valid ones, or read `settings.vectors`."""
    device, notices = choose_device(settings.device)
    if settings.vectors is not None:
        return import_embedding(graph, settings)
    pretrained = None
    if settings.init_vectors is not None:
        pretrained = Pretrained.read(Path(settings.init_vectors), graph.entities, settings)
        settings = replace(settings, dim=pretrained.dim)
        notices.append(pretrained.notice)

    sizes = graph.entities.seen, graph.relations.seen
    recipe = resolve(settings, len(split.train), sizes[0], graph.has_values)
    model = MODELS[settings.model](settings.activation, recipe.norm)
    check_size(model, recipe, sizes)
    about = (
        {"model": settings.model, "recipe": settings.recipe} | recipe.as_stored() | asdict(model)
    )
    job = about | {"seed": seed, "heads": None if heads is None else heads.tolist()}
    job["init_vectors"] = settings.init_vectors
    saver = Checkpoint(checkpoint, job, split.train, split.valid) if checkpoint else None

    if recipe.batch_size * recipe.dim < MIN_NUMBERS_FOR_THREADS:
        threads = 1
    # The caller may have gradients switched off, or be in inference mode.
    with torch_threads(threads), torch.inference_mode(False), torch.enable_grad():
        parameters = initial_parameters(model, recipe, sizes, pretrained, seed, device)
        state = State(parameters, INITIAL_N3 if recipe.n3 is None else recipe.n3, recipe.epochs)
        if saver and resume:
            notices.append(saver.restore(state))
        validation = draw_validation(graph, split.train, split.valid, heads=heads, seed=seed)
        trainer = Trainer(state, split.train, validation, recipe, seed, progress)
        while not trainer.finished():
            trainer.run_epoch()
            if saver:
                saver.write_if_due(state)
        weights = trainer.best_weights()
    about |= _outcome(state) | {"device": str(device)}
    return Embedding(weights, graph.entities, graph.relations, about, state.history, tuple(notices))


def _outcome(state: State) -> dict[str, Any]:
    kept = state.history[state.best_epoch - 1]  # without validation, the last
    return {
        "n3": kept.get("n3", state.n3),
        "epochs": len(state.history),
        "best_epoch": kept["epoch"],
        "valid_mrr": kept.get("valid_mrr"),
        "seconds_per_epoch": fmean(row["seconds"] for row in state.history),
    }
