"""The parts of an xlsx archive that its sheets share: their list, the styles and the strings."""

import html
import io
import posixpath
import re
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from xml.parsers import expat

import polars as pl

from pente.model.refusals import Refusal, check_limit
from pente.settings import Settings

_PIECE_CHARACTERS = 2**22
_LONGEST_PIECE = 2**26
_LARGEST_INDEX_BYTES = 2**25
# Longer than any key, name or number may be, so that cutting a text never makes it pass for one.
_LONGEST_TEXT = 1100
_BUILT_IN_DATES = {*range(14, 23), *range(27, 37), 45, 47, *range(50, 59)}
_BUILT_IN_ELAPSED = 46
_ESCAPE = re.compile("_x(00[0-7][0-9A-Fa-f])_")


@dataclass(frozen=True, slots=True)
class Sheet:
    name: str
    path: str
    is_visible: bool


@dataclass(frozen=True, slots=True)
class Book:
    archive: zipfile.ZipFile
    sheets: list[Sheet]
    strings: pl.Series
    date_styles: list[str]
    duration_styles: list[str]
    counts_from_1904: bool
    awaits_calculation: bool  # its writer asked for the formulas to be calculated on opening


def open_book(archive: zipfile.ZipFile, settings: Settings) -> Book:
    main = next(
        (path for kind, path in _links(archive, "").values() if kind == "officeDocument"), ""
    )
    links, elements = _links(archive, main), _elements(archive, main, "sheet workbookPr calcPr")
    sheets = [
        Sheet(found["name"], links[found["id"]][1], found.get("state", "visible") == "visible")
        for tag, found in elements
        if tag == "sheet" and links.get(found["id"], ("", ""))[0] == "worksheet"
    ]
    flags = {name for _, found in elements for name in found if found[name] in ("1", "true")}
    paths = {kind: path for kind, path in links.values() if path in archive.NameToInfo}
    strings = [pl.Series(dtype=pl.String)]
    if "sharedStrings" in paths:
        for xml in pieces(archive, paths["sharedStrings"], ("<si",)):
            items = pl.Series([xml]).str.extract_all(r"(?s)<si\s*/>|<si[\s>].*?</si>")
            strings.append(text_of(items.explode().drop_nulls()))
            check_limit(
                settings, "max_json_values", sum(map(len, strings)), "texts in the workbook"
            )
    styles = _time_styles(archive, paths["styles"]) if "styles" in paths else ([], [])
    shared = pl.concat(strings, rechunk=True)
    return Book(archive, sheets, shared, *styles, "date1904" in flags, "fullCalcOnLoad" in flags)


def _elements(archive: zipfile.ZipFile, path: str, tags: str) -> list[tuple[str, dict[str, str]]]:
    """The elements with these tags in a small part, in order, with no namespace prefixes."""
    if archive.getinfo(path).file_size > _LARGEST_INDEX_BYTES:
        limit = f"{_LARGEST_INDEX_BYTES:,} bytes"
        raise Refusal(413, f"The workbook's styles or its list of sheets pass {limit}. Send CSV.")
    found, wanted, parser = [], tags.split(), expat.ParserCreate()

    def start(tag: str, attributes: dict[str, str]) -> None:
        if (tag := tag.rpartition(":")[2]) in wanted:
            found.append((tag, {key.rpartition(":")[2]: held for key, held in attributes.items()}))

    parser.StartElementHandler = start
    with archive.open(path) as stream:
        parser.ParseFile(stream)
    return found


def _links(archive: zipfile.ZipFile, part: str) -> dict[str, tuple[str, str]]:
    """The kind and the path of each part that this one refers to, by ID."""
    folder, name = posixpath.split(part)
    paths = {path.lower().replace("\\", "/"): path for path in archive.namelist()}
    listing = paths[posixpath.join(folder, "_rels", f"{name}.rels").lower()]
    links = {}
    for _, link in _elements(archive, listing, "Relationship"):
        path = posixpath.normpath(posixpath.join(folder, link["Target"])).lstrip("/")
        links[link["Id"]] = posixpath.basename(link["Type"]), paths.get(path.lower(), path)
    return links


def _time_styles(archive: zipfile.ZipFile, path: str) -> tuple[list[str], list[str]]:
    """The styles that show a number as a date, and those that show it as a duration."""
    kinds = dict.fromkeys(_BUILT_IN_DATES, "date") | {_BUILT_IN_ELAPSED: "duration"}
    styles, section = [], ""
    for tag, found in _elements(archive, path, "numFmts numFmt cellStyleXfs cellXfs xf dxfs"):
        if tag == "numFmt" and section == "numFmts":
            kinds[int(found["numFmtId"])] = _kind_of_format(found.get("formatCode", "")[:255])
        elif tag == "xf" and section == "cellXfs":
            styles.append(kinds.get(int(found.get("numFmtId", 0))))
        elif tag not in ("numFmt", "xf"):
            section = tag
    dated = [str(number) for number, kind in enumerate(styles) if kind == "date"]
    return dated, [str(number) for number, kind in enumerate(styles) if kind == "duration"]


def _kind_of_format(code: str) -> str:
    code = re.sub(r'"[^"]*"|[\\_*].', "", code).split(";")[0].lower()
    if re.search(r"\[(h+|m+|s+)\]", code):
        return "duration"
    return "date" if re.search("[dmyhs]", re.sub(r"\[[^\]]*\]", "", code)) else "number"


def pieces(archive: zipfile.ZipFile, path: str, openings: tuple[str, ...]) -> Iterator[str]:
    """A large part's XML, cut only before `openings`, without its namespace prefix or CDATA."""
    with io.TextIOWrapper(archive.open(path), "utf-8", newline="") as stream:
        xml = stream.read(_PIECE_CHARACTERS)
        root = re.search(r"<(\w+:)?\w", xml[:4096])
        while xml:
            if root and root[1]:
                xml = xml.replace(f"<{root[1]}", "<").replace(f"</{root[1]}", "</")
            more = stream.read(_PIECE_CHARACTERS)
            cut = max(0, *map(xml.rfind, openings)) if more else len(xml)
            if len(xml) > _LONGEST_PIECE:
                raise ValueError("a stretch of the XML is too long to be a cell")
            first, *sections = xml[:cut].split("<![CDATA[")
            parts = (section.partition("]]>") for section in sections)
            yield first + "".join(html.escape(text) + after for text, _, after in parts)
            xml = xml[cut:] + more


def text_of(items: pl.Series) -> pl.Series:
    """What shared or inline strings say: their runs of text, without any phonetic guides."""
    runs = items.str.replace_all(r"(?s)<rPh\s.*?</rPh>", "").str.extract_all(r"<t(\s[^>]*)?>[^<]*")
    return unescaped(runs.list.join("").str.replace_all("<[^>]*>", ""))


def unescaped(texts: pl.Series) -> pl.Series:
    escaped = texts.filter(texts.str.contains("&|_x00")).unique()
    if len(escaped):
        plain = [_ESCAPE.sub(lambda m: chr(int(m[1], 16)), html.unescape(t)) for t in escaped]
        texts = texts.replace(escaped, plain)
    return texts.str.strip_chars().str.slice(0, _LONGEST_TEXT)
