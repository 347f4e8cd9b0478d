"""From an upload to a file that a format's reader can open: not compressed, and UTF-8 if it is text."""

import gzip
import zlib
from pathlib import Path

import charset_normalizer

from whytree.problems import Invalid
from whytree.tables.limits import Limits

BLOCK_BYTES = 2**20
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def start_of(path: Path, n_bytes: int) -> bytes:
    with path.open("rb") as file:
        return file.read(n_bytes)


def decompressed(path: Path, scratch: Path, limits: Limits) -> Path:
    if start_of(path, 2) != b"\x1f\x8b":
        return path
    plain = scratch / "decompressed"
    try:
        with gzip.open(path) as source, plain.open("wb") as file:
            while block := source.read(BLOCK_BYTES):
                limits.check_unpacked(n_bytes=file.tell() + len(block))
                file.write(block)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        detail = f"The gzip file is damaged or cut short ({error}). With curl, send it with --data-binary."
        raise Invalid("malformed_file", detail) from error
    return plain


def as_utf8(path: Path, scratch: Path, encoding: str | None) -> tuple[Path, str]:
    """The text as UTF-8, perhaps with a byte-order mark, and the encoding that it came in.

    charset-normalizer needs the whole file in memory, so it does not get one that is UTF-8 already. Left to
    choose among all encodings, it takes a short Windows-1252 file with `Café` for cp1006, so it gets three.
    """
    if encoding is None and _is_utf8(path):
        return path, "utf-8"
    content = path.read_bytes()
    if encoding is None:
        match = charset_normalizer.from_bytes(
            content, cp_isolation=_ENCODINGS, threshold=100.0, preemptive_behaviour=False
        ).best()
        # The usual threshold would reject a table for one stretch full of delimiters, so judge the total.
        if match is None or match.chaos >= 1:
            detail = "The file is not UTF-8, UTF-16 or Windows-1252 text. Name its encoding in `encoding`."
            raise Invalid("unknown_encoding", detail, field="encoding")
        encoding = match.encoding.replace("_", "-")
    try:
        content = content.decode(encoding).encode()
    except (LookupError, ValueError) as error:
        detail = f"The file cannot be read as '{encoding}' ({error}). Name another `encoding`."
        raise Invalid("unknown_encoding", detail, field="encoding") from error
    if b"\0" in content:
        detail = "The file is not text. Save it as CSV, or name its encoding in `encoding`."
        raise Invalid("unsupported_format", detail)
    decoded = scratch / "decoded"
    decoded.write_bytes(content)
    return decoded, encoding


def _is_utf8(path: Path) -> bool:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            # UTF-16 without a byte-order mark can be valid UTF-8, but is full of NULs.
            return not any("\0" in block for block in iter(lambda: file.read(BLOCK_BYTES), ""))
    except UnicodeDecodeError:
        return False
