"""The GPU here is a mock: torch counts one, and whatever is put on it fails."""

import pytest
import torch

import rulemine
from rulemine.errors import LimitError, OptionError
from tests.embedding.planted import same_weights, train


@pytest.fixture
def unusable_gpu(monkeypatch):
    def ones(*shape, device):
        raise RuntimeError("CUDA error: no kernel image is available\nCompile with ...")

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)
    monkeypatch.setattr(torch, "ones", ones)


def test_auto_falls_back_to_the_cpu_and_says_why(unusable_gpu):
    model = train(epochs=1)
    assert model.about["device"] == "cpu"
    assert model.notices == (
        "Training on the CPU, since torch can't use the GPU "
        "(CUDA error: no kernel image is available).",
    )
    assert same_weights(model, train(epochs=1, device="cpu"))


def test_a_gpu_that_was_asked_for_is_not_replaced(unusable_gpu):
    with pytest.raises(OptionError, match=r"no kernel image.*Use --device cpu"):
        train(epochs=1, device="cuda")


@pytest.mark.parametrize(
    "error",
    [torch.cuda.OutOfMemoryError("Tried 2 GiB"), RuntimeError("CUDA error: out of memory")],
)
def test_a_gpu_out_of_memory_gets_a_message(error):
    def fail(*_):
        raise error

    with pytest.raises(LimitError, match=r"GPU ran out of memory.*--device cpu"):
        train(epochs=1, progress=fail)


@pytest.mark.parametrize(
    "option", [{"epochs": 3}, {"recipe": "yang2015"}, {"inverses": False}, {"resume": True}]
)
def test_no_model_takes_no_training_options(option, tmp_path):
    with pytest.raises(OptionError, match=f"skips training, so --{next(iter(option))} would"):
        rulemine.mine(model="none", out=tmp_path / "run", **option)
