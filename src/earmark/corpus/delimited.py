"""Read delimited text as lines and cells, tolerating comments, quotes and spreadsheet padding."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass

from earmark.errors import DataError, describe_os_error
from earmark.utils.files import PathLike

DELIMITERS = ("\t", ";", ",", " ")
_CHUNK_CHARACTER_COUNT = 1 << 21
_PADDING_CHARACTERS = ' \t\r\n;,"\u00a0'


@dataclass(frozen=True)
class Line:
    """A stripped line of a file, with its 1-based line number."""

    path: PathLike
    number: int
    text: str

    def create_error(self, message: str, about: str = "") -> DataError:
        return DataError(message, origin=f"{self.path}, line {self.number}", about=about)

    def split_cells(self, delimiter: str = " ", *, keep_empty: bool = False) -> list[str]:
        """Split the line into stripped, NFC-normalized cells.

        The delimiter " " matches any run of whitespace. Trailing empty cells are always dropped;
        `keep_empty` retains the other empty cells, so that column indices stay valid.
        """
        text = " ".join(self.text.split()) if delimiter == " " else self.text
        try:
            cells = next(csv.reader([text], delimiter=delimiter, skipinitialspace=True))
        except csv.Error as error:
            raise self.create_error(f"cannot be split into fields ({error})") from error
        cells = [normalize_unicode(cell.strip()) for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells if keep_empty else list(filter(None, cells))


@dataclass(frozen=True)
class TextChunk:
    """Consecutive complete lines of a file."""

    path: PathLike
    first_line_number: int
    text: str

    def iterate_lines(self) -> Iterator[Line]:
        """Yield the lines that are not empty, a comment or Excel's `sep=` directive."""
        for number, text in enumerate(io.StringIO(self.text), self.first_line_number):
            if text.strip(_PADDING_CHARACTERS) and not re.match(r"\s*(#|sep=.$)", text):
                yield Line(self.path, number, text.strip())

    def slice_after(self, line: Line) -> TextChunk:
        remaining_text = self.text.split("\n", line.number - self.first_line_number + 1)[-1]
        return TextChunk(self.path, line.number + 1, remaining_text)


def normalize_unicode(text: str) -> str:
    """Return `text` in NFC. macOS decomposes accented characters, and other systems do not."""
    return unicodedata.normalize("NFC", text)


def read_chunks(path: PathLike) -> Iterator[TextChunk]:
    """Yield a UTF-8 file in chunks of bounded size, each ending with a newline."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            line_number = 1
            while text := file.read(_CHUNK_CHARACTER_COUNT):
                text += file.readline(_CHUNK_CHARACTER_COUNT * 8)
                if "\0" in text:  # UTF-16 or binary data can be valid UTF-8
                    raise UnicodeError
                yield TextChunk(path, line_number, text if text.endswith("\n") else text + "\n")
                line_number += text.count("\n")
    except UnicodeError as error:
        raise DataError("not UTF-8 text; save it as UTF-8", origin=str(path)) from error
    except (OSError, ValueError) as error:
        raise DataError(f"cannot be read ({describe_os_error(error)})", origin=str(path)) from error


def read_lines(path: PathLike) -> list[Line]:
    return [line for chunk in read_chunks(path) for line in chunk.iterate_lines()]
