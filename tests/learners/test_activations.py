import torch

from usn.policies.activations import QuickTanh


def test_the_quick_tanh_is_torchs_to_the_second_derivative():
    inputs = torch.linspace(-3, 3, 7, dtype=torch.float64, requires_grad=True)
    torch.testing.assert_close(QuickTanh()(inputs), inputs.tanh())
    assert torch.autograd.gradcheck(QuickTanh(), inputs)
    assert torch.autograd.gradgradcheck(QuickTanh(), inputs)
