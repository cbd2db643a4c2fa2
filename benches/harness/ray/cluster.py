"""A Ray cluster of several nodes on this machine, which uses loopback alone. The tests run on it too."""

import os
import secrets
import sys
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from unittest.mock import patch

import ray
from ray.cluster_utils import Cluster

LOOPBACK = "127.0.0.1"
ENVIRONMENT = {
    "RAY_USAGE_STATS_ENABLED": "0",
    # Despite its name, this holds on Linux too. Without it, a process finds its address by routing to a public one.
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
}


def add_node(cluster: Cluster, **options: Any) -> Any:  # noqa: ANN401
    return cluster.add_node(node_ip_address=LOOPBACK, include_log_monitor=False, **options)


@contextmanager
def local_cluster(cpus: Sequence[int], **head: Any) -> Iterator[Cluster]:  # noqa: ANN401
    """Connects to a new cluster, whose nodes have so many CPUs each. The first is the head."""
    with (
        # The paths of Ray's sockets must be short.
        tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True) as folder,
        # With a token given, Ray leaves none in the home folder.
        patch.dict(os.environ, ENVIRONMENT, RAY_TMPDIR=folder, RAY_AUTH_TOKEN=secrets.token_hex()),
        # The workers find modules where this process does.
        patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)),
        # This process read the variable when it imported Ray.
        patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        # Even with the dashboard and usage reports off, that server asks three clouds' metadata services where it
        # runs, and reports that reports are off. No setting stops it, and nothing here needs it.
        patch("ray._private.node.Node.start_api_server"),
    ):
        cluster = Cluster()
        try:
            add_node(cluster, num_cpus=cpus[0], include_dashboard=False, no_monitor=True, **head)
            for count in cpus[1:]:
                add_node(cluster, num_cpus=count, object_store_memory=head.get("object_store_memory"))
            ray.init(cluster.address, log_to_driver=False)
            yield cluster
        finally:
            ray.shutdown()
            cluster.shutdown()  # type: ignore[no-untyped-call]
