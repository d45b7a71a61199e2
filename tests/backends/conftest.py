import pytest


@pytest.fixture
def cupy():
    return pytest.importorskip("cupy")


@pytest.fixture
def double(cupy):
    """The simulated card, which is put back as it was."""
    if "is_double" not in vars(cupy):
        pytest.skip("needs the test double")
    from tests.cupy_double import card

    before = dict(vars(card))
    yield card
    vars(card).update(before)


@pytest.fixture
def hardware(cupy):
    if "is_double" in vars(cupy):
        pytest.skip("needs hardware")
