"""The models, one module each."""

from rulemine.embedding.models.bilinear import Bilinear
from rulemine.embedding.models.bilinear_linear import BilinearLinear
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
