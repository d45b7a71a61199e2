"""The commands and their flags."""

import sys
from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction, Namespace
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
from pathlib import Path
from typing import get_args

from .. import __version__
from .._utils.choices import BackendName, CountRule, ScaleRule, SolverName
from .._utils.sizes import parse_bytes

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx", ".parquet", ".npy")
FORMATS = ", ".join(TABLE_SUFFIXES)
COUNT_RULES = " or ".join(get_args(CountRule))
STANDARD = "standard"
UNSCALED = "none"
SCALES = (STANDARD, *get_args(ScaleRule), UNSCALED)


def parse(argv: Sequence[str] | None) -> Namespace:
    """`--scale` takes the next word only if that is a rule, since it may be a file's name."""
    words = list(sys.argv[1:] if argv is None else argv)
    for at, (word, following) in enumerate(pairwise([*words, ""])):
        if word == "--scale" and following not in SCALES:
            words[at] = f"--scale={STANDARD}"
    return _make_parser().parse_args(words)


def _make_parser() -> ArgumentParser:
    root = ArgumentParser(prog="fastpca", description="Principal component analysis of a file.")
    root.add_argument("--version", action="version", version=f"fastpca {__version__}")
    commands = root.add_subparsers(title="commands", dest="command", required=True)

    def command(name: str, module: str, summary: str) -> ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        parser.set_defaults(module=module)
        return parser

    _add_fit(command("fit", "fit", "Find the components of a table or a matrix."))
    _add_apply(command("transform", "apply", "Write the scores of rows under a saved model."))
    _add_apply(
        command("reconstruct", "apply", "Write rows as a saved model's components keep them.")
    )
    command("backends", "backends", "List the backends, and check each against NumPy.")
    return root


def _add_fit(parser: ArgumentParser) -> None:
    _add_data(parser)
    _add_analysis(parser)
    _add_outputs(parser)
    _add_columns(parser, choosing=True)
    _add_reading(parser)
    _add_computing(parser)


def _add_apply(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from fit --model")
    _add_data(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=FORMATS)
    parser.add_argument("--missing", choices=["drop"], help="drop rows that have missing cells")
    _add_storage(parser.add_argument)
    parser.set_defaults(columns=None)  # the model chooses them
    _add_columns(parser, choosing=False)
    _add_reading(parser)
    _add_computing(parser)


def _add_data(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="+",
        metavar="DATA",
        help="CSV, text, Excel, ods, Parquet, npy, npz, HDF5, h5ad, Zarr, safetensors or PLINK",
    )


def _add_analysis(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("analysis").add_argument
    add(
        "-k",
        "--components",
        type=_count,
        metavar="K",
        help=f"a count, a share of the variance such as 0.95 or 95%%, {COUNT_RULES} (default: "
        "all, or 10 for genotypes)",
    )
    add(
        "--scale",
        nargs="?",
        choices=SCALES,
        help="divide each column by its standard deviation, by the root of that (pareto), or by "
        "that of its allele frequency (hwe, the default for genotypes)",
    )
    add("--no-center", dest="center", action="store_false", help="leave the columns' means in")
    add("--whiten", action="store_true", help="give the scores unit variance")
    add("--missing", choices=["drop", "mean", "em"], help="drop such rows, or fill the cells")
    add("--solver", default="auto", choices=get_args(SolverName), metavar="S", help="%(choices)s")


def _add_outputs(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("output").add_argument
    add("--scores", type=Path, metavar="FILE", help=f"each row's scores: {FORMATS}")
    add("--loadings", type=Path, metavar="FILE", help="each column's loadings, likewise")
    add("--model", type=Path, metavar="FILE", help="the model, for transform and reconstruct")
    add("--report", type=Path, metavar="FILE.html", help="plots and tables on one page")
    add("--eigenvec", type=Path, metavar="OUT", help="OUT.eigenvec and OUT.eigenval, as of plink2")
    _add_storage(add)
    add("--json", action="store_true", help="print the fitted attributes as one JSON object")


def _add_storage(add: Callable[..., object]) -> None:
    add(
        "--vector-column",
        metavar="NAME",
        help="write the rows' results as one Parquet column of lists, and keep every other column",
    )
    add("--dtype", choices=["float16", "float32", "float64"], help="of those, in .parquet or .npy")


def _add_columns(parser: ArgumentParser, choosing: bool) -> None:
    add = parser.add_argument_group("columns").add_argument
    add("--label", metavar="COL", help="the column that puts rows into groups")
    add("--row-names", metavar="COL", help="the column that names the rows")
    add_list = partial(add, nargs="+", action="extend", metavar="COL")
    if choosing:
        add_list("--columns", help="analyse just these: names, or ranges such as Jan:Dec")
    add_list("--exclude", default=[], help="set these aside")
    add_list(
        "--include", default=[], help="analyse these, although they look like identifiers or text"
    )


def _add_reading(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading", "Each overrides a guess.").add_argument
    add_rows = partial(add, type=_rows, action="extend", default=[], metavar="ROWS")
    add("--header", action=BooleanOptionalAction, help="whether the table starts with headings")
    add_rows("--skip-rows", help="leave out rows, counted from 1: 2 or 1-3,40")
    add_rows("--keep-rows", help="analyse rows that look like headings or totals")
    add(
        "--na",
        action="append",
        default=[],
        metavar="TEXT",
        help="another spelling of a missing cell",
    )
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--delimiter", metavar="D", help="a character, or tab, or space for any run of blanks")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1250 or gbk")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--transpose", action="store_true", help="the file has a sample in each column")
    add("--key", metavar="NAME", help="the array in a file that holds several")


def _add_computing(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("computing").add_argument
    add("--backend", default="auto", choices=get_args(BackendName))
    add("--memory-limit", type=_size, metavar="SIZE", help="of working memory, such as 2GB")
    add("--progress", action=BooleanOptionalAction, default="auto", help="default: on a terminal")


def _count(text: str) -> int | float | str:
    """A value for `n_components`."""
    if text in get_args(CountRule):
        return text
    if text.isdecimal():
        return int(text)
    with suppress(ValueError):
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 < share < 1:
            return share
    raise ArgumentTypeError(
        f"{text!r} is not a count, a share of the variance such as 0.95 or 95%, {COUNT_RULES}. "
        "Leave it out for all components"
    )


def _size(text: str) -> int:
    """In bytes, which reading and writing are held to as well as the fit."""
    size = parse_bytes(text)
    if size is None:
        raise ArgumentTypeError(f"{text!r} is not a size, such as 2GB or 512MiB")
    return size


def _rows(text: str) -> list[int]:
    rows: list[int] = []
    for span in text.split(","):
        first, dash, last = span.partition("-")
        if not dash:
            last = first
        are_numbers = first.strip().isdecimal() and last.strip().isdecimal()
        if not are_numbers or not 1 <= int(first) <= int(last):
            raise ArgumentTypeError(f"{text!r} is not a list of rows from 1, such as 2 or 1-3,40")
        rows += range(int(first), int(last) + 1)
    return rows
