"""Checks and set-up for Hydra's launchers, before any job starts."""

import os
import sys
from contextlib import nullcontext
from typing import Any
from unittest.mock import patch

from hydra.experimental.callback import Callback
from omegaconf import DictConfig, OmegaConf

RAY_LAUNCHER = "hydra_plugins.hydra_ray_launcher.ray_launcher.RayLauncher"


class LauncherCallback(Callback):
    """It exits on an error, because Hydra would turn an exception into a warning and continue."""

    def on_run_start(self, config: DictConfig, **kwargs: Any) -> None:
        """Hydra ignores the launcher of a single run, which would then train on a login node."""
        choices = config.hydra.runtime.choices
        if choices["hydra/launcher"] != "basic":
            group = "launcher" if choices.get("launcher") else "hydra/launcher"
            sys.exit(
                f"error: {group}={choices[group]} needs -m, even for one job. "
                "Without it the run would train in this process"
            )

    def on_multirun_start(self, config: DictConfig, **kwargs: Any) -> None:
        if config.hydra.launcher._target_ != RAY_LAUNCHER:
            return
        try:
            options: Any = OmegaConf.to_container(config.hydra.launcher.ray.init, resolve=True)
            if (options.get("address") or os.environ.get("RAY_ADDRESS") or "local") == "local":
                start_local_ray(options)
        except Exception as error:
            sys.exit(f"error: the local Ray cluster did not start: {error}")


def start_local_ray(options: dict[str, Any]) -> None:
    """Start a cluster that uses only loopback. Hydra's launcher then finds it running.

    The `options` are those of `ray.init`.
    """
    # Despite its name, this selects loopback on every platform. Subprocesses inherit it.
    os.environ["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"] = "0"
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray
    from ray._private import node, ray_constants

    # Ray starts its API server even with no dashboard, only for the usage statistics. That module
    # queries the cloud metadata addresses even when it is disabled, and no setting prevents it.
    has_dashboard = bool(options.get("include_dashboard"))
    api_server = nullcontext() if has_dashboard else patch.object(node.Node, "start_api_server")
    # Detecting a TPU's type is a metadata query too.
    resources = {"TPU": 0} | (options.get("resources") or {})
    options = options | {"address": "local", "resources": resources}
    # The variable above is read on import, which may have happened already.
    with api_server, patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False):
        ray.init(**options)
