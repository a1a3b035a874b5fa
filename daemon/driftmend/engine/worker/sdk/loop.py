"""An event loop that costs a render next to nothing, and carries nothing over to the next."""

import asyncio
import contextvars
import gc
import selectors
from collections.abc import Callable, Coroutine
from typing import Any


class _Loop(asyncio.SelectorEventLoop):
    _ready: Any
    _scheduled: Any

    def __init__(self) -> None:
        self._watched = selectors.DefaultSelector()
        super().__init__(self._watched)
        # Whatever matters is raised by the SDK; the rest is noise about abandoned tasks.
        self.set_exception_handler(lambda loop, context: None)

    def run_in_executor(self, executor: Any, func: Any, *args: Any) -> Any:  # type: ignore[override]
        """Runs the call at once: our monitor never blocks, and workers keep to one thread."""
        future = self.create_future()
        try:
            future.set_result(func(*args))
        except Exception as error:
            future.set_exception(error)
        return future

    def is_empty(self) -> bool:
        waiting = self._ready or self._scheduled or len(self._watched.get_map()) > 1
        return not waiting and not asyncio.all_tasks(self)


_spare: list[_Loop] = []


def run_alone(main: Callable[[], Coroutine[Any, Any, None]]) -> None:
    """Runs `main` in an empty context. The loop is used again only if nothing is left on it."""
    _collect_garbage()
    loop = _spare.pop() if _spare else _Loop()
    reusable = False
    try:
        contextvars.Context().run(loop.run_until_complete, main())
        reusable = loop.is_empty()
    finally:
        if reusable:
            _spare.append(loop)
        else:
            loop.close()


def _collect_garbage() -> None:
    """A render leaves cycles. Freed at once, their memory serves the next while it is cached."""
    # Python now never starts a collection itself, so what has survived ours is due at times too.
    young_collections = gc.get_count()[1]
    gc.collect(0 if young_collections < 100 else 2)
