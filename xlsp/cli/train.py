"""Train a parser and score it: `python -m xlsp.train lang=de J=2 rank=30`."""

import hashlib
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from xlsp.errors import XlspError, require_extra
from xlsp.settings import CONFIG_DIRECTORY

USAGE = """usage: xlsp train [-m] [--config-dir DIR] [OPTION=VALUE ...]

Train a parser and score it. With -m, a list such as seed=0,1,2 is a sweep.
--config-dir adds your own presets, such as DIR/model/NAME.yaml.
--hydra-help lists Hydra's own flags."""
LAUNCHERS = {"joblib": "joblib", "ray": "ray", "slurm": "submitit", "submitit": "submitit"}


def build_run_name(overrides: Sequence[str]) -> str:
    """A directory name that depends only on the `overrides`. Hydra rejects `=` in a path."""
    ignored = "hydra", "launcher=", "overwrite=", "threads="
    chosen = sorted(x for x in overrides if not x.lstrip("+").startswith(ignored))
    words = re.sub(r"[^\w.-]+", "-", "_".join(chosen))[:80]
    return f"{words}_{hashlib.sha256(repr(chosen).encode()).hexdigest()[:6]}".lstrip("._-")


def create_executor(specification: dict[str, Any] | str) -> Callable[[str], Any]:
    """Call the user's factory. A string is the same configuration in YAML."""
    from hydra.errors import HydraException
    from hydra.utils import UNSAFE_DISABLE_EXECUTION_CHECKS, instantiate
    from omegaconf import OmegaConf

    config = OmegaConf.create(specification)
    if not config.get("_target_", None):  # type: ignore[arg-type]
        raise XlspError("data.executor needs a _target_")
    sys.path.append(str(Path.cwd()))
    try:  # No whitelist fits: the user names this code, and a saved run or model never does.
        execute: Callable[[str], Any] = instantiate(
            config, _execution_whitelist_=UNSAFE_DISABLE_EXECUTION_CHECKS
        )
    except HydraException as error:
        raise XlspError(f"data.executor: {' '.join(str(error).splitlines()[:2])}") from None
    return execute


def main() -> None:
    if {"-h", "--help"} & set(sys.argv[1:]):
        print(_format_usage())
        return
    overrides = [arg for arg in sys.argv[1:] if "=" in arg and not arg.startswith("-")]
    if not any(arg.startswith("hydra.sweep.dir=") for arg in overrides):
        # The same command sweeps into the same directory, and so can skip what is finished.
        sys.argv.insert(1, f"hydra.sweep.dir='outputs/sweep_{build_run_name(overrides)}'")
    for arg in overrides:
        launcher = re.match(r"(?:hydra/)?launcher=([a-z]+)", arg)
        if launcher and (extra := LAUNCHERS.get(launcher[1])):
            require_extra(extra, f"hydra_plugins.hydra_{extra}_launcher", purpose=arg)
    from xlsp.cli.train_job import launch_jobs  # `--help` needs no Hydra

    launch_jobs()


def _format_usage() -> str:
    groups = sorted(path for path in CONFIG_DIRECTORY.iterdir() if any(path.glob("*.yaml")))
    presets = (f"  {x.name}={'|'.join(sorted(y.stem for y in x.glob('*.yaml')))}" for x in groups)
    options = (CONFIG_DIRECTORY / "config.yaml").read_text("utf-8").split("\n\n")[1:-1]
    return "\n\n".join([USAGE, "\n".join(["Presets:", *presets]), "Options:", *options])
