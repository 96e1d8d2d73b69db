"""A recipe is every setting of one training run: a paper's, or ours for a graph of this size."""

from dataclasses import asdict, dataclass, fields, replace
from math import ceil
from typing import Any

from rulemine.embedding.models import MODELS
from rulemine.embedding.models.model import MatrixModel
from rulemine.embedding.settings import TrainSettings
from rulemine.errors import OptionError
from rulemine.options import flag

STORED_NAMES = {
    "max_epochs": "most_epochs",
    "relation_rate_scale": "relation_pace",
    "decay_share": "cooling",
}
"""Where the key in run.json and in checkpoints is not the field's name."""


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
    """The initialisation: a key of `parameters.INITIALISERS`."""
    checks: int
    """The most validations, spread evenly over the epochs."""
    max_epochs: int = 0
    """How far past `epochs` training may go while the validation MRR is still rising."""
    patience: int = 0
    norm: int = 2
    negatives: str = "uniform"
    margin: float = 1.0
    n3: float | None = None
    """None adapts it at each validation."""
    decays_n3: bool = False
    """Whether the adapted strength decays with the learning rate. A sparse graph would overfit."""
    l2: float = 0.0
    relation_loss: float = 0.0
    unit_length: bool = False
    inverses: bool = False
    relation_rate_scale: float = 1.0
    """Scales the relations' learning rate. Each has far more facts than an entity has."""
    decay_share: float = 0.0
    """The last share of training, over which the learning rate decays linearly to zero."""

    def decay_at(self, done: float) -> float:
        """The share of the learning rate that is left when this share of training is done.

        >>> recipe = fast("distmult", facts=100_000, entities=10_000)
        >>> [round(recipe.decay_at(done), 3) for done in (0, 0.6, 0.8, 1)]
        [1, 1, 0.5, 0.0]
        """
        return (1 - done) / self.decay_share if done > 1 - self.decay_share else 1

    def as_stored(self) -> dict[str, Any]:
        return {STORED_NAMES.get(name, name): value for name, value in asdict(self).items()}


def fast(model: str, facts: int, entities: int) -> Recipe:
    """Ours. It sizes itself so that a run's work and memory stay bounded.

    Its constants were tuned on the valid facts of UMLS, FB15k-237, WN18RR and CoDEx-M, with a few
    trials on FB15k and CoDEx-S; ComplEx's size on FB15k-237 and WN18RR; TransE's L1 distance on
    UMLS; the negatives of a sparse graph on WN18RR.
    """
    matrices = issubclass(MODELS[model], MatrixModel)
    if matrices or facts > 3_000_000 or entities > 500_000:
        dim = 64
    elif facts > 1_000_000 or not 2_000 < entities <= 250_000:
        dim = 128
    else:
        dim = 256
    sparse = facts < 5 * entities  # few facts for each entity, so a higher rate and more epochs
    usual = min(max(1400 * entities**2 // facts, 1_400_000), 2_700_000)  # the denser, the fewer
    samples, max_planned = (3_800_000, 44) if sparse else (usual, 24)
    if model == "complex" and dim == 256:  # as many complex numbers, which take longer to learn
        dim, samples = 512, 4_300_000
    epochs = min(max(round(samples / facts), 5), max_planned, max(round(20_000_000 / facts), 1))
    # Under the squared distance, a relation can only add a term for each end of a fact. That is too
    # little for a dense graph, and on a small one the slower L1 distance is affordable.
    is_l1 = model == "transe" and entities <= 2_000 and facts >= 20 * entities
    return Recipe(
        dim=dim,
        norm=1 if is_l1 else 2,
        n3=0.0 if is_l1 else None,
        decays_n3=not sparse,
        epochs=epochs,
        max_epochs=min(12_000_000 // facts, 64),
        batch_size=32 * min(max(facts // 384, 4), 128 if facts > 3_000_000 else 32),
        loss="softmax",
        negative_count=128 if sparse and entities > 20_000 else 64,
        optimizer="adagrad",
        learning_rate=0.5 if sparse else 0.35,
        relation_rate_scale=0.3,
        relation_loss=0.0 if matrices else 0.0625,
        inverses=True,
        start="small",
        decay_share=0.4,
        checks=8 if epochs > 8 else min(epochs * facts // 400_000, 8),
        patience=_patience(epochs),
    )


def _for_values(recipe: Recipe, facts: int) -> Recipe:
    """`fast` in a fraction of the work, which costs about 0.01 of valid MRR on Chinook.

    Values are few for each relation, or else belong to one record, so there is less to learn.
    """
    affordable = 600_000 // facts
    return replace(
        recipe,
        dim=min(recipe.dim, 128),
        negative_count=64,
        epochs=min(recipe.epochs, max(affordable, ceil(recipe.epochs / 4))),
        max_epochs=min(recipe.max_epochs, affordable),
        batch_size=max(recipe.batch_size, 32 * min(facts // 6000, 32)),
    )


def _patience(epochs: int) -> int:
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
        relation_rate_scale=min(100 / batch_size, 1),  # the authors' code: a rate of 1 / batch size
        norm=1,
        unit_length=True,
        start="uniform",
        checks=25,
        patience=240,  # tuned on WN18, whose valid MRR stalls for 120 epochs and then climbs again
    )


RECIPES = {"fast": fast, "yang2015": yang2015, "bordes2013": bordes2013}
LOSS_OF_OPTION = {"margin": "margin", "n3": "softmax"}


def resolve(settings: TrainSettings, facts: int, entities: int, has_values: bool = False) -> Recipe:
    """The named recipe for a graph of this size, with the user's options in place of its own."""
    recipe = RECIPES[settings.recipe](settings.model, facts, entities)
    if has_values and settings.recipe == "fast":
        recipe = _for_values(recipe, facts)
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
        recipe = replace(recipe, max_epochs=0)
        if settings.recipe == "fast" and settings.patience is None:
            recipe = replace(recipe, patience=_patience(settings.epochs))
    n3 = recipe.n3 if recipe.loss == "softmax" else 0.0
    return replace(recipe, n3=n3, decays_n3=recipe.decays_n3 and n3 is None)
