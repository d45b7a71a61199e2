"""The command line and the estimators read a size alike."""

import pytest

from fastpca.cli.arguments import parse
from fastpca.planning import Settings


def from_the_command_line(text):
    return parse(["fit", "x.csv", "--memory-limit", text]).memory_limit


@pytest.mark.parametrize(
    "text, size", [("2GB", 2 * 10**9), (" 512 MiB", 2**29), ("1.5k", 1500), ("70", 70)]
)
def test_sizes(text, size):
    assert from_the_command_line(text) == size
    assert Settings(memory_limit=text).memory_bytes == size
    assert Settings(memory_limit=float(size)).memory_bytes == size


@pytest.mark.parametrize("text", ["", "0", "0.5B", "2 GBs", "lots"])
def test_what_is_no_size(text, capsys):
    with pytest.raises(SystemExit):
        from_the_command_line(text)
    assert "is not a size" in capsys.readouterr().err
    with pytest.raises(ValueError, match="memory_limit"):
        Settings(memory_limit=text)
