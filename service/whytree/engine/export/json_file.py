"""The stored form of a model, with what another service needs to make a version of it."""

import orjson

from whytree.engine.export.options import Options
from whytree.engine.kinds import stored
from whytree.engine.model.models import Model


def write_json(model: Model, options: Options) -> bytes:
    added = {"fingerprint": stored.fingerprint(model), "making": options.provenance}
    return orjson.dumps(orjson.loads(stored.dumps(model)) | added, option=orjson.OPT_APPEND_NEWLINE)
