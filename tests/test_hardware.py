import pytest
import torch

from vidtell.errors import VidtellError
from vidtell.hardware import choose_hardware


@pytest.fixture
def processor(monkeypatch):
    def pretend(capability, *flags):
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: dict.fromkeys(flags, True))

    return pretend


@pytest.mark.parametrize(
    ("kind", "precision"),
    [
        (["AVX2"], "int8"),
        (["AVX512", "avx512_vnni", "avx512_bf16"], "int8"),
        (["AVX512", "amx_int8", "amx_bf16"], "int8"),
        (["SVE256", "bf16"], "bfloat16"),
        (["DEFAULT"], "float32"),
    ],
)
def test_each_processor_gets_arithmetic_that_it_does_itself(processor, kind, precision):
    processor(*kind)
    assert choose_hardware("cpu").precision == precision


def test_int8_is_refused_where_it_would_be_emulated(processor):
    processor("DEFAULT")
    with pytest.raises(VidtellError, match="AVX2"):
        choose_hardware("cpu", "int8")
