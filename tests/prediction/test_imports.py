"""Importing torch takes seconds, so only training may."""

import subprocess
import sys

ANSWERING = """
import sys, rulemine
from rulemine.cli.app import main

folder, out = sys.argv[1:]
run = rulemine.load(folder)
assert run.weights.ranker.calibrations
assert run.predict("Ada", "Nationality")["object"][0] == "France"
run.predict("Ada", object="France"), run.infer(top=5), run.explain("Ada", "Nationality", "France")
run.query("Ada", "BornInCity", "CityOfCountry")
for name in ("sql", "xlsx", "html", "vectors"):
    run.export(name, out=f"{out}/exported.{name}")
rulemine.check(run, run.graph), rulemine.compress(run.graph).expand()
rulemine.mine(model="none", no_metrics=True, out=f"{out}/rules-only").infer(top=5)
assert rulemine.mine(model="none", length=2).weights.ranker.calibrations
assert "torch" not in sys.modules
"""


def test_fitting_and_answering_need_no_torch(sample_run, tmp_path):
    sample_run.save(tmp_path / "run")
    subprocess.run([sys.executable, "-c", ANSWERING, tmp_path / "run", tmp_path], check=True)
