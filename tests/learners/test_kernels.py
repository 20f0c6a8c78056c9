import pytest
import torch

from usn.learners.kernels import fast_batched_products


@pytest.mark.parametrize("width", [8, 64, 256])
def test_fast_products_keep_full_precision_and_leave_torch_as_it_was(width):
    generator = torch.Generator().manual_seed(0)
    left, right = torch.randn(2, 8, width, width, generator=generator)
    before = torch.backends.mkldnn.matmul.fp32_precision
    with fast_batched_products():
        product = torch.bmm(left, right)
    # bfloat16 would be out by about 0.1.
    torch.testing.assert_close(product.double(), left.double() @ right.double(), atol=2e-4, rtol=0)
    assert torch.backends.mkldnn.matmul.fp32_precision == before
