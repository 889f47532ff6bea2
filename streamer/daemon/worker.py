"""A thread that does jobs in order, and none after one has failed."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, TypeVar

T = TypeVar("T")


class Worker:
    def __init__(self, name: str) -> None:
        self._pool = ThreadPoolExecutor(1, name)
        self._failure: BaseException | None = None

    def submit(self, job: Callable[..., T], *arguments: Any) -> Future[T]:
        return self._pool.submit(self._run, job, *arguments)

    def check(self) -> None:
        """Raise the failure, if there has been one."""
        if self._failure is not None:
            raise self._failure

    def wait(self) -> None:
        """Until every job so far is done."""
        self.submit(self.check).result()

    def close(self) -> None:
        self._pool.shutdown()

    def _run(self, job: Callable[..., T], *arguments: Any) -> T:
        self.check()
        try:
            return job(*arguments)
        except BaseException as error:
            self._failure = error
            raise
