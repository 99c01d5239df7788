"""Working on a kit's parts side by side."""

import os
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from fabkit.core.design import Design
from fabkit.core.parts import MAX_LAYER_PIXELS
from fabkit.core.progress import Progress

MOST_THREADS = 4
Item = TypeVar("Item")
Result = TypeVar("Result")


def each_part(
    job: Callable[[Item], Result], items: Mapping[str, Item], design: Design, progress: Progress
) -> list[Result]:
    """In order. NumPy, zlib and hashing free the interpreter, so threads do share the work."""
    # Together the threads never need more memory than one layer of the largest kit.
    fitting = max(1, MAX_LAYER_PIXELS // (design.grid.rows * design.grid.columns))
    pool = ThreadPoolExecutor(min(MOST_THREADS, os.cpu_count() or 1, fitting))
    try:
        futures = {name: pool.submit(job, item) for name, item in items.items()}
        results: list[Result] = []
        for name, future in futures.items():
            progress(name, len(results) / len(futures))
            results.append(future.result())
        return results
    finally:
        pool.shutdown(cancel_futures=True)
