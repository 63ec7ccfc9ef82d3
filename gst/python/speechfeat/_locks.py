"""Locks for objects that a forked child may go on using."""

import os
import threading


class ProcessLocks:
    """A lock for each process, because a forked child could inherit one that is held."""

    def __init__(self) -> None:
        self._by_process: dict[int, threading.Lock] = {}

    def own(self) -> threading.Lock:
        return self._by_process.setdefault(os.getpid(), threading.Lock())
