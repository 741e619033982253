"""The bodies of requests and responses, with their limits. OpenAPI is generated from these."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

MAX_K = 100  # that of `xlsp.parser`, which imports torch
MAX_FORMS = 1_000  # sentences × k, in one request
MAX_CHARACTERS = 100_000  # characters × k, in one request
MAX_NAMES = 10_000

# A length constraint also makes pydantic reject lone surrogates, which UTF-8 can't encode.
type SentenceText = Annotated[str, Field(max_length=MAX_CHARACTERS)]
type NameText = Annotated[str, Field(min_length=1, max_length=200)]
type LanguageCode = Annotated[str, Field(min_length=1, max_length=40, examples=["en"])]


class RequestBody(BaseModel):
    model_config = ConfigDict(strict=True, extra="forbid", allow_inf_nan=False)


class Name(RequestBody):
    """A lexicon entry."""

    phrase: NameText
    constant: NameText | None = Field(None, description="In the form. By default, the phrase.")
    type: NameText | None = None


def _expand_name(name: object) -> object:
    return {"phrase": name} if isinstance(name, str) else name


type NameOrPhrase = Annotated[
    Name, BeforeValidator(_expand_name, json_schema_input_type=Name | NameText)
]


class ParseRequest(RequestBody):
    """Either `sentence` or `sentences`, with options."""

    model_config = ConfigDict(
        json_schema_extra={
            "oneOf": [
                {"required": ["sentence"], "properties": {"sentence": {"type": "string"}}},
                {"required": ["sentences"], "properties": {"sentences": {"type": "array"}}},
            ]
        }
    )

    sentence: SentenceText | None = None
    sentences: list[SentenceText] | None = Field(None, max_length=MAX_FORMS, fail_fast=True)
    k: int | None = Field(None, ge=1, le=MAX_K, description="The number of candidates.")
    min_confidence: float | None = Field(None, ge=0, le=1, description="0 always gives a form.")
    lang: LanguageCode | None = None
    names: list[NameOrPhrase] | None = Field(
        None, max_length=MAX_NAMES, fail_fast=True, description="For this request alone."
    )

    @property
    def texts(self) -> list[str]:
        return (self.sentences or []) if self.sentence is None else [self.sentence]

    @model_validator(mode="after")
    def check_size(self) -> Self:
        field, k = "sentence" if self.sentences is None else "sentences", self.k or 1
        if (self.sentence is None) == (self.sentences is None):
            message = "exactly one of sentence and sentences is required"
        elif k * len(self.texts) > MAX_FORMS:
            message = f"the number of sentences times k must be at most {MAX_FORMS}"
        elif k * sum(map(len, self.texts)) > MAX_CHARACTERS:
            message = f"the number of characters times k must be at most {MAX_CHARACTERS}"
        else:
            return self
        raise PydanticCustomError("value_error", message, {"field": field})


class Link(BaseModel):
    word: str
    start: int = Field(description="An offset in code points.")
    end: int
    unit: str


class Candidate(BaseModel):
    form: str | None
    probability: float
    confidence: float
    answer: list[Any] | None = Field(description="Null without a form or a domain.")
    alignment: list[Link]
    unknown: list[str]
    reason: str | None = Field(description="Why there is no form.")


class ParseRecord(Candidate):
    """A line of `predict --json`."""

    sentence: str
    candidates: list[Candidate] = Field([], description="With `k`, or if they were rejected.")


class Word(BaseModel):
    start: int
    end: int
    role: Literal["known", "unknown", "name", "copied"]


class Drawing(BaseModel):
    svg: str | None = Field(description="The tree over its words.")
    words: list[Word]


class Explanation(ParseRecord):
    drawings: list[Drawing] = Field(description="One for each candidate, and at least one.")


class ModelInfo(BaseModel):
    version: str = Field(description="The model's checksum, as in the `X-Model-Version` header.")
    scorer: str
    languages: list[str]
    notation: str
    domain: str | None
    name_types: list[str] = Field(description="The values of `type` in `names`.")
    unit_count: int
    word_count: int
    parameter_count: int
    min_confidence: float = Field(description="The default.")
    suggestions: list[str]


class Health(BaseModel):
    status: Literal["ok"]
    pending_count: int = Field(description="Of the requests that are queued or being parsed.")
    request_count: int = Field(description="Of the requests that were parsed since the start.")
    batch_count: int


class ErrorDetail(BaseModel):
    loc: list[str | int] = Field(description='The path of the field, such as `["body", "k"]`.')
    msg: str


class ErrorBody(BaseModel):
    detail: list[ErrorDetail]
