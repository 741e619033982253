"""The `device` option."""

import torch

from xlsp.errors import XlspError


def select_device(name: str) -> torch.device:
    """`auto` takes a GPU only for work that was measured to be faster there: see docs/speed.md."""
    name = "cpu" if name == "auto" else name
    device_type, _, index = name.partition(":")
    if name != "cpu" and (device_type != "cuda" or not (index or "0").isdecimal()):
        raise XlspError(f"device must be auto, cpu, cuda or cuda:N, not {name!r}")
    if device_type == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise XlspError(f"device={name}, but torch finds no such GPU here: use device=cpu")
    return torch.device(name)
