"""The device, precision, thread count and allocator settings that suit this machine.

Importing this module does not import torch.
"""

import ctypes
import logging
import math
import os
import platform
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from vidtell.errors import VidtellError
from vidtell.options import Precision

if TYPE_CHECKING:
    import torch

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
_DEFAULT_MMAP_MAX = 65536
_GPU_BYTES = 5 << 30  # the default model's networks in float32, and a batch's activations

_tuned = False


@dataclass(frozen=True)
class Hardware:
    device: "torch.device"
    precision: Precision
    """The backbones' precision."""

    @property
    def dtype(self) -> "torch.dtype":
        """The type of the weights of a backbone that runs in PyTorch."""
        import torch

        return torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @property
    def backbone_batch(self) -> int:
        """Clips in one forward pass of a backbone. One clip's frames already fill a few cores."""
        import torch

        return 16 if self.device.type == "cuda" else max(1, torch.get_num_threads() // 4)


def choose_hardware(device: str | None = None, precision: Precision | None = None) -> Hardware:
    """Fill in the defaults, and cap PyTorch's threads at `available_cpus`."""
    import torch

    if torch.get_num_threads() > (cpus := available_cpus()):
        torch.set_num_threads(cpus)
    if device is None:
        device = "cuda" if precision != "int8" and _gpu_works() else "cpu"
    elif fault := _device_fault(device):
        raise VidtellError(f"the device {device!r} is not available ({fault}); try cpu")
    chosen = torch.device(device)
    x86 = torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    has_int8 = chosen.type == "cpu" and x86
    if precision == "int8" and not has_int8:
        raise VidtellError("int8 needs an x86 processor with AVX2; use float32")
    return Hardware(chosen, precision or ("int8" if has_int8 else "float32"))


def has_bfloat16(device: "torch.device") -> bool:
    """Whether to train in bfloat16 by default: on x86 processors that have the instructions.

    Arm processors report them too, but PyTorch's macOS build has no fast kernels for them.
    """
    import torch

    flags = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(flags.get(flag) for flag in ("avx512_bf16", "amx_bf16"))


def _gpu_works() -> bool:
    import torch

    with warnings.catch_warnings(action="ignore"):  # PyTorch tells the same in many lines
        if not torch.cuda.is_available():
            return False
        fault = _device_fault("cuda")
        if not fault and (free := torch.cuda.mem_get_info()[0]) < _GPU_BYTES:
            fault = f"only {free >> 20} MB of its memory are free"
        if fault:
            logging.getLogger("vidtell").warning(
                "Using the CPU, as the GPU cannot be used: %s", fault
            )
    return not fault


def _device_fault(device: str) -> str | None:
    """Why a kernel cannot run on the device, if it cannot."""
    import torch

    try:
        torch.zeros(1, device=device).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        return str(error).strip().partition("\n")[0] or type(error).__name__
    return None


def available_cpus(root: Path = Path("/")) -> int:
    """The cores that this process may use, given its affinity and its cgroups' CPU quotas."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *_cpu_quotas(root)])


def _cpu_quotas(root: Path) -> Iterator[int]:
    """The quota, in whole cores, of each cgroup that holds this process, in v1 or v2."""
    lines = []
    with suppress(OSError):
        lines = (root / "proc/self/cgroup").read_text().splitlines()
    for _, controllers, path in (line.split(":", 2) for line in lines):
        files = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        group = Path(path.lstrip("/"))
        for ancestor in (group, *group.parents):
            folder = root / "sys/fs/cgroup" / controllers / ancestor
            with suppress(OSError, ValueError):  # no such controller here, or a quota of "max"
                quota, period = " ".join((folder / file).read_text() for file in files).split()
                if int(quota) > 0:
                    yield math.ceil(int(quota) / int(period))


def tune_process() -> None:
    """Have glibc keep up to 1 GB of freed memory for reuse, for the rest of the process.

    By default it returns large blocks to the kernel, and every large tensor then pays for its page
    faults again. The `vidtell` command calls this; a program may call it once, at any time.
    """
    global _tuned
    if platform.libc_ver()[0] == "glibc":
        _tuned = True
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        libc.mallopt(_M_ARENA_MAX, 1)  # other threads' arenas are capped at 64 MB, and unmap


@contextmanager
def returning_freed_memory() -> Iterator[None]:
    """Suspend `tune_process` while weights load, so that temporary copies do not stay resident."""
    if _tuned:
        ctypes.CDLL(None).mallopt(_M_MMAP_MAX, _DEFAULT_MMAP_MAX)
    try:
        yield
    finally:
        if _tuned:
            tune_process()
