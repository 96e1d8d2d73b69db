"""Everything that the predictors learn, as one safetensors file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import Tensor

from rulemine.embedding.storage import read_tensors, write_tensors
from rulemine.prediction.calibration import Calibration
from rulemine.prediction.network import Layers
from rulemine.prediction.reranker import Reranker
from rulemine.prediction.rules import PredictorRules

FILE_NAME = "predictors.safetensors"


@dataclass(frozen=True, eq=False)
class PredictorWeights:
    rules: PredictorRules
    reranker: Reranker | None = None
    calibration: Calibration | None = None
    method: str = "blend"
    """`network`, or the fixed order that the reranker fell back to."""
    relation_mix: float = 10.0
    """The weight of the rules beside the embedding, in choosing a pair's relation."""

    @property
    def about(self) -> dict[str, Any]:
        calibrated = self.calibration is not None
        return {"rules": len(self.rules.paths), "combined": self.method, "calibrated": calibrated}

    def notices(self) -> list[str]:
        if self.calibration is None:
            return ["Too few facts are held out to measure probabilities by, so they are rough."]
        order = {"blend": "a fixed blend", "rules": "the rules", "embedding": "the embedding"}
        return (
            [f"The combined predictor goes by {order[self.method]}: no fitted mix did better."]
            if self.method in order
            else []
        )

    def save(self, folder: Path) -> None:
        arrays = self.rules.to_arrays()
        tensors = {f"book.{name}": torch.from_numpy(np.array(a)) for name, a in arrays.items()}
        if self.reranker:
            tensors |= {"scale": self.reranker.scale} | _stacked("reranker", self.reranker.networks)
        if self.calibration:
            tensors |= _stacked("calibration", self.calibration.networks)
        notes = {"method": self.method, "relation_mix": self.relation_mix}
        write_tensors(folder / FILE_NAME, tensors, notes)

    @classmethod
    def load(cls, folder: Path) -> Self:
        arrays, notes = read_tensors(folder / FILE_NAME, fix="Mine the graph again.")
        tensors = {name: torch.from_numpy(array) for name, array in arrays.items()}
        book = PredictorRules.from_arrays(
            {name: t.numpy() for name, t in _under("book", tensors).items()}
        )
        reranking, calibrating = _unstacked("reranker", tensors), _unstacked("calibration", tensors)
        return cls(
            book,
            Reranker(tensors["scale"], reranking) if reranking else None,
            Calibration(calibrating) if calibrating else None,
            **notes,
        )


def _under(prefix: str, tensors: dict[str, Tensor]) -> dict[str, Tensor]:
    return {
        name.partition(".")[2]: t for name, t in tensors.items() if name.startswith(f"{prefix}.")
    }


def _stacked(prefix: str, networks: list[Layers]) -> dict[str, Tensor]:
    return {f"{prefix}.{name}": torch.stack([n[name] for n in networks]) for name in networks[0]}


def _unstacked(prefix: str, tensors: dict[str, Tensor]) -> list[Layers]:
    stacks = _under(prefix, tensors)
    layers = zip(*stacks.values(), strict=True)
    return [{name: t.clone() for name, t in zip(stacks, each, strict=True)} for each in layers]
