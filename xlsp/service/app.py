"""The routes."""

import json
import logging
from collections.abc import Callable
from importlib.resources import files
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from pydantic import ValidationError
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Scope

from xlsp.service.dispatcher import Dispatcher
from xlsp.service.guard import RequestGuard, create_response
from xlsp.service.messages import Job, Options, Reply
from xlsp.service.schemas import (
    ErrorBody,
    Explanation,
    Health,
    ModelInfo,
    ParseRecord,
    ParseRequest,
)
from xlsp.service.settings import ServiceSettings

log = logging.getLogger(__name__)
MAX_ERROR_DETAILS = 10
STATIC_FILES = {
    "/": ("index.html", "text/html"),
    "/page.css": ("page.css", "text/css"),
    "/page.js": ("page.js", "text/javascript"),
}
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "no-referrer",
    "Cache-Control": "no-cache",
}
PARSE_ERRORS = {
    400: "The body is not JSON",
    408: "The body arrived too slowly",
    413: "The body is too large",
    415: "The media type is not JSON",
    422: "A field is invalid",
    429: "The queue is full",
    503: "A worker process is restarting",
}


def create_app(dispatcher: Dispatcher, settings: ServiceSettings) -> ASGIApp:
    # FastAPI's pages for the schema load scripts from a CDN.
    app = FastAPI(title="xlsp", version="1", docs_url=None, redoc_url=None)
    app.add_exception_handler(RequestValidationError, _report_invalid_fields)  # type: ignore[arg-type]
    app.add_exception_handler(HTTPException, _report_http_error)  # type: ignore[arg-type]
    errors: dict[int | str, dict[str, Any]] = {
        status: {"model": ErrorBody, "description": text} for status, text in PARSE_ERRORS.items()
    }

    async def run_request(request: ParseRequest, explain: bool) -> Reply:
        if settings.log_sentences:
            log.info("Parsing %s", json.dumps(request.texts))
        return await dispatcher.run_job(_create_job(request, explain))

    async def try_fast_path(scope: Scope, body: bytes) -> Reply | None:
        """A valid `POST /parse` skips FastAPI's routing, which costs half as much as a parse."""
        if (scope["method"], scope["path"]) != ("POST", "/parse"):
            return None
        try:
            request = ParseRequest.model_validate_json(body)
        except ValidationError:
            return None
        return await run_request(request, explain=False)

    @app.post("/parse", response_model=ParseRecord | list[ParseRecord], responses=errors)
    async def parse_sentences(request: ParseRequest) -> Response:
        """A record as from `predict --json` for `sentence`, or a list of them for `sentences`."""
        return create_response(await run_request(request, explain=False))

    @app.post("/explain", response_model=Explanation | list[Explanation], responses=errors)
    async def explain_sentences(request: ParseRequest) -> Response:
        """As `/parse`, with a drawing of each candidate and the role of each word."""
        return create_response(await run_request(request, explain=True))

    @app.get("/model")
    async def get_model() -> ModelInfo:
        info, suggestions = dispatcher.workers[0].info, settings.suggestions
        return info.model_copy(
            update={} if suggestions is None else {"suggestions": [*suggestions]}
        )

    @app.get("/health", responses={503: errors[503]})
    async def get_health() -> Health:
        if not dispatcher.is_available():
            raise HTTPException(503, "the worker processes have exited")
        return Health(
            status="ok",
            pending_count=dispatcher.pending_count,
            request_count=dispatcher.request_count,
            batch_count=dispatcher.batch_count,
        )

    for path, (name, media_type) in STATIC_FILES.items():
        app.get(path, include_in_schema=False)(_create_file_route(name, media_type))
    return RequestGuard(app, try_fast_path, settings)


def _create_job(request: ParseRequest, explain: bool) -> Job:
    entries = tuple((name.phrase, name.constant or "", name.type) for name in request.names or ())
    options = Options(request.k, request.min_confidence, request.lang, entries)
    return Job(request.texts, options, request.sentence is None, explain)


def _create_file_route(name: str, media_type: str) -> Callable[[], Response]:
    content = files("xlsp.service").joinpath("static", name).read_bytes()
    return lambda: Response(content, headers=SECURITY_HEADERS, media_type=media_type)


async def _report_invalid_fields(_: Request, error: RequestValidationError) -> Response:
    """FastAPI's own handler repeats the input, and so fails on NaN and on lone surrogates."""
    details = []
    for found in error.errors()[:MAX_ERROR_DETAILS]:
        context = found.get("ctx", {})
        if found["type"] == "json_invalid":
            message = f"invalid JSON at offset {found['loc'][1]}: {context['error']}"
            return create_response(Reply.from_error(400, message, "body"))
        field = [context["field"]] if "field" in context else []
        details.append({"loc": [*found["loc"], *field], "msg": found["msg"]})
    return create_response(Reply(422, json.dumps({"detail": details}).encode()))


async def _report_http_error(_: Request, error: HTTPException) -> Response:
    location = ["body"] if error.status_code == 400 else []
    reply = Reply.from_error(error.status_code, error.detail, *location)
    return create_response(reply, error.headers)
