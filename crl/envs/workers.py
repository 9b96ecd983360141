"""An object that lives here or in a process of its own, and is called in the same way."""

import contextlib
import signal
import traceback
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import Any

import cloudpickle

from crl.core.errors import RunError

# Workers ignore these: the parent needs them until its checkpoint is written.
STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Local:
    """The call runs at `result()`, so that workers which were asked at the same time run beside it."""

    def __init__(self, build: Callable[[], Any]) -> None:
        self.target = build()

    def ask(self, method: str, *arguments: Any) -> None:
        self.call = method, arguments

    def result(self) -> Any:
        return getattr(self.target, self.call[0])(*self.call[1])

    def close(self) -> None:
        self.target.close()


def spawn(serve: Callable[[Connection], None]) -> tuple[Any, Connection]:
    """A process that calls `serve` with its end of a pipe, and our end.

    loky's processes neither fork torch's threads nor run the user's script again.
    """
    from loky.backend import get_context

    context = get_context("loky")
    pipe, far_end = context.Pipe()
    process = context.Process(target=serve, args=(far_end,), env={"OMP_NUM_THREADS": "1"})
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)  # inherited, so its imports are safe too
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)
    far_end.close()
    return process, pipe


class Worker:
    def __init__(self, pickled_build: bytes) -> None:
        self.process, self.pipe = spawn(_serve)
        self.pipe.send_bytes(pickled_build)

    def ask(self, method: str, *arguments: Any) -> None:
        with contextlib.suppress(OSError):  # a worker that has gone is reported by `result`
            self.pipe.send((method, arguments))

    def result(self) -> Any:
        try:
            answer = self.pipe.recv()
        except (EOFError, OSError):
            self.process.join(5)
            raise RunError(f"an environment's process died, with status {self.process.exitcode}") from None
        if isinstance(answer, RunError):
            raise answer
        return answer

    def close(self) -> None:
        self.pipe.close()
        self.process.join(5)
        if self.process.is_alive():
            self.process.kill()


def _serve(pipe: Connection) -> None:
    """Answer until the pipe closes, as it also does when the parent is killed."""
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    with contextlib.suppress(EOFError, OSError):
        try:
            with contextlib.closing(cloudpickle.loads(pipe.recv_bytes())()) as target:
                while True:
                    method, arguments = pipe.recv()
                    pipe.send(getattr(target, method)(*arguments))
        except Exception as error:
            failure = (
                error
                if isinstance(error, RunError)
                else RunError(f"an environment's process raised {error!r}")
            )
            failure.add_note(traceback.format_exc())
            pipe.send(failure)
