"""From a graph and its settings to an Embedding."""

from dataclasses import asdict
from pathlib import Path

import torch

from rulemine.embedding.arithmetic import arithmetic, choose_device
from rulemine.embedding.embedding import Embedding
from rulemine.embedding.models import MODELS
from rulemine.embedding.recipes import resolve
from rulemine.embedding.settings import TrainSettings
from rulemine.embedding.start import first_parameters
from rulemine.embedding.trainer import FIRST_N3, State, Trainer
from rulemine.embedding.validation import samples
from rulemine.graph.arrays import Ints
from rulemine.graph.graph import Graph, Split
from rulemine.progress import Progress, silent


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
    sizes = graph.entities.seen, graph.relations.seen
    recipe = resolve(settings, len(split.train), sizes[0])
    model = MODELS[settings.model](settings.activation, recipe.norm)
    with arithmetic(threads), torch.enable_grad():
        parameters = first_parameters(model, recipe, *sizes, seed, choose_device(settings.device))
        state = State(parameters, FIRST_N3 if recipe.n3 is None else recipe.n3)
        checks = samples(graph, split.train, split.valid, heads, seed)
        trainer = Trainer(state, split.train, checks, recipe, seed, threads, progress)
        while not trainer.finished():
            trainer.run_epoch()
        weights = state.best or parameters.weights()
    about = {"model": settings.model, "recipe": settings.recipe, **asdict(recipe)}
    return Embedding(weights, graph.entities, graph.relations, about, state.history)
