"""The files that the command adds to a run directory: the log, `.hydra` and `failure.txt`."""

import logging
import sys
from contextlib import suppress
from logging.handlers import BufferingHandler
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from xlsp.files import write_atomically
from xlsp.serialization import runs


class JobFiles:
    """Defers a job's files, because its directory may hold another run. The log is buffered."""

    def __init__(self, directory: Path, config: DictConfig) -> None:
        self.directory, self.config, self.is_written = directory, config, False
        self.buffer = BufferingHandler(capacity=sys.maxsize)
        self.handlers = [x for x in logging.root.handlers if isinstance(x, logging.FileHandler)]
        for handler in self.handlers:
            logging.root.removeHandler(handler)
        logging.root.addHandler(self.buffer)

    def write_files(self) -> None:
        """Write the log so far and the configuration, and from now on log to the file."""
        self.is_written = True
        logging.root.removeHandler(self.buffer)
        for handler in self.handlers:
            logging.root.addHandler(handler)
            for record in self.buffer.buffer:
                if record.levelno >= handler.level:
                    handler.handle(record)
        hydra = HydraConfig.get()
        configs = {"config": self.config, "hydra": HydraConfig.instance().cfg}
        (self.directory / runs.HYDRA).mkdir(exist_ok=True)
        for name, config in (configs | {"overrides": hydra.overrides.task}).items():
            path = self.directory / runs.HYDRA / f"{name}.yaml"
            write_atomically(path, OmegaConf.to_yaml(config))

    def record_failure(self, message: str) -> None:
        """Write `message` to `failure.txt`, unless the directory is another run's."""
        with suppress(OSError):
            if not self.is_written:
                is_finished = (self.directory / runs.METRICS).exists()
                if is_finished or runs.has_started_run(self.directory):
                    return
                self.write_files()
            write_atomically(self.directory / runs.FAILURE, message + "\n")
