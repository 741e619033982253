"""The routes, their errors, and the schema."""

import json
import socket

import pytest
import schemathesis
from helpers import run_command
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance
from serving import TIMEOUT

import xlsp.parser
from xlsp.benchmarks.service import compare_records
from xlsp.service import guard, schemas

JSON_HEADERS = {"Content-Type": "application/json"}
SENTENCES = [
    "What is the capital of Tasmania?",
    "rivers of Qeensland",
    "play jazz",
    "",
    "?",
    "河流",
]


@pytest.mark.parametrize(
    ("options", "flags"),
    [
        ({}, []),
        (
            {"k": 3, "min_confidence": 0, "lang": "en-AU"},
            ["-k3", "--min-confidence=0", "--lang=en"],
        ),
    ],
)
def test_records_are_those_of_predict(service, sample_run, options, flags):
    lines = run_command("predict", sample_run, "--json", *flags, *SENTENCES).stdout.splitlines()
    expected = [json.loads(line) for line in lines]
    assert expected[0]["answer"] == ["cityid('hobart','tas')"]
    response = service.client.post("/parse", json={"sentences": SENTENCES} | options)
    assert compare_records(response.json(), expected)
    assert not compare_records(response.json(), expected[::-1])
    for sentence, record in zip(SENTENCES, expected, strict=True):
        response = service.client.post("/parse", json={"sentence": sentence} | options)
        assert compare_records(response.json(), record)


def test_a_request_and_a_reply_may_exceed_the_pipes_buffer(service):
    sentences = [f"{index}{'😀' * 6000}" for index in range(16)]
    records = service.client.post("/parse", json={"sentences": sentences}).json()
    assert [record["sentence"] for record in records] == sentences


def test_no_sentences_give_no_records(service):
    assert service.client.post("/parse", json={"sentences": []}).json() == []


@pytest.mark.parametrize(
    ("body", "status", "location"),
    [
        ("{}", 422, ["sentence"]),
        ('{"sentence": "a", "sentences": ["a"]}', 422, ["sentences"]),
        ('{"sentence": 1}', 422, ["sentence"]),
        ('{"sentence": "\\ud800"}', 422, ["sentence"]),
        ('{"sentences": ["a", null]}', 422, ["sentences", 1]),
        ('{"sentence": "a", "kk": 1}', 422, ["kk"]),
        ('{"sentence": "a", "\\ud800": 1}', 422, []),
        ('{"sentence": "a", "k": 0}', 422, ["k"]),
        ('{"sentence": "a", "k": true}', 422, ["k"]),
        ('{"sentence": "a", "min_confidence": NaN}', 422, ["min_confidence"]),
        ('{"sentence": "a", "min_confidence": 1e999}', 422, ["min_confidence"]),
        ('{"sentence": "a", "lang": "english!"}', 422, ["lang"]),
        ('{"sentence": "a", "names": ["b", {"type": "c"}]}', 422, ["names", 1, "phrase"]),
        ('{"sentence": "a", "names": ["b", " ", "\\u0000"]}', 422, ["names", 1]),
        (json.dumps({"sentences": ["a"] * 11, "k": 100}), 422, ["sentences"]),
        (json.dumps({"sentence": "a" * 2000, "k": 100}), 422, ["sentence"]),
        ('{"sentence": ', 400, []),
        (b'{"sentence": "\xff"}', 400, []),
        ("[" * 500_000, 400, []),
        ("[]", 422, []),
        ("", 422, []),
        (" " * (2**20 + 1), 413, []),
        ([b" " * 2**19] * 3, 413, []),  # chunked, with no Content-Length
    ],
    ids=lambda value: str(value)[:40],
)
def test_an_error_names_its_field(service, body, status, location):
    content = iter(body) if isinstance(body, list) else body
    response = service.client.post("/parse", content=content, headers=JSON_HEADERS)
    assert response.status_code == status
    assert response.json()["detail"][0]["loc"] == ["body", *location]


def test_a_form_post_is_refused(service):
    response = service.client.post("/parse", data={"sentence": "a"})
    assert response.status_code == 415
    assert response.json()["detail"][0]["loc"] == ["header", "content-type"]
    assert service.client.post("/health", data={"sentence": "a"}).status_code == 405


def test_a_stalled_body_times_out(service, monkeypatch):
    monkeypatch.setattr(guard, "BODY_TIMEOUT_SECONDS", 0.05)
    with socket.create_connection(("127.0.0.1", service.client.base_url.port), TIMEOUT) as client:
        client.sendall(
            b"POST /parse HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
            b"Content-Length: 9\r\n\r\n{"
        )
        assert client.recv(1000).startswith(b"HTTP/1.1 408")


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:1", 200), ("[::1]:1", 200), ("parser.test", 200), ("localhost.test", 421)],
)
def test_the_host_header_must_be_loopback_or_allowed(service, host, status):
    assert service.client.get("/health", headers={"Host": host}).status_code == status


def test_model_information(service, parser, sample_run):
    response = service.client.get("/model")
    info, manifest = response.json(), json.loads((sample_run / "model/model.json").read_text())
    assert manifest["checksum"].startswith(info["version"])
    assert (info["languages"], info["domain"]) == (["en"], "geoquery")
    assert str(sample_run) not in response.text
    assert len(info["suggestions"]) >= 3
    assert all(parser.parse(info["suggestions"]))


def test_the_limit_of_k_is_the_parsers():
    assert schemas.MAX_K == xlsp.parser.MAX_K


def test_generated_requests_get_responses_that_fit_the_schema(service):
    schema = schemathesis.openapi.from_dict(service.client.get("/openapi.json").json())
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 4
    strategies = [
        operation.as_strategy(generation_mode=mode)
        for operation in operations
        if operation.method == "post"
        for mode in schemathesis.GenerationMode
    ]
    checks = [not_a_server_error, status_code_conformance, response_schema_conformance]

    @settings(max_examples=40, suppress_health_check=list(HealthCheck))
    @given(st.one_of(strategies))
    def check_case(case):
        case.call_and_validate(base_url=service.url, checks=checks, proxies={"http": ""})

    check_case()
