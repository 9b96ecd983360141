"""Process-wide state that a run borrows and gives back: thread pools and signal handlers."""

import contextlib
import signal
import threading
from collections.abc import Iterator
from typing import Any

import torch
from threadpoolctl import threadpool_limits

from crl.core.errors import InputError

THREADED_PARAMETERS = 50_000  # below this, waking a second thread costs more than its share of a product


def require_device(name: str) -> None:
    try:
        torch.zeros(1, device=name).item()
    except (AssertionError, ImportError, RuntimeError) as error:
        raise InputError(f"torch cannot use the device {name!r}: {str(error).splitlines()[0]}") from None


@contextlib.contextmanager
def thread_limits(threads: int, network: torch.nn.Module) -> Iterator[None]:
    """Idle pool threads spin, on cores that the physics needs; so only a large network gets more than one."""
    before, large = (
        torch.get_num_threads(),
        sum(p.numel() for p in network.parameters()) > THREADED_PARAMETERS,
    )
    with threadpool_limits(1, user_api="blas"):
        torch.set_num_threads(threads if large else 1)
        try:
            yield
        finally:
            torch.set_num_threads(before)


@contextlib.contextmanager
def deferred_stop() -> Iterator[threading.Event]:
    """The first Ctrl-C or SIGTERM only sets the event, so that the caller can stop between updates."""
    requested = threading.Event()

    def request(*_: Any) -> None:
        if requested.is_set():
            raise KeyboardInterrupt
        requested.set()

    numbers = (signal.SIGINT, signal.SIGTERM) if threading.current_thread() is threading.main_thread() else ()
    handlers = {number: signal.signal(number, request) for number in numbers}
    try:
        yield requested
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
