import os
import platform
import subprocess
import sys
import warnings

import pytest
import torch

from vidtell.errors import VidtellError
from vidtell.hardware import available_cpus, choose_hardware, has_bfloat16


@pytest.fixture
def processor(monkeypatch):
    def pretend(capability, *flags):
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(flags, True))

    return pretend


@pytest.mark.parametrize(
    ("kind", "precision", "trains_in_bfloat16"),
    [
        (["AVX2"], "int8", False),
        (["AVX512", "avx512_vnni", "avx512_bf16"], "int8", True),
        (["AVX512", "amx_int8", "amx_bf16"], "int8", True),
        (["DEFAULT", "bf16"], "float32", False),  # Apple M2
        (["DEFAULT"], "float32", False),
    ],
)
def test_each_processor_gets_a_precision_with_fast_kernels(
    processor, kind, precision, trains_in_bfloat16
):
    processor(*kind)
    hardware = choose_hardware("cpu")
    assert (hardware.precision, has_bfloat16(hardware.device)) == (precision, trains_in_bfloat16)


def test_int8_is_refused_where_it_would_be_emulated(processor):
    processor("DEFAULT")
    with pytest.raises(VidtellError, match="AVX2"):
        choose_hardware("cpu", "int8")


@pytest.fixture
def gpu(monkeypatch):
    """Pretend to have a GPU, on which a kernel raises `fault` if there is one."""
    zeros = torch.zeros

    def pretend(fault=None, free=8 << 30):
        def on_device(*shape, device):
            if device == "cuda" and fault:
                warnings.warn("sm_61 is not compatible", stacklevel=1)
                raise RuntimeError(f"{fault}\nCompile with TORCH_USE_CUDA_DSA")
            return zeros(*shape)

        monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
        monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (free, 8 << 30))
        monkeypatch.setattr(torch, "zeros", on_device)

    return pretend


def test_a_gpu_runs_float32_unless_asked(gpu):
    gpu()
    hardware = choose_hardware()
    assert (hardware.device.type, hardware.precision) == ("cuda", "float32")
    assert not has_bfloat16(hardware.device)
    assert choose_hardware(precision="bfloat16").dtype == torch.bfloat16


@pytest.mark.parametrize(
    ("state", "cause"),
    [({"fault": "no kernel image is available"}, "no kernel image"), ({"free": 1 << 28}, "256 MB")],
)
def test_an_old_or_full_gpu_gives_way_to_the_cpu_in_one_line(gpu, caplog, recwarn, state, cause):
    gpu(**state)
    assert choose_hardware().device.type == "cpu"
    [line] = caplog.messages
    assert cause in line and "\n" not in line and not recwarn


@pytest.mark.filterwarnings("ignore:sm_61")
def test_a_named_device_is_refused_with_the_cause(gpu):
    gpu("CUDA out of memory")
    with pytest.raises(VidtellError, match=r"'cuda' is not available \(CUDA out of memory\)"):
        choose_hardware("cuda")


V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "cpus"),
    [
        ("0::/", {"cpu.max": "250000 100000\n"}, 3),
        ("0::/", {"cpu.max": "max 100000\n"}, 32),
        ("0::/", {"cpu.max": "6400000 100000\n"}, 32),
        ("0::/pod/a:b", {"pod/cpu.max": "10000 100000", "pod/a:b/cpu.max": "max 100000"}, 1),
        (
            "5:memory:/x\n4:cpu,cpuacct:/docker/x",
            V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "400000"},
            4,
        ),
        ("4:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, 32),
    ],
)
@pytest.mark.skipif(sys.platform != "linux", reason="cgroups")
def test_the_quota_of_any_enclosing_cgroup_counts(tmp_path, monkeypatch, groups, files, cpus):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(32))
    tree = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (tree | {"proc/self/cgroup": groups}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert available_cpus(tmp_path) == cpus


def test_threads_are_capped_and_never_raised():
    before = torch.get_num_threads()
    for asked, got in ((available_cpus() + 30, available_cpus()), (1, 1)):
        torch.set_num_threads(asked)
        choose_hardware("cpu")
        assert torch.get_num_threads() == got
    torch.set_num_threads(before)


KEPT = """
import sys, psutil
from vidtell import hardware

def is_kept():
    before = psutil.Process().memory_info().rss
    b"x" * (int("200") << 20)
    return psutil.Process().memory_info().rss - before > 100 << 20

with hardware.returning_freed_memory():
    assert not is_kept()
assert not is_kept()
hardware.tune_process()
with hardware.returning_freed_memory():
    assert not is_kept()
assert is_kept() and "torch" not in sys.modules
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="glibc's allocator")
def test_freed_memory_is_kept_only_once_asked_and_not_while_loading():
    subprocess.run([sys.executable, "-c", KEPT], check=True)
