"""The models, by the names that --model takes."""

from rulemine.embedding.models.bilinear import Bilinear, BilinearLinear
from rulemine.embedding.models.complex import ComplEx
from rulemine.embedding.models.distmult import DistMult
from rulemine.embedding.models.model import Model
from rulemine.embedding.models.ntn import NeuralTensorNetwork
from rulemine.embedding.models.transe import TransE

MODELS: dict[str, type[Model]] = {
    "distmult": DistMult,
    "complex": ComplEx,
    "transe": TransE,
    "bilinear": Bilinear,
    "bilinear-linear": BilinearLinear,
    "ntn": NeuralTensorNetwork,
}
