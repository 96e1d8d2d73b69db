"""A recipe is every setting of one training run: a paper's, or ours for a graph of this size."""

from dataclasses import dataclass, fields, replace
from math import ceil

from rulemine.embedding.models import MODELS
from rulemine.embedding.models.model import MatrixModel
from rulemine.embedding.settings import TrainSettings
from rulemine.errors import OptionError
from rulemine.options import flag


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """A field with the name of an option means what that option means."""

    dim: int
    epochs: int
    batch_size: int
    loss: str
    negative_count: int
    optimizer: str
    learning_rate: float
    start: str
    """How the weights are first drawn: a key of `start.STARTS`."""
    check_every: int
    """Epochs between two validations."""
    patience: int = 0
    norm: int = 2
    negatives: str = "uniform"
    margin: float = 1.0
    n3: float | None = None
    l2: float = 0.0
    relation_loss: float = 0.0
    unit_length: bool = False
    inverses: bool = False
    cooling: float = 0.0
    """The last share of training, over which the learning rate falls to nothing."""


def fast(model: str, facts: int, entities: int) -> Recipe:
    """Softmax over shared negatives, with a learned inverse for every relation."""
    matrices = issubclass(MODELS[model], MatrixModel)
    batch_size = min(1024, max(128, facts // 16))
    epochs = max(4, min(40, round(3e6 / facts)))
    return Recipe(
        dim=64 if matrices else 128,
        epochs=epochs,
        batch_size=batch_size,
        loss="softmax",
        negative_count=256,
        optimizer="row-adagrad",
        learning_rate=0.2,
        start="small",
        check_every=ceil(epochs / 16),
        patience=epochs // 2,
        inverses=True,
        cooling=0.4,
    )


def yang2015(model: str, facts: int, entities: int) -> Recipe:
    """Yang, Yih, He, Gao and Deng 2015, as on FB15k. On WN18 they ran 300 epochs."""
    return Recipe(
        dim=100,
        epochs=100,
        batch_size=ceil(facts / 10),
        loss="margin",
        negative_count=2,
        optimizer="adagrad",
        learning_rate=0.1,
        l2=0.0001,
        unit_length=True,
        start="uniform",
        check_every=10,
    )


def bordes2013(model: str, facts: int, entities: int) -> Recipe:
    """Bordes et al. 2013, as on FB15k. On WN18 they took 20 dimensions and a margin of 2."""
    return Recipe(
        dim=50,
        epochs=1000,
        batch_size=ceil(facts / 100),
        loss="margin",
        negative_count=1,
        optimizer="sgd",
        learning_rate=0.01,
        norm=1,
        unit_length=True,
        start="uniform",
        check_every=20,
        patience=100,
    )


RECIPES = {"fast": fast, "yang2015": yang2015, "bordes2013": bordes2013}
LOSS_OF_OPTION = {"margin": "margin", "n3": "softmax", "relation_loss": "softmax"}


def resolve(settings: TrainSettings, facts: int, entities: int) -> Recipe:
    """The named recipe for a graph of this size, with the user's options in place of its own."""
    recipe = RECIPES[settings.recipe](settings.model, facts, entities)
    options = {spec.name: getattr(settings, spec.name, None) for spec in fields(Recipe)}
    given = {name: value for name, value in options.items() if value is not None}
    recipe = replace(recipe, **given)
    for name, loss in LOSS_OF_OPTION.items():
        if name in given and recipe.loss != loss:
            raise OptionError(
                f"{flag(name)} belongs to the {loss} loss, and this run uses {recipe.loss}. "
                "Leave it out, or choose another --recipe or --loss."
            )
    return replace(recipe, check_every=min(recipe.check_every, ceil(recipe.epochs / 10)))
