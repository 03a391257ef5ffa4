import pickle
import threading

import pytest
from threadpoolctl import threadpool_info

from credenet._inference.parallel import run_tasks

PATIENCE = 60


def blas_threads():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_results_come_in_order_whichever_task_ends_first():
    second_is_done, shares = threading.Event(), []

    def task(index, tick):
        tick(1.0)
        if index == 1:
            second_is_done.set()
        return index, second_is_done.wait(PATIENCE)

    assert run_tasks(task, 4, 2, shares.append) == [(index, True) for index in range(4)]
    assert shares == [0.25] * 4


def test_a_quota_of_one_core_starts_no_threads(monkeypatch):
    # joblib takes the least of this, the processor affinity and the container's quota.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")
    threads = run_tasks(lambda index, tick: threading.get_ident(), 4, -1, None)
    assert set(threads) == {threading.get_ident()}


def test_blas_is_held_to_one_thread_while_the_tasks_run():
    before = blas_threads()
    if max(before, default=1) == 1:
        pytest.skip("BLAS has only one thread here")
    assert run_tasks(lambda index, tick: blas_threads(), 4, 2, None) == [{1}] * 4
    assert blas_threads() == before


def test_an_interruption_ends_the_other_tasks_at_their_next_tick():
    has_started, may_go_on, was_stopped = (threading.Event() for _ in range(3))

    def task(index, tick):
        if index == 0:
            has_started.wait(PATIENCE)
            raise KeyboardInterrupt
        has_started.set()
        may_go_on.wait(PATIENCE)
        try:
            tick(0.1)
        except InterruptedError:
            was_stopped.set()

    with pytest.raises(KeyboardInterrupt):
        run_tasks(task, 2, 2, None)
    may_go_on.set()
    assert was_stopped.wait(PATIENCE)


def test_a_tick_can_be_sent_to_another_process_without_its_progress_bar():
    shares = []

    def task(index, tick):
        pickle.loads(pickle.dumps(tick))(0.5)
        tick(0.25)

    run_tasks(task, 1, 1, lambda share: shares.append(share))
    assert shares == [0.25]
