"""Changing the host engine's thread count inside a test."""

import os
from contextlib import contextmanager
from unittest.mock import patch

from devarray._engines.host.threads import thread_count


@contextmanager
def host_threads(count):
    try:
        with patch.dict(os.environ, DEVARRAY_NUM_THREADS=str(count)):
            thread_count.cache_clear()
            yield
    finally:
        thread_count.cache_clear()
