import pytest

from fastpca.cli import main


@pytest.fixture
def run(capsys):
    def run(command, status=0):
        returned, printed = main(command.split()), capsys.readouterr()
        assert returned == status, printed.err
        return printed.err if status else printed.out

    return run
