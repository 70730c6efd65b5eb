import itertools
import threading

import pytest

from tests.support.servers import wait_until
from tffs.runtime.executor import Executor
from tffs.runtime.tasks import check_cancelled


@pytest.fixture
def executor():
    made = Executor(6)
    yield made
    made.close()


def test_work_in_flight_blocks_the_producer(executor):
    drawn = itertools.count()
    results = executor.map(lambda n: n * n, drawn, ordered=True)
    assert list(itertools.islice(results, 50)) == [n * n for n in range(50)]
    results.close()
    assert next(drawn) <= 50 + executor.width + 1


def test_tasks_run_side_by_side(executor):
    together = threading.Barrier(executor.width, timeout=30)
    arrivals = executor.map(lambda _: together.wait(), range(executor.width))
    assert sorted(arrivals) == list(range(executor.width))


def test_the_first_failure_cancels_the_rest_and_waits_for_them(executor):
    started, ended = [], []

    def job(n):
        started.append(n)
        try:
            if n == executor.width - 1:
                wait_until(lambda: len(started) == executor.width)
                raise KeyError(n)
            wait_until(check_cancelled)
        finally:
            ended.append(n)

    with pytest.raises(KeyError):
        executor.run_all(job, range(1000), None)
    assert sorted(ended) == list(range(executor.width))


@pytest.mark.parametrize("workers", [1, 2, 6])
def test_tasks_that_need_tasks_do_not_deadlock(workers):
    executor = Executor(workers)

    def count_leaves(depth):
        if not depth:
            return executor.submit(lambda: 1).result()
        with executor.ahead([depth - 1] * 4) as depths:
            return sum(executor.map(count_leaves, depths))

    assert count_leaves(4) == 256
    executor.close()


def test_a_failing_producer_fails_after_the_results_before_it(executor):
    def items():
        yield from range(3)
        raise KeyError

    results = executor.map(str, items(), ordered=True)
    assert [next(results) for _ in range(3)] == ["0", "1", "2"]
    with pytest.raises(KeyError):
        next(results)
