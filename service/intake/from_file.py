"""Jobs whose rows come as a file: read whole if it is short, and else in pieces, into storage."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from typing import Any

from flask import request

from pente.intake import choosing
from pente.model.jobs import Job, Spec
from pente.model.stored import Part
from pente.store import admission
from pente.store.admission import Applicant
from pente.stored import in_place, preparing, writing
from pente.stored.source import Source
from pente.tables import files, long_text
from pente.tables.table import Columns, Header, Reading, Table
from service import context
from service.intake import bodies, from_stored, from_table
from service.intake.specs import check_request, draft_spec
from service.intake.spool import Spool


class _SpellingsNeeded(Exception):
    """Keeping how numbers were spelt is slow, so it is done only on a second reading."""


def submit(query: dict[str, Any], kind: str, key: str | None) -> Job:
    catalog = context.catalog()
    settings, media_type, charset = catalog.settings, request.mimetype, bodies.charset()
    # With no storage the rows must fit in memory anyway, and there may be no disk to write to.
    with bodies.spooled("max_body_bytes", may_use_disk=bool(settings.storage_url)) as sent:
        check_request(kind, query)
        reading = choosing.reading_for_fit(query, settings)
        if settings.storage_url and files.is_long_text(bodies.plain_length(), media_type, reading):
            tables = _as_it_arrives(sent, charset, reading)
        elif settings.storage_url and files.is_long(sent.whole(), media_type, reading):
            tables = files.pieces(sent.whole(), media_type, charset, reading)
        else:
            table = files.read(sent.whole(), media_type, charset, reading)
            return catalog.submit(*from_table.prepare(table, reading, query, kind), key)
        applicant = catalog.applicant(key, None)
        spec_of = partial(draft_spec, settings, kind, query)
        try:
            return _through_storage(applicant, tables, reading, spec_of)
        except _SpellingsNeeded:
            reading = _with_spellings(reading)
            tables = files.pieces(sent.whole(), media_type, charset, reading)
            return _through_storage(applicant, tables, reading, spec_of)


def _as_it_arrives(sent: Spool, charset: str, reading: Reading) -> Iterator[Table]:
    yield from files.within_limits(long_text.pieces(sent.read, charset, reading), reading)
    sent.whole()  # `max_rows` may have stopped short of a body's end, which must still come


def _through_storage(
    applicant: Applicant,
    tables: Iterator[Table],
    reading: Reading,
    spec_of: Callable[[Columns], Spec],
) -> Job:
    """Store the columns in use, and fit those."""
    first = next(tables)  # a long table has rows
    draft = spec_of(first.columns)
    with applicant.storage.draft() as file:
        part = writing.write_part(file, chain([first], tables), reading, {})
        if _lacks_spellings(part):
            raise _SpellingsNeeded
        names = [first.columns.names[place] for place in first.columns.in_order]
        chosen = preparing.select(Source(applicant.storage, names, [part]), draft)
        prepared = in_place.prepare(chosen, draft)
        file.sync()
        if prepared:
            return admission.submit(applicant, *prepared)
        return from_stored.submit_converted(applicant, chosen, draft)


def _lacks_spellings(part: Part) -> bool:
    """Whether a column was parsed in some pieces but not in all. Its text must then decide."""
    columns = zip(*(segment.columns for segment in part.segments), strict=True)
    return any(
        len({stretch.dtype for stretch in column}) > 1 and not any(s.text for s in column)
        for column in columns
    )


def _with_spellings(reading: Reading) -> Reading:
    def choose(header: Header) -> Columns:
        columns = reading.choose(header)
        return replace(columns, text=list(dict.fromkeys((*columns.text, *columns.numeric))))

    return replace(reading, choose=choose)
