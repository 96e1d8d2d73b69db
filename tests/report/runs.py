"""Quick runs for the report's tests."""

import json
import re
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import rulemine
from rulemine.reasoning.examples import find_examples
from rulemine.report.page import render_report

EVERY_CANDIDATE = {"min_support": 0, "min_confidence": 0, "min_head_coverage": 0}


def rules_only(graph=None, **options):
    if isinstance(graph, list):
        graph = pd.DataFrame(graph, columns=["subject", "relation", "object"])
    return rulemine.mine(graph, model="none", no_metrics=True, **options)


def page_of(run, new_facts=None, **changes):
    """Without the search for new facts, and with any changes to the page's contents."""
    contents = replace(run._contents(), **changes)
    return render_report(contents, new_facts, partial(find_examples, run.matcher))


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page)[1])


def text_of(page):
    """What a reader sees without the scripts."""
    body = re.sub(r"(?s)<(script|style)\b.*?</\1>", "", page)
    return " ".join(re.sub(r"<[^>]*>", "", body).split())


KINDS = {
    "Customer(a, b) ∧ Country(b, c) ⇒ ShippedTo(a, c)": "path",
    'Customer(a, b) ∧ Country(b, c) ∧ Segment(b, "Retail") ∧ Total(a, d) ∧ d > 20 '
    "⇒ ShippedTo(a, c)": "refined",
    "BilledTo(a, b) ∧ PaidFrom(a, b) ⇒ ShippedTo(a, b)": "refined",
    'Total(a, b) ∧ b ≤ 20 ∧ BilledTo(a, _) ⇒ Postage(a, "=5 \\"flat\\"")': "value",
    'Customer(a, b) ∧ Segment(b, "Retail") ⇒ Postage(a, "free")': "value",
    'Postage(a, "free") ⇒ Customer(a, "C1")': "value",
    'Segment(a, "Retail") ⇒ Customer("O1", a)': "value",
    "BilledTo, PaidFrom → ShippedTo": "dependency",
}


def with_every_kind(folder):
    """A run on a small shop, whose rules are those of KINDS."""
    lands = ["Peru", "Chad", "Fiji"]
    customers = [(f"C{n}", lands[n % 3], ["Trade", "Retail"][n % 2]) for n in range(8)]
    orders = []
    for n in range(60):
        land = lands[n % 8 % 3]
        shipped = None if n % 11 == 5 else "Oman" if n % 13 == 3 else land
        postage = None if n % 7 == 6 else '=5 "flat"' if n < 20 else "free"
        orders.append((f"O{n}", f"C{n % 8}", shipped, land, land, n + 0.5, postage))
    for name, rows, header in (
        ("customers", customers, "Customer Country Segment"),
        ("orders", orders, "Order Customer ShippedTo BilledTo PaidFrom Total Postage"),
    ):
        pd.DataFrame(rows, columns=header.split()).to_csv(folder / f"{name}.csv", index=False)
    run = rules_only(folder, length=2)
    rules = rulemine.check(list(KINDS), run.graph).rule_set
    return replace(run, rule_set=rules.assign(variant_of=np.nan, p_value=0.0004))


def ranks(page):
    return [int(rank) for rank in page.locator("td.rank").all_text_contents()]


def downloaded(page, section="rules"):
    with page.expect_download() as download:
        page.click(f"#{section} .download")
    return download.value.path()


def shown_facts(page, selector):
    """Each as (subject, relation, object)."""
    texts = page.locator(f"{selector} .fact").all_text_contents()
    return [re.fullmatch(r"(.*?)\((.*), (.*)\)", text).group(2, 1, 3) for text in texts]
