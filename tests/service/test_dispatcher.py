"""Batching, the queue's limit, and replacing the worker."""

import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from serving import start_service, suspend_process, wait_until

from xlsp.benchmarks import service as benchmark
from xlsp.benchmarks.parsing import read_test_sentences
from xlsp.evaluation.records import build_parse_record
from xlsp.service import dispatcher

SENTENCE = {"sentence": "Name all the rivers"}


@pytest.fixture(autouse=True)
def poll_quickly(monkeypatch):
    monkeypatch.setattr(dispatcher, "POLL_SECONDS", 0.02)


def queue_requests(service, pool, bodies):
    """With the worker suspended, one request occupies it, and `bodies` wait in the queue."""
    pool.submit(service.client.post, "/parse", json=SENTENCE)
    wait_until(lambda: service.client.get("/health").json()["pending_count"])
    futures = [pool.submit(service.client.post, "/parse", json=body) for body in bodies]
    wait_until(lambda: service.client.get("/health").json()["pending_count"] > len(bodies))
    return futures


def send_as_one_batch(service, bodies):
    batch_count = service.client.get("/health").json()["batch_count"]
    process_id = service.dispatcher.workers[0].process.pid
    with ThreadPoolExecutor(len(bodies) + 1) as pool, suspend_process(process_id):
        futures = queue_requests(service, pool, bodies)
    assert service.client.get("/health").json()["batch_count"] == batch_count + 2
    return [future.result() for future in futures]


def test_a_batch_gives_each_request_its_own_result(service):
    bodies = [
        SENTENCE,
        {"sentences": ["How long is the Murray?", "What is the capital of Victoria?"]},
        SENTENCE | {"lang": "no such language"},
        {"sentence": "Which states border Victoria?"},
        SENTENCE | {"k": 3},
        {"sentence": "play jazz", "min_confidence": 0},
        {"sentence": "play jazz"},
    ]
    responses = send_as_one_batch(service, bodies)
    assert [response.status_code for response in responses] == [200, 200, 422, 200, 200, 200, 200]
    for body, response in zip(bodies, responses, strict=True):
        alone = service.client.post("/parse", json=body)
        assert benchmark.compare_records(response.json(), alone.json())


def test_names_reach_no_other_request(service):
    body = {"sentence": "What is the capital of Zorbia?", "min_confidence": 0}
    own, other = ([{"phrase": "Zorbia", "constant": x, "type": "StateName"}] for x in ("a", "b"))
    invalid = ["Zorbia", {"phrase": "Zorbia", "type": "Planet"}]
    expected = service.client.post("/parse", json=body).json()["form"]
    bodies = [body | {"names": names} for names in (own, None, other, invalid, None)]
    records = [response.json() for response in send_as_one_batch(service, bodies)]
    records.append(service.client.post("/parse", json=body).json())
    assert records.pop(3)["detail"][0]["loc"][:2] == ["body", "names"]
    first, second = (f"answer(capital(loc_2(stateid({x}))))" for x in ("'a'", "'b'"))
    assert [record["form"] for record in records] == [first, expected, second, expected, expected]


def test_the_benchmarks_clients_count_differences(service, parser, sample_run):
    sentences = read_test_sentences(sample_run)[:20]
    records = [build_parse_record(parser, parse) for parse in parser.parse(sentences)]
    expected = {x["sentence"]: json.loads(json.dumps(x)) for x in records}
    expected[sentences[0]]["confidence"] -= 0.01
    figures = benchmark.measure_load(parser, expected, service.client.base_url.port, 400, float)
    values = {operation: value for operation, value, _ in figures}
    assert (values["failed, of 400"], values["different from predict"]) == (0, 20)


def test_a_full_queue_refuses_and_a_dead_worker_is_restarted(sample_run):
    with start_service(sample_run, max_queue_length=2) as service, ThreadPoolExecutor(3) as pool:
        process = service.dispatcher.workers[0].process
        with suspend_process(process.pid):
            futures = queue_requests(service, pool, [SENTENCE] * 2)
            response = service.client.post("/parse", json=SENTENCE)
        assert (response.status_code, response.headers["Retry-After"]) == (429, "1")
        assert [future.result().status_code for future in futures] == [200, 200]

        with suspend_process(process.pid):
            futures = queue_requests(service, pool, [SENTENCE])
            process.kill()
        assert futures[0].result().status_code == 503
        wait_until(lambda: service.dispatcher.workers[0].process is not process)
        assert service.client.get("/health").status_code == 200
        assert service.client.post("/parse", json=SENTENCE).json()["form"] == "answer(river(all))"


def test_a_new_model_replaces_the_old_with_no_failed_request(
    sample_run, tmp_path, quick_fit, caplog
):
    path = shutil.copytree(sample_run / "model", tmp_path / "model")
    new_parser = quick_fit([("name all the rivers", "list(rivers)"), ("stop", "halt(now)")])
    results, finished = [], threading.Event()

    def send_requests():
        while not finished.wait(0.02):
            response = service.client.post("/parse", json=SENTENCE | {"min_confidence": 0})
            assert response.status_code == 200
            results.append((response.headers["X-Model-Version"], response.json()["form"]))

    with start_service(path, worker_count=2) as service, ThreadPoolExecutor(3) as pool:
        old_worker = service.dispatcher.workers[0]
        futures = [pool.submit(send_requests) for _ in range(3)]
        try:
            wait_until(lambda: results)
            (path / "model.json").write_text("{")
            wait_until(lambda: "is damaged" in caplog.text)
            assert service.dispatcher.workers[0] is old_worker
            new_parser.save(path)
            wait_until(lambda: results[-1][0] != old_worker.info.version)
        finally:
            finished.set()
        for future in futures:
            future.result()
        new_version = service.client.get("/model").json()["version"]
    new_form = new_parser.parse(SENTENCE["sentence"], min_confidence=0).form
    assert {*results} == {(old_worker.info.version, "answer(river(all))"), (new_version, new_form)}
    wait_until(lambda: old_worker.process.exitcode is not None)
