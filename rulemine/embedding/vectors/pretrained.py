"""Word vectors as a start for the entities."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np

from rulemine.embedding.settings import TrainSettings
from rulemine.embedding.vectors.folder import as_key
from rulemine.embedding.vectors.word2vec import read_word2vec
from rulemine.errors import InputError, OptionError
from rulemine.graph.arrays import Floats, Ints
from rulemine.graph.names import Names

WORD = re.compile(r"[^\W_]+")


@dataclass(frozen=True, eq=False)
class Pretrained:
    rows: Ints
    """The entities that have a vector."""
    vectors: Floats
    notice: str

    @property
    def dim(self) -> int:
        return self.vectors.shape[1]

    @classmethod
    def read(cls, path: Path, entities: Names, settings: TrainSettings) -> Self:
        """An entity's own vector if the file has one, else the mean of its name's words."""
        names = list(zip(entities.ids[: entities.seen], entities.labels, strict=False))
        keys = [(id_, as_key(id_), label, label.replace(" ", "_")) for id_, label in names]
        words = [WORD.findall(label) for _, label in names]
        wanted = {text for texts in keys + words for text in texts}
        known = read_word2vec(path, wanted | {text.lower() for text in wanted})

        found, own_count = {}, 0
        for row, (own_keys, own_words) in enumerate(zip(keys, words, strict=True)):
            spelt = [word if word in known else word.lower() for word in own_words]
            own = [known[key] for key in own_keys if key in known][:1]
            if parts := own or [known[word] for word in spelt if word in known]:
                found[row] = np.mean(parts, axis=0)
            own_count += len(own)
        if not found:
            raise InputError(
                f"{path} has no vector for any entity, or for a word in its name (such as "
                f"{names[0][1]!r}). Give display names with --names, or use another file."
            )
        notice = (
            f"Of {len(names):,} entities, {own_count:,} started from their own vector, "
            f"{len(found) - own_count:,} from the words in their name and "
            f"{len(names) - len(found):,} at random."
        )
        pretrained = cls(np.array(list(found)), np.stack(list(found.values())), notice)
        check_dim(path, pretrained.dim, settings.dim, settings.model)
        return pretrained


def check_dim(path: Path, dim: int, asked: int | None, model: str) -> None:
    """Refuse vectors of a size that the options rule out."""
    if asked not in (None, dim):
        raise OptionError(
            f"The vectors in {path} have {dim} dimensions, but --dim is {asked}. Leave --dim out."
        )
    if model == "complex" and dim % 2:
        raise OptionError(
            f"The vectors in {path} have {dim} dimensions, and complex needs an even number. "
            "Choose another --model."
        )
