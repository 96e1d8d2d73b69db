import os
import signal
import socket
import sys
import time
from importlib import import_module

import pandas as pd
import pytest
from distributed import Client, Future, LocalCluster

import rulemine
from rulemine.errors import OptionError
from rulemine.matching.workers import cluster
from rulemine.matching.workers.cluster import Cluster

OPTIONS = {"length": (1, 3), "model": "none", "no_metrics": True}
LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}


@pytest.fixture(scope="module")
def client():
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as local,
        Client(local, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def alone():
    return rulemine.mine(**OPTIONS).rules


def test_a_cluster_gives_the_same_table_and_gets_the_graph_once(client, alone):
    began = len(client.cluster.scheduler.transition_log)
    run = rulemine.mine(scheduler=client.scheduler.address, **OPTIONS)
    pd.testing.assert_frame_equal(run.rules, alone)
    changes = list(client.cluster.scheduler.transition_log)[began:]
    finished = [str(change.key) for change in changes if change.finish == "memory"]
    assert sum(key.startswith("graph-") for key in finished) == 1
    assert len(finished) > 20


def test_a_cluster_shares_every_kind_of_rule(client):
    options = OPTIONS | {"length": 2, "kinds": "all", "head": "Nationality", "significance": 0.9}
    options |= {"min_head_coverage": 0.05}
    rules = rulemine.mine(scheduler=client, **options).rules
    assert rules["kind"].nunique() == 4
    pd.testing.assert_frame_equal(rules, rulemine.mine(**options).rules)


def test_a_worker_killed_in_mid_run_changes_nothing(client, alone, monkeypatch):
    victims, whole_map = list(client.run(os.getpid).values())[:1], Cluster.map

    def map_and_kill(self, task, shared, jobs):
        for result in whole_map(self, task, shared, jobs):
            if victims and len(jobs) > 10:
                os.kill(victims.pop(), signal.SIGKILL)
            yield result

    monkeypatch.setattr(Cluster, "map", map_and_kill)
    pd.testing.assert_frame_equal(rulemine.mine(scheduler=client, **OPTIONS).rules, alone)
    assert not victims
    assert client.status == "running"


def test_an_address_where_nothing_answers_is_named(monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE", 0.3)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        with pytest.raises(OptionError, match="no scheduler"):
            rulemine.mine(scheduler=f"tcp://127.0.0.1:{deaf.getsockname()[1]}", **OPTIONS)


def test_a_worker_of_another_version_is_refused_even_if_it_joins_later(client):
    def install(number):
        rulemine.version.__version__ = number

    with cluster.open_workers(client, 1) as workers:
        client.run(install, "0.0.1")
        try:
            with pytest.raises(OptionError, match=r"joined later has rulemine version 0\.0\.1"):
                list(workers.map(lambda *_: 1, None, [0]))
            with pytest.raises(OptionError, match=r"127\.0\.0\.1.* has rulemine version 0\.0\.1"):
                rulemine.mine(scheduler=client, **OPTIONS)
        finally:
            client.run(install, rulemine.__version__)


@pytest.mark.parametrize("lost", ["workers", "scheduler"])
def test_a_search_ends_when_its_cluster_is_gone(lost, monkeypatch):
    monkeypatch.setattr(cluster, "RESTART_PATIENCE", 0.3)
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as local,
        pytest.raises(OptionError, match="lost its workers or its scheduler"),
        cluster.open_workers(local.scheduler_address, 1) as workers,
    ):
        results = workers.map(lambda *_: time.sleep(0.2), None, range(200))
        next(results)
        local.scale(0) if lost == "workers" else local.close()
        list(results)


def test_a_search_ends_when_a_finished_result_is_lost_with_the_last_worker(monkeypatch):
    def lose_and_fetch(future, timeout=None):
        local.scale(0)
        while future.client.nthreads():
            time.sleep(0.05)
        return fetch(future, timeout)

    fetch = Future.result
    monkeypatch.setattr(cluster, "RESTART_PATIENCE", 0.3)
    with (
        LocalCluster(n_workers=1, threads_per_worker=1, **LOOPBACK) as local,
        cluster.open_workers(local.scheduler_address, 1) as workers,
    ):
        results = workers.map(lambda *_: 1, None, range(2))
        next(results)
        while any(state.status != "finished" for state in workers.client.futures.values()):
            time.sleep(0.05)
        monkeypatch.setattr(Future, "result", lose_and_fetch)
        with pytest.raises(OptionError, match="lost its workers"):
            next(results)


def test_a_worker_without_rulemine_is_refused(client):
    def hide():
        sys.hidden_module = import_module(name)
        sys.modules[name] = None

    def restore():
        sys.modules[name] = sys.hidden_module

    name = cluster.__name__
    client.run(hide)
    try:
        with pytest.raises(OptionError, match="a worker has no rulemine"):
            rulemine.mine(scheduler=client, **OPTIONS)
    finally:
        client.run(restore)
