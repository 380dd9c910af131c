import operator

import pytest
from distributed import LocalCluster

import earmark


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=3,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            local_directory=tmp_path_factory.mktemp("dask"),
        ) as local_cluster,
        earmark.Cluster(local_cluster.scheduler_address) as workers,
    ):
        yield workers


def test_map_preserves_order(cluster):
    assert list(cluster.map(operator.mul, range(20), 3)) == list(range(0, 60, 3))


@pytest.mark.parametrize("item_count", [1, 2, 10])
def test_total_adds_each_result_once(cluster, item_count):
    items = [1 << index for index in range(item_count)]

    assert cluster.total(operator.mul, items, 3) == 3 * sum(items)
