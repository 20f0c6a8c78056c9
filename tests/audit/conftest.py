import pytest
from sklearn.ensemble import ExtraTreesRegressor


@pytest.fixture(scope="module")
def fitted_forests():
    return {}


@pytest.fixture
def shared_forests(fitted_forests, monkeypatch):
    """For cases that audit one recording in many formats. Other data is still fitted anew."""
    fit = ExtraTreesRegressor.fit

    def fit_once(forest, values, targets):
        key = str(forest.get_params()), values.tobytes(), targets.tobytes()
        if key not in fitted_forests:
            fitted_forests[key] = fit(forest, values, targets)
        return fitted_forests[key]

    monkeypatch.setattr(ExtraTreesRegressor, "fit", fit_once)
