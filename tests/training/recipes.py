import pytest


@pytest.fixture(scope="module", autouse=True)
def without_forecast():
    """For modules that import it. The forecast takes longer to fit than a detector, and changes no score."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("reportgen.training.train.with_life_model", lambda detector, *_: detector)
        yield
