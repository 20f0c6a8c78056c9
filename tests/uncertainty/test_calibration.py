import pytest
import torch
from torchmetrics.functional.classification import multiclass_calibration_error

import usn
from usn.uncertainty import calibration_error, dropout_variance

PROBABILITIES = torch.tensor(
    [
        *([0.7, 0.2, 0.1], [0.62, 0.28, 0.1], [0.1, 0.85, 0.05], [0.3, 0.25, 0.45]),
        *([0.05, 0.05, 0.9], [0.42, 0.38, 0.2], [0.15, 0.55, 0.3], [0.005, 0.045, 0.95]),
    ]
)
LABELS = torch.tensor([0, 1, 1, 0, 2, 0, 2, 1])
# From torchmetrics (the first three) and uncertainty-metrics, with 4 bins.
KNOWN = {
    "ece": 0.2125,
    "max_ce": 0.29,
    "rmsce": 0.23024,
    "sce": 0.20625,
    "ace": 0.23125,
    "tace": 0.228065,
}


@pytest.mark.parametrize("kind", KNOWN)
def test_each_error_matches_its_reference_value(kind):
    assert calibration_error(PROBABILITIES, LABELS, kind, bins=4).item() == pytest.approx(
        KNOWN[kind], abs=1e-5
    )


@pytest.mark.parametrize(("kind", "norm"), [("ece", "l1"), ("max_ce", "max"), ("rmsce", "l2")])
def test_top_label_errors_match_torchmetrics_along_leading_axes(kind, norm):
    generator = torch.Generator().manual_seed(0)
    probabilities = (2 * torch.randn(6, 200, 5, generator=generator)).softmax(-1)
    labels = torch.randint(5, (6, 200), generator=generator)
    expected = [
        multiclass_calibration_error(p, y, 5, 15, norm)
        for p, y in zip(probabilities, labels, strict=True)
    ]
    torch.testing.assert_close(
        calibration_error(probabilities, labels, kind), torch.stack(expected)
    )


@pytest.mark.parametrize("kind", KNOWN)
def test_certain_and_right_is_calibrated_even_with_fewer_rows_than_bins(kind):
    assert calibration_error(torch.eye(3), torch.arange(3), kind) == 0


def test_an_unknown_kind_is_refused_with_the_nearest():
    with pytest.raises(usn.UsnError, match="did you mean 'max_ce'"):
        calibration_error(PROBABILITIES, LABELS, "maxce")


def test_dropout_variance_is_a_quarter_when_passes_disagree_outright():
    passes = torch.tensor([[[1.0, 0.0], [0.3, 0.7]], [[0.0, 1.0], [0.3, 0.7]]])
    assert dropout_variance(passes).tolist() == [0.25, 0.0]
