"""The settings of the process that computes a job: its threads, its GPU and its memory allocator."""

import atexit
import ctypes
import gc
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

# The numbers by which glibc's mallopt knows two of its settings.
_M_TRIM_THRESHOLD = -1
_M_MMAP_THRESHOLD = -3
_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # Python's default is 700


@cache
def collect_garbage_rarely() -> None:
    """For a process of our own. torch and transformers make millions of objects, and each search passes over them all.

    At exit nothing is searched, since the system takes the memory back anyway.
    """
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


@cache
def tune_allocator() -> None:
    """Make glibc keep freed memory, unless the user has tuned it with a MALLOC_ variable.

    By default it hands each large tensor back to the system, and the next training step faults it in again, page by
    page.
    """
    is_glibc = platform.libc_ver()[0] == "glibc"
    is_tuned_by_user = any(name.startswith("MALLOC_") for name in os.environ)
    if is_glibc and not is_tuned_by_user:
        glibc = ctypes.CDLL(None)  # the C library that this process has loaded
        glibc.mallopt(_M_MMAP_THRESHOLD, 2**30)  # blocks of up to 1 GiB come from the heap, where they are reused
        glibc.mallopt(_M_TRIM_THRESHOLD, 2**31 - 1)  # the heap shrinks only once 2 GiB of it are free


@contextmanager
def torch_settings(device: str, threads: int) -> Iterator[None]:
    """Use this many threads for the length of a job.

    The job's GPU also becomes the current one, and the allocator is tuned. Both stay so afterwards.
    """
    import torch  # here, so that a process which runs no job need not load it

    tune_allocator()
    threads_before = torch.get_num_threads()
    torch.set_num_threads(threads)
    if device.startswith("cuda:") and torch.cuda.is_available():
        torch.cuda.set_device(device)  # SentEval and OpenNMT-py call .cuda() with no device
    try:
        yield
    finally:
        torch.set_num_threads(threads_before)
