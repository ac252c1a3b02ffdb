"""Watches a cluster while something else changes it."""

import threading
from contextlib import contextmanager


@contextmanager
def sampling(probe):
    """Gives a list, to which the probe's value is added a few times a second."""
    samples, done = [], threading.Event()

    def sample():
        while not done.wait(0.4):
            samples.append(probe())

    thread = threading.Thread(target=sample)
    thread.start()
    try:
        yield samples
        assert thread.is_alive(), "the sampling stopped early"
    finally:
        done.set()
        thread.join()
