import io
import os
import signal
import subprocess
import sys
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import joblib
import numpy as np
import pytest
import threadpoolctl
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel

import boundcalc as bc
from boundcalc import workers
from boundcalc.numeric import progress
from boundcalc.numeric.oracles import kernel

X = np.random.default_rng(0).standard_normal((1100, 70))
TREE = bc.Stumps().on(range(5)) | bc.Linear(p=1) | bc.Finite(np.sign(X.T))


@pytest.mark.parametrize("noise", ["rademacher", "gaussian"])
def test_the_answer_does_not_depend_on_the_workers(noise, monkeypatch):
    monkeypatch.setattr(kernel, "_HELD_POINTS", 100)
    for F, options in [(TREE, {}), (bc.RKHS(kernel=rbf_kernel), {"draws": 40})]:
        found = [bc.estimate(F, X, noise, n_jobs=jobs, **options) for jobs in (None, 1, 3)]
        assert found[0].history == found[1].history == found[2].history


def test_tasks_keep_their_order_may_nest_and_pass_on_errors():
    def row(i):
        time.sleep(0.001 * (i % 3))
        return list(workers.spread(pow, ((i, k) for k in range(20)), None, 1e9))

    expected = [[i**k for k in range(20)] for i in range(50)]
    assert list(workers.spread(row, zip(range(50)), None, 1e9)) == expected
    for bad in (0, 7, 49):
        with pytest.raises(ZeroDivisionError):
            list(workers.spread(divmod, ((1, k - bad) for k in range(50)), None, 1e9))


def test_passes_over_arrays_follow_blas_and_see_the_callers_errstate():
    def seen():
        time.sleep(0.005)
        return threading.get_ident(), np.geterr()["over"]

    for limit in (1, 2):
        with threadpoolctl.threadpool_limits(limit, "blas"), np.errstate(over="ignore"):
            threads, states = map(set, zip(*workers.in_memory(seen, [()] * 20, 1e9), strict=True))
        assert states == {"ignore"} and (limit == 2 or threads == {threading.get_ident()})


def test_large_arrays_are_read_alike_on_threads():
    rows = np.random.default_rng(0).standard_normal((1100, 6000))
    for F in (bc.Finite(rows), bc.Finite(np.sign(rows)), bc.RKHS(kernel=rbf_kernel(X))):
        with threadpoolctl.threadpool_limits(2, "blas"):
            found = bc.estimate(F, draws=64)
        with threadpoolctl.threadpool_limits(1, "blas"):
            assert found.history[-1] == pytest.approx(bc.estimate(F, draws=64).history[-1])


def test_a_pool_that_has_shut_down_leaves_the_tasks_to_the_caller(monkeypatch):
    (pool := ThreadPoolExecutor(1)).shutdown()
    monkeypatch.setattr(workers, "_pool", lambda _: (pool, 1))
    assert list(workers.spread(abs, zip(range(-20, 0)), None, 1e9)) == [*range(20, 0, -1)]


def test_blas_gets_its_threads_back():
    with threadpoolctl.threadpool_limits(2, "blas"):
        before = threadpoolctl.threadpool_info()
        bc.estimate(TREE, X)
        assert threadpoolctl.threadpool_info() == before


@pytest.mark.thorough
def test_the_same_call_runs_on_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    with (
        distributed.LocalCluster(
            n_workers=2, threads_per_worker=1, dashboard_address=None
        ) as cluster,
        distributed.Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
        distributed.get_task_stream(client) as stream,
    ):
        remote = bc.estimate(TREE, X)
    assert stream.data
    assert remote.history == bc.estimate(TREE, X, n_jobs=1).history


def peak_megabytes(run):
    tracemalloc.start()
    try:
        run()
        return tracemalloc.get_traced_memory()[1] / 2**20
    finally:
        tracemalloc.stop()


def test_neither_sparse_data_nor_a_large_kernel_is_held_dense():
    wide = sparse.eye_array(20_000, 10**7, format="csr")
    for F in (bc.Linear(), bc.Linear(p=1), bc.Stumps()):
        assert peak_megabytes(lambda F=F: bc.estimate(F, wide, draws=32)) < 300
    points, F = np.random.default_rng(0).random((8000, 2)), bc.RKHS(kernel=lambda X, Y: X @ Y.T)
    assert peak_megabytes(lambda: bc.estimate(F, points, draws=8)) < 100  # the matrix takes 488


@pytest.mark.parametrize("terminal", [True, False])
def test_a_long_run_shows_progress_on_a_terminal_only(terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: terminal
    for name in ("FORCE_COLOR", "TTY_COMPATIBLE"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr(sys, "stderr", screen)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    bc.estimate(bc.Stumps(), X[:, :2])
    assert ("drawing noise" in screen.getvalue()) == terminal


def test_a_notebook_gets_a_bar_that_is_cleared_at_the_end(monkeypatch):
    display = pytest.importorskip("IPython.display")
    shown = []
    handle = SimpleNamespace(update=lambda html: shown.append(html.data))
    monkeypatch.setattr(display, "display", lambda *_, **__: handle)
    monkeypatch.setattr("rich.console._is_jupyter", lambda: True)
    monkeypatch.setattr(progress, "_QUIET_SECONDS", 0)
    bc.estimate(bc.Stumps(), X[:, :2])
    assert "<progress" in shown[0]
    assert shown[-1] == ""


ENDLESS = """
import signal, numpy as np, boundcalc as bc
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).random((5000, 20))
bc.estimate(bc.Stumps(), X, draws=32)
print(flush=True)
bc.estimate(bc.Stumps(), X, draws=10**9)
"""


@pytest.mark.skipif(os.name != "posix", reason="sends a POSIX signal")
def test_ctrl_c_ends_a_run_that_would_take_hours():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", ENDLESS], **pipes) as process:
        try:
            process.stdout.readline()
            time.sleep(0.3)
            process.send_signal(signal.SIGINT)
            assert b"KeyboardInterrupt" in process.communicate(timeout=30)[1]
        finally:
            process.kill()
