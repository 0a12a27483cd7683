"""The kinds of file, each known by its bytes, since a name such as `.xls` is often false."""

import re
from importlib import import_module
from typing import Any, NamedTuple

from bayesspec.data.reading.contents import Contents
from bayesspec.errors import SpecError


class FileFormat(NamedTuple):
    name: str
    signature: str  # a pattern for how the file starts
    reader: str = ""  # a module here, its function and a first argument; imported when needed

    def read(self, file: Contents) -> Any:
        """The file's `Sheet`, or the `Contents` that an archive holds."""
        if not self.reader:
            remedy = "export the table from it as CSV, xlsx or Parquet"
            raise file.mistake(f"is {self.name}, which bayesspec does not read", remedy)
        module, function, *arguments = self.reader.split()
        reader = getattr(import_module(f"{__package__}.{module}"), function)
        try:
            return reader(*arguments, file)
        except (SpecError, KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # Parsers fail in many ways; Rust's panic is no Exception.
            fact = f"cannot be read as {self.name}: {str(error).strip()[:200] or repr(error)}"
            remedy = "repair it, or export it again as CSV, xlsx or Parquet, with no password"
            raise file.mistake(fact, remedy) from None


# The end of a zip lists its files.
_ZIP_OF = r"PK\x03\x04.*PK\x01\x02.{42}"

BINARY = (
    FileFormat("Parquet", "PAR1", "frames read_parquet"),
    FileFormat("a workbook", r"\xd0\xcf\x11\xe0", "workbook read_workbook"),
    FileFormat("a workbook", _ZIP_OF + r"(?:xl/workbook\.|content\.xml)", "workbook read_workbook"),
    FileFormat("a Word document", _ZIP_OF + "word/document"),
    FileFormat("a Numbers or Pages document", _ZIP_OF + r"Index/Document\.iwa"),
    FileFormat("a workbook or a zip", r"PK(?:\x03\x04|\x05\x06)", "archives unzip"),
    FileFormat("gzip", r"\x1f\x8b", "archives decompress gzip"),
    FileFormat("bzip2", r"BZh\d1AY", "archives decompress bz2"),
    FileFormat("xz", r"\xfd7zXZ", "archives decompress lzma"),
    FileFormat("Stata", r"<stata_dta>|[\x66-\x73][\x01\x02]\x01", "statistical read_stat read_dta"),
    FileFormat("SPSS", r"\$FL[23]", "statistical read_stat read_sav"),
    FileFormat("SAS", r"\x00{12}\xc2\xea\x81\x60", "statistical read_stat read_sas7bdat"),
    FileFormat("SAS", r"HEADER RECORD\*{7}LIB", "statistical read_stat read_xport"),
    FileFormat(
        "R", r"RD[XAB][23]\n|[XB]\n\x00*[\x02\x03]\x00|A\n[23]\n\d{6}\n", "statistical read_r"
    ),
    FileFormat("a PDF", "%PDF-"),
    FileFormat("an image", r"\x89PNG|\xff\xd8\xff|GIF8[79]a"),
    FileFormat("an SQLite database", r"SQLite format 3\x00"),
    FileFormat("a DuckDB database", r".{8}DUCK.\x00"),
    FileFormat("an Access database", r"\x00\x01\x00\x00Standard"),
    FileFormat("an Arrow or Feather file", r"ARROW1\x00|FEA1\x00"),
    FileFormat("an HDF5 or netCDF file", r"\x89HDF|CDF[\x01\x02\x05]"),
    FileFormat("a MATLAB file", r"MATLAB \d\.\d MAT"),
    FileFormat("a NumPy array", r"\x93NUMPY"),
    FileFormat("a Python pickle", r"\x80[\x02-\x05]"),
    FileFormat("a tar archive", r".{257}ustar[\x00 ]"),
    FileFormat("a 7z, RAR or Zstandard archive", r"7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd"),
)
TEXT = (
    FileFormat(
        "JSON", r'\s*(?://[^\n]*\n\s*)*+(?:\[\s*(?:[\[{]|\]\s*$)|\{\s*["}])', "records read_json"
    ),
    FileFormat(
        "Excel's XML", r"\s*(?:<[?!][^>]*>\s*)*<(?:\w+:)?Workbook\b", "markup read_excel_xml"
    ),
    FileFormat("OpenDocument's flat XML", r"\s*<.{0,999}?<office:document\b"),
    FileFormat("a web page", r"\s*<[!?a-zA-Z](?i:(?<=<t)able\b|.*?<table\b)", "markup read_page"),
    FileFormat("a web page with no table", r"\s*<(?i:!doctype html|html)"),
    FileFormat("XML", r"\s*<\?xml"),
    FileFormat("CSV", "", "delimited read_delimited"),
)


def binary_format(raw: bytes) -> FileFormat | None:
    return next((each for each in BINARY if re.match(each.signature.encode(), raw, re.S)), None)


def text_format(text: str) -> FileFormat:
    return next(each for each in TEXT if re.match(each.signature, text, re.S))
