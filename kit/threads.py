"""numpy's threads gain little on the kit's short products, and stall when a core is busy."""

import sys
from contextlib import AbstractContextManager
from functools import lru_cache

from threadpoolctl import ThreadpoolController

from kit import interrupts


@lru_cache(1)
def _pools(_modules: int) -> ThreadpoolController:
    """It knows only the libraries loaded so far, so it is made again after any import."""
    with interrupts.deferred():  # it searches in a callback from C, which would swallow one
        return ThreadpoolController()


def one_thread() -> AbstractContextManager[object]:
    return _pools(len(sys.modules)).limit(limits=1, user_api="blas")
