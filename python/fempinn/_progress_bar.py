import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[float, float], None] | None]:
    """A function of the work done and all the work. There is one only at a prompt or in a notebook, with tqdm."""
    if not (hasattr(sys, "ps1") and find_spec("tqdm")):
        yield None
        return
    from tqdm import tqdm

    layout = "{desc}: {percentage:3.0f}%|{bar}| {elapsed}, {remaining} left"
    with tqdm(desc=title, total=1, delay=2, leave=False, bar_format=layout) as bar:

        def advance(done: float, whole: float) -> None:
            bar.update(min(done / whole, 1) - bar.n)

        yield advance
