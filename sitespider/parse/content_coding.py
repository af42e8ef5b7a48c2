"""Decompresses a body according to its `Content-Encoding`, with a limit on the output."""

import zlib
from compression import zstd

import brotli

ACCEPT_ENCODING = "gzip, deflate, br, zstd"

_CHUNK_SIZE = 4096
_CODINGS = frozenset({"gzip", "x-gzip", "deflate", "br", "zstd"})
# Each layer may take as long as a whole body.
_MAX_LAYERS = 5


class CodingError(ValueError):
    """The body is not in the coding that its header names."""


def decode_content(body: bytes, content_encoding: str, limit: int) -> bytes:
    """Return at most `limit` decompressed bytes. An unknown coding is ignored, as in a browser."""
    named = content_encoding.lower().replace(",", " ").split()
    codings = [coding for coding in named if coding in _CODINGS]
    if len(codings) > _MAX_LAYERS:
        raise CodingError(f"the body has over {_MAX_LAYERS} layers of compression")
    for coding in reversed(codings):
        try:
            if coding in ("gzip", "x-gzip"):
                body = zlib.decompressobj(wbits=31).decompress(body, limit)
            elif coding == "deflate":
                body = zlib.decompressobj(_deflate_wbits(body)).decompress(body, limit)
            elif coding == "br":
                body = brotli.Decompressor().process(body, output_buffer_limit=limit)[:limit]
            elif coding == "zstd":
                body = _unpack_zstd(body, limit)
        except (zlib.error, brotli.error, zstd.ZstdError) as error:
            raise CodingError(f"the body is not valid {coding}") from error
    return body


def _deflate_wbits(body: bytes) -> int:
    """Return zlib's `wbits` for a `deflate` body. Many servers omit the zlib header."""
    has_header = len(body) > 1 and body[0] & 0x0F == 8 and int.from_bytes(body[:2]) % 31 == 0
    return zlib.MAX_WBITS if has_header else -zlib.MAX_WBITS


def _unpack_zstd(body: bytes, limit: int) -> bytes:
    # A server that streams may send several frames. Small steps keep that linear.
    unpacked = bytearray()
    frame = zstd.ZstdDecompressor()
    for start in range(0, len(body), _CHUNK_SIZE):
        piece = body[start : start + _CHUNK_SIZE]
        while piece and len(unpacked) < limit:
            unpacked += frame.decompress(piece, limit - len(unpacked))
            piece = frame.unused_data
            if frame.eof:
                frame = zstd.ZstdDecompressor()
    return bytes(unpacked)
