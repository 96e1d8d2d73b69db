import itertools
import subprocess
import sys
from dataclasses import fields, replace
from pathlib import Path

import numpy as np
import pytest
import torch

from rulemine.embedding.embedding import Embedding
from rulemine.embedding.models import MODELS
from rulemine.embedding.scoring import Weights
from rulemine.embedding.settings import RECIPE_NAMES, TrainSettings
from rulemine.embedding.training import checkpoint
from rulemine.embedding.training.recipes import RECIPES, Recipe, fast, resolve
from rulemine.embedding.training.softmax import SoftmaxLoss
from rulemine.embedding.training.validation import draw_validation, next_n3, still_rising
from rulemine.errors import InputError, LimitError, OptionError, TrainingError, UnknownNameError
from tests.embedding.planted import planted, planted_parts, same_weights, train
from tests.graphs import graph_of

SMALL = {"dim": 8, "epochs": 3}


@pytest.fixture(scope="module", params=MODELS)
def trained(request):
    return train(model=request.param, dim=32, epochs=32)


def test_every_model_predicts_held_out_facts(trained):
    assert trained.about["valid_mrr"] > 0.3  # by chance 0.04


def test_the_default_recipe_learns_the_planted_rule():
    assert train().about["valid_mrr"] > 0.9


def test_the_planted_composition_comes_out_nearest(trained):
    if trained.about["model"] in ("ntn", "bilinear-linear"):
        assert trained.composition is None
        return
    weights, compose = trained.composition.weights, trained.composition.compose
    step = {name: 2 * number for number, name in enumerate(trained.relations.ids)}

    def distance(path):
        body = compose(weights[step[path[0]]], weights[step[path[1]]])
        return np.linalg.norm(body - weights[step["nationality"]])

    candidates = itertools.product(["born_in", "likes"], ["city_of", "near"])
    assert min(candidates, key=distance) == ("born_in", "city_of")


def test_a_loaded_model_scores_exactly_as_the_saved_one(trained, tmp_path):
    trained.save(tmp_path)
    loaded = Embedding.load(tmp_path, planted())
    numbers = np.arange(10)
    for score in (Embedding.score_answers, Embedding.score_relations):
        assert np.array_equal(score(loaded, numbers, numbers), score(trained, numbers, numbers))
    assert loaded.about == trained.about
    assert loaded.history.equals(trained.history)


WITHOUT_TORCH = """
import sys
from pathlib import Path
import numpy as np
from rulemine.embedding.embedding import Embedding
from rulemine.embedding.scoring import blas_threads
from tests.graphs import graph_of

for folder in Path(sys.argv[1]).iterdir():
    model, rows = Embedding.load(folder, graph_of("a r b, b r c")), np.array([0, 1])
    with blas_threads(1):
        shapes = model.score_answers(rows, rows).shape, model.score_relations(rows, rows).shape
    assert shapes == ((2, 3), (2, 1))
    assert len(model.entity_vectors) == len(model.vectors().entities) == len(model.history) == 3
    print(folder.name, model.composition is not None)
assert "torch" not in sys.modules
"""


def test_a_saved_model_answers_without_torch(tmp_path):
    for name in MODELS:
        (tmp_path / name).mkdir()
        train(graph_of("a r b, b r c"), model=name, recipe="bordes2013", **SMALL).save(
            tmp_path / name
        )
    command = [sys.executable, "-c", WITHOUT_TORCH, tmp_path]
    lines = subprocess.check_output(command, cwd=Path(__file__).parents[2], text=True).splitlines()
    assert set(lines) == {f"{name} {model.compose is not None}" for name, model in MODELS.items()}


def test_the_recipe_is_stored_under_its_released_keys():
    about = train(**SMALL).about
    assert (about["cooling"], about["relation_pace"], about["most_epochs"]) == (0.4, 0.3, 0)


def test_the_weights_kept_are_those_of_the_best_validation():
    model, graph = train(recipe="yang2015", dim=8, epochs=10, learning_rate=2), planted()
    mrrs = model.history["valid_mrr"]
    assert mrrs.iloc[-1] < mrrs.max() == model.about["valid_mrr"]
    parts = graph.parts.train, graph.parts.valid
    validation = draw_validation(graph, *parts, heads=None, seed=0)
    tensors = map(torch.as_tensor, (model.weights.entities, model.weights.steps))
    assert validation.valid.mrr(Weights(model.weights.model, *tensors)) == mrrs.max()


def test_training_stops_when_validation_no_longer_improves():
    model = train(dim=8, epochs=80, patience=1, learning_rate=2, n3=0)
    assert model.about["best_epoch"] < len(model.history) < 80


@pytest.mark.parametrize("recipe", ["yang2015", "bordes2013"])
def test_the_papers_keep_entities_at_length_one_and_invert_by_algebra(recipe):
    model = train(model="transe", recipe=recipe, dim=8, epochs=4)
    np.testing.assert_allclose(np.linalg.norm(model.entity_vectors, axis=1), 1, atol=1e-6)
    backwards = model.relation_weights("likes", inverse=True)
    assert np.array_equal(backwards, -model.relation_weights("likes"))
    assert model.history["loss"].iloc[-1] < model.history["loss"].iloc[0]


@pytest.mark.parametrize("facts", ["a r b", "a r a", "a r a, a r b, b r a, b r b"])
@pytest.mark.parametrize("recipe", RECIPES)
@pytest.mark.parametrize("name", ["distmult", "ntn"])
def test_the_smallest_graphs_train(name, recipe, facts):
    model = train(graph_of(facts), model=name, recipe=recipe, **SMALL)
    assert np.isfinite(model.score_answers(np.array([0]), np.array([1]))).all()
    assert model.about["best_epoch"] == 3


def test_entity_vectors_are_given_after_the_activation():
    assert train(**SMALL).entity_vectors.min() < 0
    assert train(activation="relu", **SMALL).entity_vectors.min() == 0


@pytest.mark.parametrize("recipe", RECIPES)
def test_the_seed_decides_the_weights(recipe):
    first, again, other = (train(recipe=recipe, seed=s, threads=2, **SMALL) for s in (1, 1, 2))
    assert same_weights(first, again)
    assert not same_weights(first, other)


def test_test_facts_and_unseen_names_change_nothing():
    parts = planted_parts()
    parts["valid"].append(("stranger", "nationality", "land0"))
    model = train(graph_of(**parts, test="p0 nationality land1, new unheard_of p0"), **SMALL)
    assert same_weights(model, train(**SMALL))
    with pytest.raises(UnknownNameError, match="only in the held-out facts"):
        model.entity_vector("stranger")


def test_validation_is_of_the_chosen_heads():
    likes, nationality = (planted().relations.number(name) for name in ("likes", "nationality"))
    assert train(heads=np.array([likes]), **SMALL).about["valid_mrr"] is None
    assert train(heads=np.array([nationality]), **SMALL).about["valid_mrr"] > 0


def test_the_caller_keeps_their_torch_state():
    threads, random = torch.get_num_threads(), torch.get_rng_state()
    with torch.inference_mode():
        model = train(threads=threads + 1, **SMALL)
    assert same_weights(model, train(threads=threads + 1, **SMALL))
    assert torch.get_num_threads() == threads
    assert torch.equal(torch.get_rng_state(), random)
    assert (torch.full([100_000], 1e-30) * 1e-10).all()  # denormals are still there


@pytest.mark.parametrize("recipe", ["fast", "bordes2013"])
def test_divergence_is_an_error(recipe):
    with pytest.raises(TrainingError, match="--learning-rate below"):
        train(recipe=recipe, learning_rate=1e12, **SMALL)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"norm": 1}, "Add --model transe"),
        ({"model": "complex", "dim": 7}, "must be even"),
        ({"margin": 2}, "--margin belongs to the margin loss"),
        ({"recipe": "yang2015", "n3": 0.1}, "--n3 belongs to the softmax loss"),
        ({"vectors": "folder", "epochs": 3}, "--epochs would do nothing"),
        ({"model": "none", "init_vectors": "file"}, "--init-vectors needs a model"),
        ({"device": "gpu"}, "must be auto, cpu, cuda"),
        ({"device": "cuda:99"}, "Use --device cpu"),
    ],
)
def test_options_at_odds_are_refused(options, message):
    with pytest.raises(OptionError, match=message):
        train(**options)


def test_a_model_too_big_for_memory_is_refused():
    with pytest.raises(LimitError, match="Give a smaller --dim"):
        train(model="ntn", dim=8192)


def test_every_recipe_is_offered_and_its_settings_are_options():
    assert tuple(RECIPES) == RECIPE_NAMES
    fixed = {spec.name for spec in fields(Recipe)} - {spec.name for spec in fields(TrainSettings)}
    schedule = {"checks", "max_epochs", "decay_share", "decays_n3"}
    assert fixed == {"start", "relation_rate_scale", *schedule}


def test_the_default_recipe_bounds_its_work():
    work = [fast("distmult", facts, facts // 10) for facts in (10**6, 10**7)]
    million, ten_million = (max(r.epochs, r.max_epochs) * r.dim for r in work)
    assert 10 * ten_million <= million


def test_overfitting_raises_the_penalty_and_underfitting_lowers_it():
    assert next_n3(0.02, 0.4, 0.9) > 0.02 > next_n3(0.02, 0.85, 0.9) > 0


def test_a_first_validation_extends_training_unless_the_model_overfits():
    assert still_rising({2: 0.4}, train_mrr=0.45) and not still_rising({2: 0.3}, train_mrr=0.45)


@pytest.mark.parametrize(("is_dense", "n3"), [(True, None), (True, 0.04), (False, None)])
def test_only_a_dense_graphs_adaptive_penalty_decays(is_dense, n3, monkeypatch):
    strengths, backward = [], SoftmaxLoss.backward
    monkeypatch.setattr(SoftmaxLoss, "backward", lambda *a: strengths.append(a[3]) or backward(*a))
    monkeypatch.setitem(RECIPES, "fast", lambda *sizes: replace(fast(*sizes), decays_n3=is_dense))
    last = train(dim=8, epochs=10, n3=n3).history.iloc[-1]
    assert strengths[0] == 0.04 and last["train_mrr"] > 0
    left = 0 if is_dense and n3 is None else 1
    assert strengths[-1] / last["n3"] == pytest.approx(left, abs=0.1)


def test_a_sparse_graph_keeps_its_penalty_to_the_end():
    assert [fast("distmult", facts, 10_000).decays_n3 for facts in (20_000, 90_000)] == [
        False,
        True,
    ]


def test_one_poor_validation_does_not_end_a_rising_run():
    assert still_rising(dict(enumerate([0.3, 0.4, 0.5, 0.52, 0.55, 0.51], start=1)), 0.9)


@pytest.mark.parametrize("damage", [lambda data: data[:-9], lambda data: data[:-1] + b"\x7f"])
def test_a_damaged_model_is_refused(damage, tmp_path):
    train(**SMALL).save(tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(InputError, match="Train the model again"):
        Embedding.load(tmp_path, planted())


def test_the_model_of_another_graph_is_refused(tmp_path):
    train(**SMALL).save(tmp_path)
    with pytest.raises(InputError, match="another graph"):
        Embedding.load(tmp_path, graph_of("a r b"))


def interrupt_half_way(stage, done, note):
    if done > 0.55:
        raise KeyboardInterrupt


@pytest.fixture
def path(tmp_path, monkeypatch):
    """For a checkpoint that is written after every epoch."""
    monkeypatch.setattr(checkpoint, "SECONDS_BETWEEN", 0)
    return tmp_path / "checkpoint"


@pytest.mark.parametrize("options", [{}, {"recipe": "yang2015", "epochs": 6}])
def test_a_resumed_run_ends_as_an_unbroken_one(options, path):
    with pytest.raises(KeyboardInterrupt):
        train(dim=8, checkpoint=path, progress=interrupt_half_way, **options)
    resumed, unbroken = (
        train(dim=8, checkpoint=path, resume=True, **options),
        train(dim=8, **options),
    )
    assert resumed.notices[0].startswith("Training resumed after epoch")
    assert same_weights(resumed, unbroken)
    assert resumed.history.drop(columns="seconds").equals(unbroken.history.drop(columns="seconds"))


def test_a_checkpoint_of_other_work_is_refused(path):
    train(checkpoint=path, **SMALL)
    with pytest.raises(InputError, match="differs in: seed"):
        train(checkpoint=path, resume=True, seed=1, **SMALL)
    with pytest.raises(InputError, match=r"differs in: .*facts"):
        train(graph_of(planted_parts()["train"]), checkpoint=path, resume=True, **SMALL)


def test_resuming_nothing_starts_afresh_and_says_so(path):
    assert "no checkpoint" in train(checkpoint=path, resume=True, **SMALL).notices[0]


def test_records_get_a_smaller_model_unless_one_is_asked_for():
    plain, records = (resolve(TrainSettings(), 60_000, 25_000, values) for values in (False, True))
    assert records.dim * max(records.epochs, records.max_epochs) < plain.dim * plain.epochs / 4
    asked = resolve(TrainSettings(dim=256, epochs=40), 60_000, 25_000, has_values=True)
    assert (asked.dim, asked.epochs) == (256, 40)
