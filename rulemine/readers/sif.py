"""Cytoscape's SIF: a line has a subject, a relation and any number of objects, or a lone node."""

from dataclasses import replace

import numpy as np

from rulemine.graph.arrays import spans
from rulemine.readers.delimited import text_grid
from rulemine.readers.files import File
from rulemine.readers.grid import Grid, grid_of
from rulemine.readers.settings import ReadSettings
from rulemine.readers.vocabulary import known_columns


def read_sif(file: File, settings: ReadSettings) -> Grid:
    grid = text_grid(file.name, file.text(settings.encoding))
    grid = grid[grid.reaches > 1]
    if not len(grid) or settings.header or settings.columns or known_columns(grid.row(0)):
        return grid
    # A line of two cells keeps an empty object, so that it is refused like any short row.
    rows, places = spans(np.full(len(grid), 2), grid.reaches.clip(min=3))
    lines = grid[rows]
    codes = np.stack([lines.column(0), lines.column(1), lines.column(places)], axis=1)
    triples = grid_of(file.name, grid.texts, codes.ravel(), np.full(len(rows), 3), lines.lines)
    header = False if len(triples) > len(grid) else None
    return replace(triples, header=header, notices=grid.notices)
