import psutil
import pytest

from playlens.runs.ray_workers import on_ray
from playlens.runs.worker import Worker
from tests.support import alive, posix_only


@posix_only
@pytest.mark.extended
def test_a_local_ray_starts_without_the_server_that_asks_cloud_addresses(monkeypatch):
    from ray._private import node, services

    # Were the guard to fail, this stops the server before it can ask anyone.
    monkeypatch.setattr(services, "start_api_server", lambda *_, **__: pytest.fail("the API server was started"))
    before = node.Node.start_api_server
    with on_ray(Worker([], None), "local", 1, wants_gpu=False):
        started = [" ".join(child.cmdline()) for child in psutil.Process().children(recursive=True) if alive(child)]
    assert any("raylet" in command for command in started)
    assert not [command for command in started if "dashboard/dashboard.py" in command]
    assert node.Node.start_api_server is before
