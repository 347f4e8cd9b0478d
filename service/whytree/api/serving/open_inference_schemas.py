"""The Open Inference Protocol's requests and answers. As it asks, fields that are unknown are passed over."""

from marshmallow import EXCLUDE, fields, validate

from whytree.api.common.schemas import Integer, Schema, about
from whytree.api.serving.tensors import DATATYPES


class _Open(Schema):
    class Meta:
        unknown = EXCLUDE

    parameters = fields.Dict()


class RequestedOutputSchema(_Open):
    name = fields.String(required=True)


class TensorSchema(RequestedOutputSchema):
    datatype = fields.String(required=True, validate=validate.OneOf(DATATYPES))
    shape = fields.List(Integer(), required=True, validate=validate.Length(min=1))
    data = fields.Raw(metadata=about("Row after row. Null is a missing value.", type="array", items={}))


class InferenceRequestSchema(_Open):
    """Among `parameters`: `fingerprint`, `allow_absent`, `reference`, `desired` and `explain`."""

    id = fields.String(allow_none=True, metadata=about("The answer repeats it."))
    inputs = fields.List(
        fields.Nested(TensorSchema),
        required=True,
        validate=validate.Length(min=1),
        metadata=about("One for each feature, by name."),
    )
    outputs = fields.List(
        fields.Nested(RequestedOutputSchema), metadata=about("By default, all but `explanation`.")
    )


class InferenceSchema(_Open):
    model_name = fields.String(required=True)
    model_version = fields.String(required=True)
    id = fields.String()
    outputs = fields.List(fields.Nested(TensorSchema), required=True)


class ModelMetadataSchema(_Open):
    name = fields.String(required=True)
    versions = fields.List(fields.String(), required=True, metadata=about("The one that is described."))
    platform = fields.String(required=True)
    inputs = fields.List(fields.Nested(TensorSchema), required=True)
    outputs = fields.List(fields.Nested(TensorSchema), required=True)


class ServerMetadataSchema(Schema):
    name = fields.String(required=True)
    version = fields.String(required=True)
    extensions = fields.List(fields.String(), required=True)


class ReadinessSchema(Schema):
    name = fields.String(metadata=about("The model's, where one was asked after."))
    live = fields.Boolean(required=True)
    ready = fields.Boolean()
