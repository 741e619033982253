"""The job that Hydra runs for `xlsp train`, once or for each point of a sweep."""

import logging
import os
import secrets
import sys
import warnings
from pathlib import Path

import hydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from hydra.types import RunMode
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from xlsp.cli.job_files import JobFiles
from xlsp.cli.train import build_run_name, create_executor
from xlsp.config import convert_config
from xlsp.errors import XlspError, describe_error
from xlsp.settings import CONFIG_DIRECTORY

log = logging.getLogger(__name__)
OmegaConf.register_resolver("xlsp.run_name", build_run_name, replace=True)
OmegaConf.register_resolver(
    "xlsp.token", lambda: secrets.token_hex(3), use_cache=True, replace=True
)


def run_job(config: DictConfig) -> float | None:
    """One run. It returns the development accuracy, for sweepers, and never the test's."""
    directory = Path(HydraConfig.get().runtime.output_dir)
    files = JobFiles(directory, config)
    try:
        settings = convert_config(config)
        execute = create_executor(settings.data.executor) if settings.data.executor else None
        from xlsp.training.extensions import resolve_extensions
        from xlsp.training.run import run_experiment

        settings, extensions = resolve_extensions(settings)
        metrics = run_experiment(
            settings, directory, execute, config.overwrite, files.write_files, extensions
        )
    except KeyboardInterrupt:
        log.info("To resume, repeat the command; for a single run, add hydra.run.dir=%s", directory)
        raise
    except Exception as error:  # Hydra would leave a failed job's log empty
        expected = isinstance(error, XlspError | OSError)
        is_single_run = expected and HydraConfig.get().mode == RunMode.RUN
        if is_single_run:  # the terminal gets one line, and none from the log or from Hydra
            logging.root.handlers = [x for x in logging.root.handlers if x.name != "console"]
        log.error("%s", describe_error(error), exc_info=not expected)
        files.record_failure(describe_error(error))
        if is_single_run:
            sys.exit(f"error: {describe_error(error)}")
        raise
    return metrics["dev"]["accuracy"] if "dev" in metrics else None


def launch_jobs() -> None:
    """Hydra reads `sys.argv`."""
    os.environ["HYDRA_FULL_ERROR"] = "1"  # errors come here, and not to Hydra's own printer
    # An execution whitelist would silence this too, but would reject the user's own callbacks.
    warnings.filterwarnings("ignore", r".*_target_='xlsp\.cli\.launchers\.LauncherCallback'")
    try:
        hydra.main(str(CONFIG_DIRECTORY), "config")(run_job)()
    except (HydraException, OmegaConfBaseException) as error:
        raise XlspError(str(error).split("\n")[0] + " (see --help)") from None
