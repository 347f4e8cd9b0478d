from orjson import Fragment

from whytree.engine.explain.forms import Form
from whytree.engine.model.arrays import Floats
from whytree.engine.model.columns import Column

def fill(forms: list[Form | None], values: Floats, columns: tuple[Column, ...]) -> list[Fragment | None]: ...
