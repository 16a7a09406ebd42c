"""Which runtime and precision the networks get on this machine."""

import os
from ctypes.util import find_library
from dataclasses import dataclass
from functools import cache
from types import ModuleType
from typing import Literal

Device = Literal["cpu", "cuda"]
Runtime = Literal["openvino", "torch"]
Precision = Literal["bf16", "fp32"]


@dataclass(frozen=True)
class Hardware:
    device: Device
    runtime: Runtime
    precision: Precision
    threads: int

    def __str__(self) -> str:
        return f"{self.device} ({self.runtime}, {self.precision})"


def choose_hardware(
    device: Device, threads: int, runtime: Runtime | None = None, precision: Precision | None = None
) -> Hardware:
    """Fill in what the caller left open. bf16 is chosen only where it is native: emulated, it is slower."""
    if device == "cuda":
        import torch

        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware("cuda", "torch", precision or ("bf16" if native else "fp32"), threads)
    return Hardware("cpu", runtime or "openvino", precision or ("bf16" if cpu_has_bf16() else "fp32"), threads)


def has_gpu() -> bool:
    if not find_library("cuda"):  # With no driver, spare the seconds that importing torch takes.
        return False
    import torch

    return torch.cuda.is_available()


@cache
def cpu_has_bf16() -> bool:
    return "BF16" in import_openvino().Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def import_openvino() -> ModuleType:
    """The one way to import OpenVINO, which otherwise sends telemetry as it loads."""
    switch_off_telemetry()
    import openvino

    module: ModuleType = openvino
    return module


def switch_off_telemetry() -> None:
    os.environ.update(OPENVINO_TELEMETRY_OPTOUT="1", ORT_DISABLE_TELEMETRY="1", HF_HUB_DISABLE_TELEMETRY="1")
