import pytest
import torch
import torch.nn.functional as F

from slotlib import products

CPU = torch.device("cpu")


@pytest.mark.parametrize("transposed", [False, True])
@pytest.mark.parametrize("biased", [False, True])
@pytest.mark.parametrize("product", products.available(torch.float32, CPU))
def test_a_large_linear_layer_and_its_slopes_are_torchs(monkeypatch, product, biased, transposed):
    monkeypatch.setattr(products, "fastest", lambda dtype, device: product)
    torch.manual_seed(0)
    x = torch.randn(30, 2, 200).transpose(0, 1).requires_grad_()
    weight = (torch.randn(200, 400).T if transposed else torch.randn(400, 200)).requires_grad_()
    given = [x, weight, *([torch.randn(400, requires_grad=True)] if biased else [])]
    slope = torch.randn(2, 30, 400)

    ours, torchs = products.linear(*given), F.linear(*given)

    torch.testing.assert_close(ours, torchs, atol=1e-4, rtol=1e-4)
    slopes = [torch.autograd.grad(each, given, slope) for each in (ours, torchs)]
    torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize(
    ("vendor", "capability", "chosen"),
    [
        ("AuthenticAMD", "AVX512", products.onednn),
        ("AuthenticAMD", "AVX2", products.plain),
        ("GenuineIntel", "AVX512", products.plain),
        (None, "AVX512", products.plain),
    ],
)
def test_the_processor_alone_chooses_the_product(monkeypatch, tmp_path, vendor, capability, chosen):
    if vendor:
        (tmp_path / "cpuinfo").write_text(f"vendor_id : {vendor}")
    monkeypatch.setattr(products, "CPU_INFO", tmp_path / "cpuinfo")
    monkeypatch.setattr(products, "available", lambda *_: [products.plain, products.onednn])
    monkeypatch.setattr(torch.backends.mkl, "is_available", lambda: True)
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: capability)
    assert products.fastest.__wrapped__(torch.float32, CPU) is chosen
    assert products.fastest.__wrapped__(torch.bfloat16, CPU) is products.plain
