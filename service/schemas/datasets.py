"""What may be sent to, and is answered about, stored datasets."""

from marshmallow import Schema, fields

from pente.options import JobOptions, ReadingOptions
from service.schemas import requests, responses
from service.schemas.base import Query, Strict, about, text
from service.schemas.options import fields_of

_TTL = "Seconds to keep it after its last upload; 0 keeps it until it is deleted."


def _keeping() -> dict[str, fields.Field[object]]:
    declared = fields_of(JobOptions)
    declared["label"].metadata = about("Your own text, echoed in the dataset.")
    declared["ttl"].metadata = about(_TTL)
    return {name: declared[name] for name in ("label", "ttl")}


class AppendQuery(Query):
    class Meta:
        include = fields_of(ReadingOptions, nullable=False)


class UploadQuery(Query):
    class Meta:
        include = fields_of(ReadingOptions, nullable=False) | _keeping()


class AppendRequest(Strict):
    class Meta:
        include = requests.CELL_FIELDS

    data = fields.Raw(required=True, metadata=requests.DATA.metadata)


class UploadRequest(AppendRequest):
    class Meta:
        include = _keeping()


class DatasetSearch(requests.JobsQuery):
    class Meta:
        exclude = ("status",)

    label = text("Only datasets with this whole label.")


class StoredColumn(Schema):
    name = fields.String(required=True)
    type = fields.String(
        required=True,
        metadata=about(
            "What its first cells hold. A fit judges every cell.",
            enum=["number", "boolean", "date", "text"],
        ),
    )
    missing = fields.Integer(required=True)


class StoredDataset(Schema):
    id = fields.String(required=True)
    label = fields.String(required=True, allow_none=True)
    rows = fields.Integer(required=True)
    columns = fields.List(fields.Nested(StoredColumn), required=True)
    bytes = fields.Integer(required=True, metadata=about("What its rows take in storage."))
    created_at = fields.DateTime(required=True)
    expires_at = fields.DateTime(required=True, allow_none=True)


class StoredDatasetPage(responses.Page):
    items = fields.List(fields.Nested(StoredDataset), required=True)
