"""The device, the arithmetic and the memory settings that suit this machine."""

import ctypes
import platform
from dataclasses import dataclass

import torch

from vidtell.errors import VidtellError
from vidtell.options import Precision

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    precision: Precision
    """The backbones' arithmetic."""

    @property
    def dtype(self) -> torch.dtype:
        """What the backbones' weights are, apart from any that are int8."""
        return torch.bfloat16 if self.precision == "bfloat16" else torch.float32

    @property
    def backbone_batch(self) -> int:
        """Clips in one pass of a backbone. One clip's frames already fill a few cores."""
        return 16 if self.device.type == "cuda" else max(1, torch.get_num_threads() // 4)


def choose_hardware(device: str | None = None, precision: Precision | None = None) -> Hardware:
    """The fastest sound settings, for whichever of the two is not given."""
    try:
        chosen = torch.device(device or ("cuda" if torch.cuda.is_available() else "cpu"))
        torch.zeros(1, device=chosen).item()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise VidtellError(f"the device {device!r} is not available; try cpu or cuda") from error
    has_int8 = (
        chosen.type == "cpu"
        and torch.backends.mkldnn.is_available()
        and torch.backends.cpu.get_cpu_capability() in ("AVX2", "AVX512")
    )
    if precision == "int8" and not has_int8:
        raise VidtellError("int8 needs an x86 processor with AVX2; use float32")
    fastest: Precision = "int8" if has_int8 else "bfloat16" if has_bfloat16(chosen) else "float32"
    return Hardware(chosen, precision or fastest)


def has_bfloat16(device: torch.device) -> bool:
    """Whether the device multiplies bfloat16 itself. Emulating it is slower than float32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    flags = torch.cpu.get_capabilities()
    return device.type == "cpu" and any(flags.get(f) for f in ("avx512_bf16", "amx_bf16", "bf16"))


def keep_freed_memory() -> None:
    """Have glibc reuse large freed blocks, for the rest of the process.

    By default it hands them back to the kernel, and every large tensor then pays for its page
    faults again, which can cost more than the arithmetic.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_MAX, 0)
        libc.mallopt(_M_TRIM_THRESHOLD, 1 << 30)
        libc.mallopt(_M_ARENA_MAX, 1)  # other threads' arenas are capped at 64 MB, and unmap
