"""The options of training. Whatever is left at None comes from the recipe."""

from dataclasses import dataclass, fields

from rulemine.errors import OptionError
from rulemine.options import Settings, flag, option

MODEL_NAMES = ("distmult", "complex", "transe", "bilinear", "bilinear-linear", "ntn")
RECIPE_NAMES = ("fast", "yang2015", "bordes2013")
WITHOUT_TRAINING = ("vectors", "model", "norm", "dim", "device")


@dataclass(frozen=True, kw_only=True)
class TrainSettings(Settings):
    model: str = option(
        "distmult", "The embedding model; none skips training.", choices=(*MODEL_NAMES, "none")
    )
    recipe: str = option(
        "fast", "How to train: fast tunes itself, the others follow a paper.", choices=RECIPE_NAMES
    )
    dim: int | None = option(None, "Numbers in an entity's vector.", low=1, high=8192)
    epochs: int | None = option(None, "The most passes over the training facts.", low=1)
    norm: int | None = option(None, "TransE's distance: 1, or 2 (squared).", choices=(1, 2))
    activation: str = option(
        "linear", "Applied to each entity's vector.", choices=("linear", "tanh", "relu")
    )
    negatives: str = option(
        "uniform",
        "Which side of a fact is corrupted: either alike, or by the relation's cardinality.",
        choices=("uniform", "bernoulli"),
    )
    negative_count: int | None = option(
        None, "Negatives: shared by a batch (softmax), or for each fact (margin).", low=1
    )
    loss: str | None = option(None, "The training loss.", choices=("softmax", "margin"))
    margin: float | None = option(None, "The margin of the margin loss.", low=0)
    optimizer: str | None = option(None, "The optimiser.", choices=("adagrad", "sgd"))
    learning_rate: float | None = option(None, "The optimiser's step size.", low=0)
    batch_size: int | None = option(None, "Facts in a batch.", low=1)
    n3: float | None = option(
        None, "Strength of the softmax loss's N3 penalty; found on valid facts if not given.", low=0
    )
    l2: float | None = option(None, "Strength of the L2 penalty on relations.", low=0)
    relation_loss: float | None = option(
        None, "Weight of predicting the relation, beside the entities.", low=0
    )
    unit_length: bool | None = option(None, "Keep entity vectors at length 1.")
    inverses: bool | None = option(None, "Learn separate weights for each relation's inverse.")
    patience: int | None = option(
        None, "Stop after this many epochs without a better validation MRR; 0 never stops.", low=0
    )
    init_vectors: str | None = option(
        None, "Start entities from this word2vec file, text or binary.", metavar="FILE"
    )
    vectors: str | None = option(
        None, "Use the vectors in this folder in place of training.", metavar="DIR"
    )
    device: str = option("auto", "Where to train: auto, cpu, cuda or cuda:N.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.norm is not None and self.model != "transe":
            raise OptionError("--norm is TransE's distance. Add --model transe, or leave it out.")
        if self.model == "complex" and self.dim is not None and self.dim % 2:
            raise OptionError(
                f"--dim must be even for complex, whose numbers come in pairs, not {self.dim}."
            )
        for spec in fields(self) if self.vectors is not None else ():
            if spec.name not in WITHOUT_TRAINING and getattr(self, spec.name) != spec.default:
                raise OptionError(
                    f"--vectors skips training, so {flag(spec.name)} would do nothing. "
                    "Give one of them."
                )
        for name in ("vectors", "init_vectors"):
            if self.model == "none" and getattr(self, name) is not None:
                raise OptionError(f"{flag(name)} needs a model. Leave out --model none.")
