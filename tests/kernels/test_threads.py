import threading

import pytest

from fastpca_kernels.threads import run, split


@pytest.mark.parametrize(
    ("size", "parts", "multiple", "expected"),
    [
        (10, 3, 1, [(0, 3), (3, 6), (6, 10)]),
        (100, 3, 16, [(0, 32), (32, 64), (64, 100)]),
        (20, 8, 16, [(0, 16), (16, 20)]),
        (5, 0, 1, [(0, 5)]),
    ],
)
def test_split(size, parts, multiple, expected):
    assert split(size, parts, multiple) == expected


@pytest.mark.parametrize("n_threads", [1, 3, 64])
def test_every_task_runs_once(n_threads):
    done = []
    run(done.append, range(100), n_threads)
    assert sorted(done) == list(range(100))


def test_tasks_may_run_tasks():
    done = []
    run(lambda _: run(done.append, range(10), 64), range(100), 64)
    assert len(done) == 1000


def test_an_error_on_another_thread_reaches_the_caller():
    caller = threading.get_ident()
    both_started = threading.Barrier(2, timeout=30)

    def work(_):
        both_started.wait()
        if threading.get_ident() != caller:
            raise ZeroDivisionError

    with pytest.raises(ZeroDivisionError):
        run(work, range(2), 2)
