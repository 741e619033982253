"""What the server process and the worker process send each other."""

import json
from typing import NamedTuple, Self

type NameFields = tuple[str, str, str | None]  # of a lexicon `Entry`


class Options(NamedTuple):
    """The arguments of `Parser.parse`. Only jobs with equal options share a call."""

    k: int | None = None
    min_confidence: float | None = None
    lang: str | None = None
    names: tuple[NameFields, ...] = ()


class Job(NamedTuple):
    sentences: list[str]
    options: Options = Options()
    is_list: bool = False  # the reply is a list of records, and not one record
    explain: bool = False  # the records have drawings


class Reply(NamedTuple):
    status: int
    body: bytes  # JSON
    model_version: str | None = None

    @classmethod
    def from_error(cls, status: int, message: str, *location: str | int) -> Self:
        return cls(status, json.dumps({"detail": [{"loc": location, "msg": message}]}).encode())
