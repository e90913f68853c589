"""Every file is read and written here, with messages in place of the system's exceptions."""

import os
import stat
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from fuzzyctl.errors import FuzzyctlError

MOST_BYTES = 64 * 2**20


def check_size(name: str, size: int) -> None:
    if size > MOST_BYTES:
        raise FuzzyctlError(f"{name} is larger than the limit of {MOST_BYTES // 2**20} MB")


def read_bytes(path: str | os.PathLike[str], limited: bool = True) -> bytes:
    try:
        with Path(path).open("rb") as file:
            size = os.fstat(file.fileno()).st_size or MOST_BYTES  # a pipe tells none
            data = file.read(min(size, MOST_BYTES) + 1 if limited else -1)
    except (OSError, ValueError) as error:
        raise FuzzyctlError(f"cannot read {path}: {_reason(error)}") from None
    if limited:
        check_size(str(path), len(data))
    return data


def read_text(path: str | os.PathLike[str]) -> str:
    """A UTF-8 file as it stands, so that a save can keep its line ends and byte-order mark."""
    data = read_bytes(path)
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        line = len(data[: error.start + 1].splitlines())
        raise FuzzyctlError(f"{path}:{line}: this is not UTF-8; save the file as UTF-8") from None


def read_foreign_text(path: str | os.PathLike[str], limited: bool = True) -> str:
    """A file that another program wrote: in UTF-8, the system's own encoding or Latin-1."""
    from pygments.util import guess_decode

    text, _ = guess_decode(read_bytes(path, limited))
    if text.count("\0", 0, 100) > 3:  # as in UTF-16, or a workbook
        raise FuzzyctlError(f"{path} is not UTF-8 text; save it as UTF-8")
    return text.removeprefix("\ufeff").rstrip("\x1a")  # the end mark of DOS


def write_whole(
    path: str | os.PathLike[str], content: str | bytes, check: Callable[[], object] = lambda: None
) -> None:
    """Write a file, so that a failure or an interruption leaves the old one as it was.

    `check` is called at the last moment, and may raise to keep the old file.
    """
    try:
        data = content.encode() if isinstance(content, str) else content
        if Path(path).exists() and not Path(path).is_file():
            check()
            Path(path).write_bytes(data)  # a pipe or a device must not be replaced
        else:
            _replace(Path(os.path.realpath(path)), data, check)
    except (OSError, ValueError) as error:
        raise FuzzyctlError(f"cannot write {path}: {_reason(error)}") from None


def _replace(target: Path, data: bytes, check: Callable[[], object]) -> None:
    if target.exists() and not os.access(target, os.W_OK):
        raise PermissionError("the file is read-only")  # which would not stop a rename
    draft = target.with_name(f".fuzzyctl-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(stat.S_IMODE(target.stat().st_mode))
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        check()
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def _reason(error: Exception) -> str:
    return (getattr(error, "strerror", None) or str(error)).lower()
