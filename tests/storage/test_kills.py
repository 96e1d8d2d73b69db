"""A kill leaves the disk as it is between two system calls, so each such state is tried."""

import os
import shutil
from itertools import count
from pathlib import Path

import pytest

import rulemine
from rulemine.storage.folder import MANIFEST, writing
from rulemine.storage.guard import Guard
from tests.graphs import planted

CHANGES = ("replace", "unlink", "mkdir", "rmdir")


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    old, new = (tmp_path_factory.mktemp("runs") / name for name in ("old", "new"))
    return (
        rulemine.mine(planted(1), dim=4, epochs=1, no_metrics=True, length=1, out=old),
        rulemine.mine(planted(2), model="none", no_metrics=True, out=new),
    )


def tree(folder):
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in folder.rglob("*")
    }


def before_each_change(patch, hook):
    def hooked(call):
        def change(*arguments, **options):
            hook()
            return call(*arguments, **options)

        return change

    for name in CHANGES:
        patch.setattr(os, name, hooked(getattr(os, name)))


def states_during(write, folder):
    """Each distinct state of `folder` while `write` runs, restored in turn."""
    states = []
    with pytest.MonkeyPatch.context() as patch:
        before_each_change(patch, lambda: states.append(tree(folder)))
        write()
    for state, following in zip(states, [*states[1:], None], strict=True):
        if state != following:
            shutil.rmtree(folder)
            folder.mkdir()
            for name, content in sorted(state.items()):
                (folder / name).mkdir() if content is False else (folder / name).write_bytes(
                    content
                )
            yield state


def save(run, folder):
    """As `run.save`, without the time that it takes to render the files."""
    with writing(folder, run.about, print) as draft:
        shutil.copytree(run.folder, draft, dirs_exist_ok=True, ignore=lambda *_: [MANIFEST])


def test_after_a_kill_the_old_run_or_the_new_opens_and_the_next_save_tidies_up(runs, tmp_path):
    (old, new), folder, opened = runs, tmp_path / "run", []
    shutil.copytree(old.folder, folder)
    (folder / "notes.txt").write_text("mine")
    (folder / "rules.csv").write_text("edited")
    for state in states_during(lambda: save(new, folder), tmp_path):
        loaded = rulemine.load(folder)
        opened.append(loaded.about == new.about)
        assert loaded.rules.equals(runs[opened[-1]].rules)
        assert tree(tmp_path) == state, "opening must work in a read-only folder"
        save(old, folder)
        files = tree(folder)
        assert files.pop(".rules-edited-1.csv.rulemine")
        assert files == tree(old.folder) | {"notes.txt": b"mine", "rules-edited-1.csv": b"edited"}
    assert opened == sorted(opened) and len(set(opened)) == 2 and len(opened) > 30


def test_a_first_save_that_is_killed_leaves_no_run_and_no_lasting_draft(runs, tmp_path):
    new, folder, tried = runs[1], tmp_path / "run", 0
    for state in states_during(lambda: save(new, folder), tmp_path):
        assert "run" not in state or tree(folder) == tree(new.folder)
        folder.mkdir(exist_ok=True)
        save(new, folder)
        assert list(tmp_path.iterdir()) == [folder] and tree(folder) == tree(new.folder)
        tried += 1
    assert tried > 2


def test_ctrl_c_leaves_the_files_of_one_run(runs, tmp_path):
    wholes, outcomes = [tree(run.folder) for run in runs], set()
    for stop in count():
        folder, calls = shutil.copytree(runs[0].folder, tmp_path / str(stop)), count()

        def interrupt():
            if next(calls) == stop:  # noqa: B023
                raise KeyboardInterrupt

        with pytest.MonkeyPatch.context() as patch:
            before_each_change(patch, interrupt)
            try:
                save(runs[1], folder)
                break
            except KeyboardInterrupt:
                pass
        visible = {name: content for name, content in tree(folder).items() if name[0] != "."}
        outcomes.add(wholes.index(visible))
    assert outcomes == {0, 1}


def test_a_report_that_a_spreadsheet_holds_open_loses_neither_run(runs, tmp_path, monkeypatch):
    folder, replace = shutil.copytree(runs[0].folder, tmp_path / "run"), Path.replace

    def locked(source, target):
        if target == folder / "rules.csv":
            raise PermissionError(13, "Permission denied")
        return replace(source, target)

    monkeypatch.setattr(Path, "replace", locked)
    with pytest.raises(rulemine.RulemineError, match=r"rules\.csv: Permission denied"):
        save(runs[1], folder)
    assert rulemine.load(folder).rules.equals(runs[1].rules)
    assert len(rulemine.check(folder, runs[1].graph).rules) == len(runs[1].rules)


@pytest.mark.parametrize("edit", ["", "edited"])
def test_a_file_is_replaced_without_force_after_a_kill(tmp_path, edit):
    def write(text):
        with Guard().replacing(tmp_path / "out.txt") as draft:
            draft.write_text(text)

    write("first")
    if edit:
        (tmp_path / "out.txt").write_text(edit)
    tried = 0
    for _ in states_during(lambda: write("second"), tmp_path):
        write("third")
        assert {p.read_text() for p in tmp_path.glob("out*")} == {"third", edit} - {""}
        assert not list(tmp_path.glob("*draft*"))
        tried += 1
    assert tried > 4
