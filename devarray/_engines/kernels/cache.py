"""Compiled kernels and verdicts on drivers, on disk. It only saves time: no failure is an error."""

import hashlib
import os
import re
import uuid
from contextlib import suppress
from pathlib import Path

MOST_BYTES = 256 << 20  # in the folder, which holds some thousands of programs
_OWN_NAME = re.compile(r"[0-9a-f]{64}\.(bin|[0-9a-f]{32}\.tmp)")  # the folder may hold other files
_DIGEST_BYTES = hashlib.sha256().digest_size

_room = 0  # the bytes that this process may store before it measures the folder again


def load(identity: str) -> bytes | None:
    """Return the binary stored under `identity`, if it is there and whole."""
    path = _path(identity)
    try:
        content = path.read_bytes()
    except OSError:
        return None
    with suppress(OSError):
        os.utime(path)  # so that what is in use is the last to go
    binary = content[_DIGEST_BYTES:]
    return binary if content[:_DIGEST_BYTES] == _checksum(identity, binary) else None


def store(identity: str, binary: bytes) -> None:
    global _room
    path = _path(identity)
    draft = path.with_suffix(f".{uuid.uuid4().hex}.tmp")
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        draft.write_bytes(_checksum(identity, binary) + binary)
        draft.replace(path)  # atomic, so that readers and other writers never see half a file
        _room -= _DIGEST_BYTES + len(binary)
        if _room < 0:  # not every time, since listing a full folder takes as long as a small build
            _room = MOST_BYTES // 64
            _trim(path.parent, MOST_BYTES - _room)
    except OSError:
        with suppress(OSError):
            draft.unlink()


def _trim(folder: Path, most_bytes: int) -> None:
    """Delete the entries used longest ago. A process that wanted one compiles it again."""
    entries = []
    for entry in list(os.scandir(folder)):
        if _OWN_NAME.fullmatch(entry.name):
            with suppress(OSError):  # another process has deleted it
                status = entry.stat()
                entries.append((status.st_mtime_ns, status.st_size, entry.path))
    total = 0
    for _, size, path in sorted(entries, reverse=True):
        total += size
        if total > most_bytes:
            with suppress(OSError):
                os.unlink(path)


def _checksum(identity: str, binary: bytes) -> bytes:
    # Drivers may crash on a damaged binary, or on another kernel's, so neither reaches them.
    return hashlib.sha256(identity.encode() + binary).digest()


def _path(identity: str) -> Path:
    folder = os.environ.get("DEVARRAY_CACHE_DIR") or os.path.join(
        os.environ.get("XDG_CACHE_HOME") or "~/.cache", "devarray"
    )
    name = hashlib.sha256(identity.encode()).hexdigest()
    return Path(os.path.expanduser(folder), f"{name}.bin")
