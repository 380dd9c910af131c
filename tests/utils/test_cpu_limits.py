"""The CPU count in a container, and its sharing among requests."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from earmark.utils import concurrency
from support.files import write_file


@pytest.mark.parametrize(
    ("cgroup_files", "expected_count"),
    [
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu/cpu.cfs_quota_us": "250000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 3),
        ({"cpu.max": "max 100000\n"}, 64),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 64),
    ],
)
def test_cpu_count_respects_cgroup_quota(cgroup_files, expected_count, tmp_path, monkeypatch):
    monkeypatch.setattr(concurrency, "_CGROUP_DIRECTORY", tmp_path)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 64)
    for relative_path, content in cgroup_files.items():
        write_file(tmp_path / relative_path, content)

    assert concurrency.get_cpu_count() == expected_count


@pytest.mark.parametrize("max_threads", [1, 2])
def test_single_request_uses_all_allowed_threads(max_threads, monkeypatch):
    monkeypatch.setattr(concurrency, "get_cpu_count", lambda: 2)

    def get_thread_id(_item):
        time.sleep(0.2)
        return threading.get_ident()

    def handle_request():
        with concurrency.CpuLimiter(max_threads):
            return set(concurrency.parallel_map(get_thread_id, [1, 2]))

    with ThreadPoolExecutor(1) as pool:
        thread_ids = pool.submit(handle_request).result()

    assert len(thread_ids) == max_threads
