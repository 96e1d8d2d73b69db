"""How well conflicts.csv finds known wrong cells. Run it from the repository's root."""

import sys
import tempfile
from pathlib import Path

from common import DATA, main, row

sys.path.append(str(Path(__file__).parents[1]))
from tests import planted

TABLES = DATA.parent / "tables"
CHANGED = [
    "Invoice.BillingCountry",
    "Invoice.BillingCity",
    "InvoiceLine.UnitPrice",
    "Track.UnitPrice",
]
GENERATED = [
    (planted.addresses, ["town", "state"]),
    (planted.addresses, ["postcode", "town", "state"]),
    (planted.sales, ["brand", "price", "region", "freight"]),
]


def conflicts() -> None:
    def report(name: str, facts: object, right: dict) -> None:
        listed, *shares = planted.measure(planted.conflicts_of(facts), right)
        row(name, len(right), listed, *(f"{share:.2f}" for share in shares))

    row("data", "wrong cells", "listed", "precision", "recall", "F1", "right repairs")
    for name in ("hospital", "flights"):
        report(name, TABLES / name / "dirty.csv", planted.public_table(TABLES / name))
    with tempfile.TemporaryDirectory() as folder:
        for name in CHANGED:
            path = Path(folder) / "chinook.sqlite"
            right = planted.changed_database(TABLES / path.name, path, *name.split("."))
            report(f"Chinook, 2% of {name}", path, right)
    for make, columns in GENERATED:
        for kind in ("typo", "swap"):
            for share in (0.01, 0.05, 0.2):
                dirty = planted.spoiled(clean := make(), columns, share, kind)
                name = f"{make.__name__}, {share:.0%} {kind}s in {', '.join(columns)}"
                report(name, dirty, planted.wrong_cells(dirty, clean))
    for seed in range(4):
        facts, wrong = planted.spoiled_sample(seed)
        listed = planted.conflicts_of(facts).iloc[:, :3].to_numpy().tolist()
        hits = sum(fact in wrong for fact in listed)
        row(f"sample, seed {seed}", len(wrong), len(listed), f"{hits} of them planted")
    for name in ("chinook.sqlite", "northwind.sqlite", "titanic.csv"):
        row(f"{name} as it is", "", len(planted.conflicts_of(TABLES / name)))


if __name__ == "__main__":
    main(__doc__, conflicts)
