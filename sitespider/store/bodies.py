"""Compressing and decompressing stored bodies.

A site's pages share their template, so a body is compressed with a *dictionary*: two recent
pages, stored once in the table `dictionaries`. A body that names no dictionary is a plain frame.
"""

import hashlib
from compression import zstd
from functools import lru_cache
from typing import NamedTuple

from sitespider.store.database import Database

_LEVEL = 1
# A dictionary is made of this many pages. Of a large one it has the beginning and the end.
_SAMPLES = 2
_HEAD_SIZE = 100_000
_TAIL_SIZE = 28_000
# Pages until the first dictionary, and then between dictionaries, which follow the site's sections.
_FIRST_PERIOD = 16
_PERIOD = 256
_CACHED_DICTIONARIES = 32


class Dictionary(NamedTuple):
    """A dictionary as it is stored. Its id is a hash, so that workers need not agree on ids."""

    id: int
    compressed: bytes


class CompressedBody(NamedTuple):
    frame: bytes
    dictionary: Dictionary | None


class BodyCompressor:
    """Compresses one writer's bodies, and makes dictionaries from the pages among them."""

    def __init__(self) -> None:
        self._compressor = zstd.ZstdCompressor(_LEVEL)
        self._dictionary: Dictionary | None = None
        self._samples: list[bytes] = []
        self._pages = 0

    def compress(self, body: bytes, *, is_page: bool) -> CompressedBody:
        frame = self._compressor.compress(body, self._compressor.FLUSH_FRAME)
        compressed = CompressedBody(frame, self._dictionary)
        if is_page:
            self._sample(body)
        return compressed

    def _sample(self, page: bytes) -> None:
        self._pages += 1
        if self._pages % ((_PERIOD if self._dictionary else _FIRST_PERIOD) // _SAMPLES):
            return
        self._samples.append(page[:_HEAD_SIZE] + page[max(_HEAD_SIZE, len(page) - _TAIL_SIZE) :])
        if len(self._samples) == _SAMPLES:
            # Zstandard needs eight bytes, and would take a page's first four for a header.
            content = b"".join([b"<!doctype html>", *self._samples])
            self._samples.clear()
            digest = hashlib.sha256(content).digest()
            self._dictionary = Dictionary(int.from_bytes(digest[:7]), zstd.compress(content))
            prepared = zstd.ZstdDict(content, is_raw=True).as_digested_dict
            self._compressor = zstd.ZstdCompressor(_LEVEL, zstd_dict=prepared)


class BodyDecompressor:
    """Decompresses one crawl's bodies."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._dictionary = lru_cache(_CACHED_DICTIONARIES)(self._load_dictionary)

    def __call__(self, frame: bytes, dictionary_id: int | None) -> bytes:
        dictionary = None if dictionary_id is None else self._dictionary(dictionary_id)
        return zstd.decompress(frame, dictionary)

    def _load_dictionary(self, dictionary_id: int) -> zstd.ZstdDict:
        stored = self._db.value("SELECT content FROM dictionaries WHERE id = ?", dictionary_id)
        return zstd.ZstdDict(zstd.decompress(stored), is_raw=True)
