import itertools
import operator
import time

import pytest

from earmark.utils.concurrency import map_in_order


def test_map_preserves_order_and_passes_shared_arguments():
    results = map_in_order(operator.mul, range(50), 3, thread_count=4)

    assert list(results) == list(range(0, 150, 3))


def test_map_in_order_bounds_items_submitted_ahead():
    items = itertools.count()
    results = map_in_order(str, items, thread_count=2)

    next(results)
    results.close()

    assert next(items) == 5  # the yielded item, and two for each thread


def record_item(item, started_items):
    """Sleep for `item` seconds, so that later items stay pending. A negative item fails."""
    started_items.append(item)
    if item < 0:
        raise ValueError(f"item={item} is negative")
    time.sleep(item)


def test_map_in_order_cancels_pending_items_on_close():
    started_items = []
    results = map_in_order(record_item, [0, 0.5, 0.6], started_items, thread_count=1)

    next(results)
    results.close()

    assert 0.6 not in started_items


def test_map_in_order_cancels_pending_items_on_error():
    started_items = []
    results = map_in_order(record_item, [-1, 0.5, 0.6], started_items, thread_count=1)

    with pytest.raises(ValueError, match="item=-1"):
        next(results)

    assert 0.6 not in started_items
