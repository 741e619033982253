"""Composing settings from the files in conf/, without Hydra."""

from typing import Any

from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from xlsp.errors import XlspError
from xlsp.settings import CONFIG_DIRECTORY, Settings

GROUPS = ("data", "model", "optim")


def create_settings(**options: Any) -> Settings:
    """Settings as on the command line: `model="best", lang="de", optim={"epochs": 9}`.

    For `data`, `model` and `optim`, a string names a preset and a dict sets its options. A dict
    can name the preset too, as `name`.
    """
    return convert_config(compose_config(options))


def compose_config(options: dict[str, Any]) -> DictConfig:
    """The defaults, then any presets, then the `options`."""
    layers, options = [OmegaConf.load(CONFIG_DIRECTORY / "config.yaml")], dict(options)
    for group in GROUPS:
        value = options.get(group, {})
        options[group] = {"name": value} if isinstance(value, str) else dict(value)
        presets = (CONFIG_DIRECTORY / group).glob("*.yaml")
        layers += [OmegaConf.load(x) for x in presets if x.stem == options[group].get("name")]
    config = OmegaConf.merge(*layers, options)
    assert isinstance(config, DictConfig)
    del config["defaults"], config["hydra"], config["overwrite"]
    return config


def convert_config(config: DictConfig) -> Settings:
    # `overwrite` is an option of the command, and no part of a run's settings.
    config = OmegaConf.masked_copy(config, [str(key) for key in config if key != "overwrite"])
    try:
        settings = OmegaConf.to_object(OmegaConf.merge(OmegaConf.structured(Settings), config))
    except OmegaConfBaseException as error:
        raise XlspError(f"{error.full_key}: {str(error).splitlines()[0]}") from None
    assert isinstance(settings, Settings)
    settings.validate_options()
    return settings
