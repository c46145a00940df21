"""Worker processes that never outlive the command, however it ends."""

import multiprocessing
import os
import signal
import threading
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing import resource_tracker
from multiprocessing.connection import Connection, wait
from typing import Any, TypeVar, cast

from vedette_core.errors import VedetteError
from vedette_tools.processes.interrupts import ENDING_SIGNALS

Task = TypeVar("Task")
Answer = TypeVar("Answer")


def map_in_workers(
    function: Callable[[Task], Answer], tasks: Sequence[Task], jobs: int
) -> Generator[Answer, None, None]:
    """`function` of each task, in order, from up to `jobs` processes. Close it to end them early.

    What `function` raises is raised here, and a worker that is killed is a VedetteError.
    """
    if (jobs := min(jobs, len(tasks))) <= 1:
        yield from map(function, tasks)
        return
    with ExitStack() as workers:
        idle: list[Any] = [workers.enter_context(_worker()) for _ in range(jobs)]
        unsent = enumerate(tasks)
        busy: dict[Any, int] = {}
        done: dict[int, tuple[Answer, Exception | None]] = {}
        for turn in range(len(tasks)):
            try:
                while turn not in done:
                    for pipe, (index, task) in zip(idle, unsent, strict=False):
                        pipe.send((function, task))
                        busy[pipe] = index
                    idle = cast(list[Any], wait(list(busy)))
                    done |= {busy.pop(pipe): pipe.recv() for pipe in idle}
            except (EOFError, OSError):
                raise VedetteError(
                    "a worker process was killed, as happens when memory runs out; "
                    "try again with a lower --jobs"
                ) from None
            answer, error = done.pop(turn)
            if error:
                raise error
            yield answer


@contextmanager
def _worker() -> Iterator[Connection]:
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs,), daemon=True)
    resource_tracker.ensure_running()  # Or `start` would, and it unblocks SIGINT.
    # Ctrl-C reaches the workers too. They inherit the mask, so none hears it even as it starts.
    with ExitStack() as ending:
        with theirs, _interrupts_put_off():
            process.start()
            ending.enter_context(ours)
            ending.callback(process.join)
            ending.callback(process.kill)
        yield ours


@contextmanager
def _interrupts_put_off() -> Iterator[None]:
    """A mask is not enough: another thread can take the signal, and this one then raises."""
    caught: list[int] = []
    handlers = {
        number: signal.signal(number, lambda number, _: caught.append(number))
        for number in ENDING_SIGNALS
        if callable(signal.getsignal(number))
    }
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        for number, handler in handlers.items():
            signal.signal(number, handler)
        if caught:
            signal.raise_signal(caught[0])


def _serve(pipe: Connection) -> None:
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    with suppress(EOFError, OSError):
        while True:
            function, task = pipe.recv()
            try:
                reply: tuple[Any, Exception | None] = function(task), None
            except (VedetteError, OSError, ImportError) as error:
                reply = None, error
            except Exception:
                reply = None, RuntimeError(f"in a worker process:\n{traceback.format_exc()}")
            pipe.send(reply)


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
