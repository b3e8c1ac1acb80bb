"""Reading a request's body, within a limit that holds after decompression too."""

import sys
import zlib
from typing import Any

import fastapi

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

MAX_BODY_BYTES = 2**20


async def read_body(request: fastapi.Request) -> bytes:
    declared = request.headers.get("content-length", "")
    if declared.isdecimal() and int(declared) > MAX_BODY_BYTES:
        raise _too_large()
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_BODY_BYTES:
            raise _too_large()
    encoding = request.headers.get("content-encoding", "identity").strip().lower()
    return bytes(body) if encoding == "identity" else _decompressed(bytes(body), encoding)


def _decompressed(body: bytes, encoding: str) -> bytes:
    if encoding not in ("zstd", "gzip", "deflate"):
        raise fastapi.HTTPException(415, "Unknown Content-Encoding. Send zstd, gzip, deflate or none.")
    decompressor: Any = zstd.ZstdDecompressor() if encoding == "zstd" else zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        content = decompressor.decompress(body, MAX_BODY_BYTES + 1)
    except (zstd.ZstdError, zlib.error):
        raise fastapi.HTTPException(400, f"The body is not valid {encoding}.") from None
    if len(content) > MAX_BODY_BYTES:
        raise _too_large()
    return content


def _too_large() -> fastapi.HTTPException:
    return fastapi.HTTPException(413, f"The body is over the limit of {MAX_BODY_BYTES:,} bytes. Send a shorter state.")
