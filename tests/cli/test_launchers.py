"""The launchers' checks and set-up. No test here starts a Ray process."""

import os
import socket
import sys
from unittest.mock import Mock, patch

import pytest
from hydra import compose, initialize_config_dir

from xlsp.cli import train
from xlsp.cli.launchers import LauncherCallback
from xlsp.settings import CONFIG_DIRECTORY

requires_ray = pytest.mark.skipif(
    sys.version_info >= (3, 15), reason="Ray has no build for this Python"
)


def compose_hydra_config(*overrides):
    with initialize_config_dir(str(CONFIG_DIRECTORY)):
        return compose("config", list(overrides), return_hydra_config=True)


@pytest.fixture(autouse=True)
def restore_environment():
    with patch.dict(os.environ):
        os.environ.pop("RAY_ADDRESS", None)
        yield


@pytest.mark.parametrize(
    "arguments",
    [
        "launcher=slurm",
        "launcher=joblib",
        "launcher=submitit hydra.mode=RUN",
        "hydra/launcher=submitit_slurm",
    ],
)
def test_a_launcher_without_multirun_is_refused(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["train", "data=sample", *arguments.split()])
    with pytest.raises(SystemExit, match=f"error: {arguments.split()[0]} needs -m"):
        train.main()
    assert not list(tmp_path.iterdir())


@requires_ray
@pytest.mark.parametrize("launcher", ["launcher=ray", "hydra/launcher=ray"])
def test_a_local_ray_cluster_uses_only_loopback(launcher, tmp_path, monkeypatch):
    """Ray's own start-up code runs as far as the raylet, with mocks for its subprocesses."""
    import requests
    from ray._private import node, services
    from ray._private.accelerators import TPUAcceleratorManager

    attempts, nodes = [], []

    def refuse_network_access(*args, **kwargs):
        attempts.append(args)
        raise OSError("this test allows no network access")

    def stop_before_raylet(self):
        self.get_resource_and_label_spec()  # detects accelerators
        nodes.append(self)
        raise RuntimeError("stopped before the raylet")

    for name in ("bind", "connect", "connect_ex", "sendto"):
        monkeypatch.setattr(socket.socket, name, refuse_network_access)
    monkeypatch.setattr(socket, "getaddrinfo", refuse_network_access)
    monkeypatch.setattr(requests.Session, "request", refuse_network_access)
    for name in ("node_ip_address_from_perspective", "start_api_server", "start_ray_process"):
        monkeypatch.setattr(services, name, refuse_network_access)
    for name in ("start_reaper_process", "start_gcs_server", "start_monitor", "get_gcs_client"):
        monkeypatch.setattr(node.Node, name, Mock())
    monkeypatch.setattr(node.Node, "_write_cluster_info_to_kv", Mock(return_value=False))
    monkeypatch.setattr(node.Node, "start_ray_processes", stop_before_raylet)
    monkeypatch.setattr(node.Node, "_register_shutdown_hooks", Mock())
    monkeypatch.setattr(TPUAcceleratorManager, "get_current_node_num_accelerators", lambda: 4)
    monkeypatch.setattr(node.Node, "_prepare_socket_file", Mock())  # its path has a length limit
    os.environ |= {"RAY_TMPDIR": str(tmp_path), "HOME": str(tmp_path)}

    with pytest.raises(SystemExit, match="stopped before the raylet"):
        LauncherCallback().on_multirun_start(compose_hydra_config(launcher))
    assert attempts == []
    assert [x.node_ip_address for x in nodes] == ["127.0.0.1"]
    assert os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] == "0"  # for the subprocesses


@requires_ray
@pytest.mark.parametrize(
    ("overrides", "variables"),
    [(["hydra.launcher.ray.init.address=auto"], {}), ([], {"RAY_ADDRESS": "127.0.0.1:6379"})],
)
def test_joining_a_ray_cluster_is_left_to_hydra(overrides, variables):
    os.environ |= variables
    expected = dict(os.environ)
    with patch("xlsp.cli.launchers.start_local_ray") as start_local_ray:
        LauncherCallback().on_multirun_start(compose_hydra_config("launcher=ray", *overrides))
    start_local_ray.assert_not_called()
    assert os.environ == expected
