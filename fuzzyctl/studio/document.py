"""The one file that the studio reads and writes."""

import hashlib
import re
import threading
from pathlib import Path

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import check_size, read_text, write_whole

_LINE_END = re.compile(r"\r\n?|\n")
_MARK = "\ufeff"


class Document:
    """The page sees plain line feeds. The file keeps its own line ending and byte-order mark."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._saving = threading.Lock()

    def read(self) -> dict[str, str]:
        return _for_page(read_text(self.path))

    def save(self, text: str, version: str) -> dict[str, str]:
        """`version` is that of the file from which this text was edited."""

        def unchanged() -> str:
            exists = self.path.exists()  # if it was deleted, a save brings it back
            present = read_text(self.path) if exists else ""
            if exists and _for_page(present)["version"] != version:
                raise FuzzyctlError(f"not saved: {self.path.name} has a newer change on disk")
            return present

        with self._saving:
            present = unchanged()
            line_end = _LINE_END.search(present)
            text = text.replace("\n", line_end[0]) if line_end else text
            text = _MARK * present.startswith(_MARK) + text
            check_size(self.path.name, len(text))
            write_whole(self.path, text, check=unchanged)
        return _for_page(text)


def _for_page(text: str) -> dict[str, str]:
    version = hashlib.sha256(text.encode()).hexdigest()
    return {"text": _LINE_END.sub("\n", text.removeprefix(_MARK)), "version": version}
