"""/metrics adds up across processes."""

from concurrent.futures import ThreadPoolExecutor

import psutil
from prometheus_client.parser import text_string_to_metric_families

from tests.samples import POINTS
from tests.servers import lone_api, until


def scrape(api):
    families = text_string_to_metric_families(api.get("/metrics").body.decode())
    return {
        (s.name, *sorted(s.labels.values())): s.value for family in families for s in family.samples
    }


def test_counts_are_exact_whichever_process_answers(api):
    before = scrape(api)
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda _: api.fit(**POINTS, learning_rate=1), range(40)))
    for after in (scrape(api) for _ in range(4)):
        for series in [
            ("pente_http_requests_total", "/v1/fits", "201", "POST"),
            ("pente_http_request_duration_seconds_count", "/v1/fits"),
            ("pente_jobs_total", "fit", "succeeded"),
            ("pente_descents_total", "diverged"),
            ("pente_job_duration_seconds_count",),
        ]:
            assert after[series] - before.get(series, 0) == 40, series
    assert after["pente_queued_jobs",] == after["pente_queue_age_seconds",] == 0
    assert after["pente_worker_slots",] > 0


def test_counts_outlive_the_process_that_made_them(api):
    with lone_api(**api.shared_settings) as lone:
        lone.call("PUT", "/nowhere")
        [process] = psutil.Process(lone.process.pid).children()
        process.kill()
        until(lambda: lone.answers("/healthz"))
        lone.call("PUT", "/nowhere")
        assert scrape(lone)["pente_http_requests_total", "404", "other", "unknown"] == 2
