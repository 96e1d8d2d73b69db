import os
import signal
import socket

import pandas as pd
import pytest
from distributed import Client, LocalCluster

import rulemine
from rulemine.errors import OptionError
from rulemine.rules import cluster
from rulemine.rules.cluster import Cluster

OPTIONS = {"length": (1, 3), "model": "none", "no_metrics": True}


@pytest.fixture(scope="module")
def client():
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as local,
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
