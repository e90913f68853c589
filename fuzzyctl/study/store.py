"""Finished work on disk: a file of plain arrays for each fingerprint."""

import io
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile

import numpy as np

from fuzzyctl.errors import FuzzyctlError
from fuzzyctl.formats.files import write_whole
from fuzzyctl.study.measures import Arrays


class Store:
    """With no folder, or for work that has no fingerprint, it keeps nothing."""

    def __init__(self, folder: Path | None) -> None:
        self.folder = folder
        try:
            if folder and not folder.is_dir():
                folder.mkdir(parents=True, exist_ok=True)
                write_whole(folder / ".gitignore", "*\n")
        except OSError as error:
            raise FuzzyctlError(f"cannot keep work in {folder}: {error.strerror}") from None

    def get(self, key: str | None) -> Arrays | None:
        """A damaged file is as good as none: the work is done again."""
        if self.folder and key:
            with suppress(OSError, ValueError, KeyError, EOFError, BadZipFile):
                data = io.BytesIO((self.folder / f"{key}.npz").read_bytes())
                arrays = np.load(data, allow_pickle=False)
                return {str(name): arrays[f"arr_{i}"] for i, name in enumerate(arrays["names"])}
        return None

    def put(self, key: str | None, arrays: Arrays) -> None:
        if self.folder and key:
            data = io.BytesIO()
            # Users' names are data here, and never the names of files in the archive.
            np.savez(data, *arrays.values(), names=list(arrays))
            write_whole(self.folder / f"{key}.npz", data.getvalue())
