"""Tuning the garbage collector and the allocator for a crawl."""

import gc

from sitespider.limits import MiB


def tune_memory() -> None:
    # A crawl makes millions of short-lived objects, and few cycles.
    gc.freeze()
    gc.set_threshold(50_000, 20, 20)
    # Once glibc has freed a block this large, it stops returning each page's memory to the
    # system and asking for it again; see M_MMAP_THRESHOLD in mallopt(3).
    bytes(8 * MiB)
