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
    checks: int
    """The most validations, spread evenly over the epochs."""
    most_epochs: int = 0
    """How far past `epochs` training may go while the validation MRR is still rising."""
    patience: int = 0
    norm: int = 2
    negatives: str = "uniform"
    margin: float = 1.0
    n3: float | None = None
    """None has it steered from the validations."""
    l2: float = 0.0
    relation_loss: float = 0.0
    unit_length: bool = False
    inverses: bool = False
    relation_pace: float = 1.0
    """The relations' share of the learning rate. Each has far more facts than an entity has."""
    cooling: float = 0.0
    """The last share of training, over which the learning rate falls to nothing."""

    def rate_at(self, done: float) -> float:
        """The learning rate when this share of training is done."""
        cooled = (1 - done) / self.cooling if done > 1 - self.cooling else 1
        return self.learning_rate * cooled


def fast(model: str, facts: int, entities: int) -> Recipe:
    """Ours. It sizes itself so that a run's work and memory stay bounded."""
    matrices = issubclass(MODELS[model], MatrixModel)
    if matrices or facts > 3_000_000 or entities > 500_000:
        dim = 64
    elif facts > 1_000_000 or not 2_000 < entities <= 250_000:
        dim = 128
    else:
        dim = 256
    sparse = facts < 5 * entities  # few facts for each entity, so longer steps and more of them
    passes, most = (3_800_000, 44) if sparse else (2_700_000, 32)
    if model == "complex" and dim == 256:  # as many complex numbers, which take longer to learn
        dim, passes = 512, 4_300_000
    epochs = min(max(round(passes / facts), 6), most, max(round(20_000_000 / facts), 2))
    return Recipe(
        dim=dim,
        epochs=epochs,
        most_epochs=min(12_000_000 // facts, 64),
        batch_size=32 * min(max(facts // 384, 4), 32),
        loss="softmax",
        negative_count=64,
        optimizer="adagrad",
        learning_rate=0.5 if sparse else 0.35,
        relation_pace=0.3,
        relation_loss=0.0 if matrices else 0.0625,
        inverses=True,
        start="small",
        cooling=0.4,
        checks=8,
        patience=_half_of(epochs),
    )


def _half_of(epochs: int) -> int:
    return max(epochs // 2, 6)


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
        checks=10,
    )


def bordes2013(model: str, facts: int, entities: int) -> Recipe:
    """Bordes et al. 2013, as on FB15k. On WN18 they took 20 dimensions and a margin of 2."""
    batch_size = ceil(facts / 100)
    return Recipe(
        dim=50,
        epochs=1000,
        batch_size=batch_size,
        loss="margin",
        negative_count=1,
        optimizer="sgd",
        learning_rate=0.01,
        relation_pace=min(100 / batch_size, 1),  # the authors' code: a rate of 1 / batch size
        norm=1,
        unit_length=True,
        start="uniform",
        checks=25,
        patience=240,  # valid MRR stalls for 150 epochs at a time, then climbs again
    )


RECIPES = {"fast": fast, "yang2015": yang2015, "bordes2013": bordes2013}
LOSS_OF_OPTION = {"margin": "margin", "n3": "softmax"}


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
    if settings.epochs is not None:
        recipe = replace(recipe, most_epochs=0)
        if settings.recipe == "fast" and settings.patience is None:
            recipe = replace(recipe, patience=_half_of(settings.epochs))
    return recipe if recipe.loss == "softmax" else replace(recipe, n3=0.0)
