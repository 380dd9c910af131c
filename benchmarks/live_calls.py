"""Time many concurrent live calls to the service on loopback, and one session of an hour."""

import asyncio
import json
import resource
import time

import numpy as np
from harness import RESULT_HEADER, format_duration, publish_rows, run_benchmarks
from websockets.asyncio.client import connect

import earmark
from support.servers import API_KEY, ServerProcess

CALL_COUNT = 50  # also the server's --max-calls
EXCESS_CALL_COUNT = 10
CALL_SECONDS = 60
RAMP_UP_SECONDS = 30
EXCESS_START_SECONDS = 35  # all admitted calls are running by this time
BYTES_PER_SECOND = 8000  # µ-law
PACKET_BYTES = 160  # 20 ms
SPHERE_HEADER_BYTES = 1024
INTERVAL_COUNT = 6
INTERVAL_MINUTES = 10


@publish_rows("live", RESULT_HEADER)
def benchmark_concurrent_calls(arguments):
    enrollment_paths, call_contents = zip(*load_callers(arguments.data_directory), strict=True)
    with earmark.Verifier("voices.db", "neural") as verifier:
        for index, path in enumerate(enrollment_paths):
            verifier.enroll(str(index), path, voice=1)
    with ServerProcess("voices.db", "--max-calls", CALL_COUNT) as server:
        results = asyncio.run(run_calls(f"{server.websocket_url}/v1/listen", call_contents))

    latencies_seconds = np.concatenate(
        [call_latencies_seconds for call_latencies_seconds, _ in results]
    )
    final_events = [final_event for _, final_event in results]
    yield (
        f"Of {CALL_COUNT + EXCESS_CALL_COUNT} calls, those that got a result and those refused",
        f"{final_events.count('result')}, {final_events.count('error')}",
    )
    yield (
        "Updates under 0.5 s late",
        f"{(latencies_seconds < 0.5).mean():.1%} of {len(latencies_seconds):,}",
    )
    latency_quantiles = np.quantile(latencies_seconds, [0.5, 0.95, 0.99])
    yield (
        "Their median, 95th and 99th percentile",
        ", ".join(map(format_duration, latency_quantiles)),
    )


@publish_rows("live", RESULT_HEADER)
def benchmark_long_call(arguments):
    """Report the CPU time and the peak memory in the first and last intervals of one session."""
    enrollment_path, one_minute_content = next(load_callers(arguments.data_directory))
    interval_seconds = INTERVAL_MINUTES * len(one_minute_content) / BYTES_PER_SECOND
    with earmark.Verifier("voices.db", "neural") as verifier:
        verifier.enroll("ann", enrollment_path)
        session = verifier.listen("ann", encoding="mulaw")
        for interval_index in range(INTERVAL_COUNT):
            start_cpu_seconds = time.process_time()
            for _ in range(INTERVAL_MINUTES):
                session.feed(one_minute_content)
            real_time_factor = (time.process_time() - start_cpu_seconds) / interval_seconds
            peak_megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
            if interval_index in (0, INTERVAL_COUNT - 1):
                start_minute = interval_index * INTERVAL_MINUTES
                end_minute = start_minute + INTERVAL_MINUTES
                yield (
                    f"One long call, minutes {start_minute + 1} to {end_minute}",
                    f"{format_duration(real_time_factor)} of a core for each second, "
                    f"{peak_megabytes:.0f} MB",
                )


def load_callers(data_directory):
    """Yield a chapter's first recording, and CALL_SECONDS of µ-law audio from its next four."""
    chapter_directories = sorted(data_directory.glob("calls/dev/*/*"))
    chapters = [sorted(directory.iterdir()) for directory in chapter_directories]
    for paths in [paths for paths in chapters if len(paths) > 4][:CALL_COUNT]:
        content = b"".join(path.read_bytes()[SPHERE_HEADER_BYTES:] for path in paths[1:5])
        yield paths[0], content[: CALL_SECONDS * BYTES_PER_SECOND]


async def run_calls(url, call_contents):
    """Start a call for each caller within RAMP_UP_SECONDS, and then one excess call per second."""
    admitted_calls = [
        run_call(url, str(index), content, RAMP_UP_SECONDS * index / CALL_COUNT)
        for index, content in enumerate(call_contents)
    ]
    excess_calls = [
        run_call(url, "0", call_contents[0], EXCESS_START_SECONDS + index)
        for index in range(EXCESS_CALL_COUNT)
    ]
    return await asyncio.gather(*admitted_calls, *excess_calls)


async def run_call(url, name, content, delay_seconds):
    """Return the latency of each update in seconds, and the event of the last message."""
    await asyncio.sleep(delay_seconds)
    async with connect(url, proxy=None, ping_interval=None) as websocket:
        await websocket.send(json.dumps({"key": API_KEY, "name": name, "encoding": "mulaw"}))
        message = json.loads(await websocket.recv())
        if message["event"] != "ready":
            return [], message["event"]
        start_time = time.monotonic()
        sender = asyncio.create_task(send_in_real_time(websocket, content, start_time))
        latencies_seconds = []
        async for text in websocket:
            message = json.loads(text)
            if message["event"] == "update":
                latencies_seconds.append(time.monotonic() - start_time - message["seconds"])
        await sender
        return latencies_seconds, message["event"]


async def send_in_real_time(websocket, content, start_time):
    for start in range(0, len(content), PACKET_BYTES):
        end = start + PACKET_BYTES
        await asyncio.sleep(start_time + end / BYTES_PER_SECOND - time.monotonic())
        await websocket.send(content[start:end])
    await websocket.send(json.dumps({"event": "finish"}))


if __name__ == "__main__":
    run_benchmarks(
        __doc__, {"concurrent-calls": benchmark_concurrent_calls, "long-call": benchmark_long_call}
    )
