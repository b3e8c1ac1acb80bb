"""Choosing where, and in what precision, a model runs."""

import torch

from playlens.agents.hardware import Hardware
from playlens.errors import InputError


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def resolve(hardware: Hardware, stored_dtype: str) -> tuple[str, str]:
    """The device and dtype to use. On the CPU, reduced precision must be asked for."""
    device = hardware.device or best_device()
    kind, _, index = device.partition(":")
    present = {"cpu": 1, "cuda": torch.cuda.device_count(), "mps": int(torch.backends.mps.is_available())}
    if int(index or 0) >= present[kind]:
        raise InputError(f"there is no {device} device here. Use --device {best_device()}.")
    return device, hardware.dtype or ("float32" if kind == "cpu" else stored_dtype)
