"""Measure the service's throughput and latency under load, against the library on the same CPUs."""

import os

os.environ["OPENBLAS_NUM_THREADS"] = "1"

import http.client
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import chain
from pathlib import Path

import numpy as np
from harness import (
    RESULT_HEADER,
    encode_wav,
    format_duration,
    list_speaker_recordings,
    publish_rows,
    run_benchmarks,
    time_function,
)

import earmark
from support.servers import API_KEY, ServerProcess

AUDIO_SECONDS = 10
CLIENT_COUNT = 6
LIBRARY_CALL_COUNT = 200
TWO_SERVER_REQUEST_COUNT = 400
WARM_UP_REQUEST_COUNT = 100
FULL_LOAD_REQUEST_COUNT = 900
HALF_LOAD_REQUEST_COUNT = 300
OVERLOAD_CLIENT_COUNT = 128
OVERLOAD_REQUEST_COUNT = 2560
REQUEST_HEADERS = {
    "Authorization": f"Bearer {API_KEY}",
    "Content-Type": "multipart/form-data; boundary=cut",
}


@dataclass(frozen=True)
class LoadResult:
    requests_per_second: float
    status_counts: Counter[int]
    latencies_seconds: tuple[float, ...]


@publish_rows("service", RESULT_HEADER)
def benchmark_service(arguments):
    enrolled_path, test_path, *_ = list_speaker_recordings(arguments.data_directory)
    audio = encode_wav(test_path, AUDIO_SECONDS)
    with earmark.Verifier() as verifier, ThreadPoolExecutor(os.cpu_count()) as pool:
        verifier.enroll("ann", enrolled_path)
        library_seconds, _ = time_function(
            lambda: list(pool.map(partial(verifier.verify, "ann"), [audio] * LIBRARY_CALL_COUNT)), 2
        )
    library_throughput = LIBRARY_CALL_COUNT / library_seconds
    yield "Verifications a second: the library, in threads", f"{library_throughput:.0f}"

    with (
        ServerProcess("voices.db", "--jobs", 1) as first_server,
        ServerProcess("voices.db", "--jobs", 1) as second_server,
    ):
        servers = [first_server, second_server]
        result = generate_load(servers, audio, CLIENT_COUNT, TWO_SERVER_REQUEST_COUNT)
    assert set(result.status_counts) == {200}
    yield "Two servers with `--jobs 1`, on one store", format_throughput(result, library_throughput)

    with ServerProcess("voices.db") as server:
        yield from measure_single_server(server, audio, library_throughput)


def measure_single_server(server, audio, library_throughput):
    """Yield the rows for full load, half load and overload."""
    memory_cells = []
    for request_count in WARM_UP_REQUEST_COUNT, FULL_LOAD_REQUEST_COUNT:
        full_load = generate_load([server], audio, CLIENT_COUNT, request_count)
        assert set(full_load.status_counts) == {200}
        memory_cells.append(f"{read_resident_megabytes(server.process.pid)} MB")
    yield "One server", format_throughput(full_load, library_throughput)
    total_request_count = WARM_UP_REQUEST_COUNT + FULL_LOAD_REQUEST_COUNT
    label = f"Its memory after {WARM_UP_REQUEST_COUNT} and {total_request_count:,} requests"
    yield label, ", ".join(memory_cells)

    half_throughput = full_load.requests_per_second / 2
    half_load = generate_load(
        [server], audio, CLIENT_COUNT, HALF_LOAD_REQUEST_COUNT, half_throughput
    )
    latency_percentiles = np.percentile(half_load.latencies_seconds, [50, 99])
    yield (
        "Median and 99th percentile at half load",
        ", ".join(map(format_duration, latency_percentiles)),
    )

    overload = generate_load([server], audio, OVERLOAD_CLIENT_COUNT, OVERLOAD_REQUEST_COUNT)
    status_counts = overload.status_counts
    assert set(status_counts) <= {200, 503}
    yield (
        f"{OVERLOAD_REQUEST_COUNT:,} requests from {OVERLOAD_CLIENT_COUNT} clients at once",
        f"{status_counts[200]} answered and {status_counts[503]:,} refused with 503, "
        f"all within {format_duration(max(overload.latencies_seconds))}",
    )


def generate_load(servers, audio, client_count, request_count, requests_per_second=None):
    """Send `request_count` verifications in total, from clients distributed over `servers`.

    Without `requests_per_second`, a client sends each request as soon as it has a response.
    """
    part_header = b'--cut\r\nContent-Disposition: form-data; name="audio"; filename="a"\r\n\r\n'
    body = part_header + audio + b"\r\n--cut--\r\n"
    start_time = time.perf_counter()

    def run_client(client_index):
        host = servers[client_index % len(servers)].url.removeprefix("http://")
        responses = []
        with closing(http.client.HTTPConnection(host, timeout=60)) as connection:
            for request_index in range(client_index, request_count, client_count):
                if requests_per_second:
                    scheduled_time = start_time + request_index / requests_per_second
                    time.sleep(max(0, scheduled_time - time.perf_counter()))
                responses.append(send_verification(connection, body))
        return responses

    with ThreadPoolExecutor(client_count) as pool:
        responses = chain.from_iterable(pool.map(run_client, range(client_count)))
        statuses, latencies_seconds = zip(*responses, strict=True)
    elapsed_seconds = time.perf_counter() - start_time
    return LoadResult(request_count / elapsed_seconds, Counter(statuses), latencies_seconds)


def send_verification(connection, body):
    """Return the status and the latency in seconds of one request."""
    start_time = time.perf_counter()
    connection.request("POST", "/v1/speakers/ann/verify", body, REQUEST_HEADERS)
    response = connection.getresponse()
    response.read()
    return response.status, time.perf_counter() - start_time


def read_resident_megabytes(process_id):
    status = Path(f"/proc/{process_id}/status").read_text()
    return int(re.search(r"VmRSS:\s+(\d+)", status)[1]) // 1024


def format_throughput(result, library_throughput):
    return (
        f"{result.requests_per_second:.0f} ({result.requests_per_second / library_throughput:.0%})"
    )


if __name__ == "__main__":
    run_benchmarks(__doc__, {"service": benchmark_service})
