import multiprocessing

import pytest

import rulemine


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_forked_worker_predicts_and_trains_after_its_parent_has(sample_run):
    def work():
        run = rulemine.load(sample_run.folder)
        rulemine.train(epochs=1, threads=2, no_metrics=True)
        return run.predict(subject="Ada", relation="Nationality", threads=2)["object"].tolist()

    expected, context = work(), multiprocessing.get_context("fork")
    answers = context.Queue()
    worker = context.Process(target=lambda: answers.put(work()))
    worker.start()
    try:
        assert answers.get(timeout=120) == expected
    finally:
        worker.kill()
