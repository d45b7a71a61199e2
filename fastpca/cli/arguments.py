"""The commands and their flags."""

from argparse import ArgumentParser, ArgumentTypeError, BooleanOptionalAction
from contextlib import suppress
from pathlib import Path
from typing import Any

FORMATS = ".csv, .tsv, .xlsx, .parquet or .npy"
SOLVERS = "covariance_eigh, gram_eigh, full, randomized, lanczos, arpack, power or gradient"
MANY: dict[str, Any] = {"nargs": "+", "action": "extend", "metavar": "COL"}


def parser() -> ArgumentParser:
    root = ArgumentParser(prog="fastpca", description="Principal component analysis of a file.")
    commands = root.add_subparsers(title="commands", dest="command", required=True)

    def command(name: str, module: str, summary: str) -> ArgumentParser:
        sub = commands.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        sub.set_defaults(module=module)
        return sub

    _fit(command("fit", "fit", "Find the components of a table or a matrix."))
    _apply(command("transform", "apply", "Write the scores of rows under a saved model."))
    _apply(command("reconstruct", "apply", "Write rows as a saved model's components keep them."))
    command("backends", "backends", "List the backends, and check each against NumPy.")
    return root


def _fit(parser: ArgumentParser) -> None:
    _data(parser)
    add = parser.add_argument_group("analysis").add_argument
    add(
        "-k",
        "--components",
        type=_count,
        metavar="K",
        help="a count, a share of the variance such as 0.95, mle or gavish-donoho (default: all)",
    )
    add("--scale", action="store_true", help="divide each column by its standard deviation")
    add("--whiten", action="store_true", help="give the scores unit variance")
    add("--missing", choices=["drop", "mean", "em"], help="drop such rows, or fill the cells")
    add("--solver", default="auto", metavar="S", help=SOLVERS)
    add = parser.add_argument_group("output").add_argument
    add("--scores", type=Path, metavar="FILE", help=f"each row's scores: {FORMATS}")
    add("--loadings", type=Path, metavar="FILE", help="each column's loadings, likewise")
    add("--model", type=Path, metavar="FILE", help="the model, for transform and reconstruct")
    add("--report", type=Path, metavar="FILE.html", help="plots and tables on one page")
    add("--json", action="store_true", help="print the fitted attributes as one JSON object")
    add = _columns(parser)
    add("--columns", **MANY, help="analyse just these: names, or ranges such as Jan:Dec")
    add("--exclude", **MANY, help="set these aside")
    add("--include", **MANY, help="analyse these, although they look like identifiers or text")
    _shared(parser)


def _apply(parser: ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="MODEL", help="a file from fit --model")
    _data(parser)
    parser.add_argument("-o", "--output", type=Path, required=True, metavar="FILE", help=FORMATS)
    parser.add_argument("--missing", choices=["drop"], help="drop rows that have missing cells")
    _columns(parser)
    _shared(parser)


def _data(parser: ArgumentParser) -> None:
    parser.add_argument(
        "data",
        nargs="+",
        metavar="DATA",
        help="CSV, TSV, text, xlsx, Parquet, npy, npz, HDF5, h5ad, Zarr or safetensors",
    )


def _columns(parser: ArgumentParser) -> Any:
    add = parser.add_argument_group("columns").add_argument
    add("--label", metavar="COL", help="the column that puts rows into groups")
    add("--row-names", metavar="COL", help="the column that names the rows")
    return add


def _shared(parser: ArgumentParser) -> None:
    add = parser.add_argument_group("reading", "Each overrides a guess.").add_argument
    add("--header", action=BooleanOptionalAction, help="whether the table starts with headings")
    rows: dict[str, Any] = {"type": _rows, "action": "extend", "metavar": "ROWS"}
    add("--skip-rows", **rows, help="leave out rows, counted from 1: 2 or 1-3,40")
    add("--keep-rows", **rows, help="analyse rows that look like headings or totals")
    add("--na", action="append", metavar="TEXT", help="another spelling of a missing cell")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--delimiter", metavar="D", help="a character, or tab, or space for any run of blanks")
    add("--encoding", metavar="NAME", help="such as utf-8, cp1250 or gbk")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add("--key", metavar="NAME", help="the array in a file that holds several")
    add = parser.add_argument_group("computing").add_argument
    add("--backend", default="auto", choices=["auto", "numpy", "numba", "cupy"])
    add("--memory-limit", metavar="SIZE", help="of working memory, such as 2GB")
    add("--progress", action=BooleanOptionalAction, default="auto", help="default: on a terminal")


def _count(text: str) -> int | float | str:
    for kind in (int, float):
        with suppress(ValueError):
            return kind(text)
    return text


def _rows(text: str) -> list[int]:
    try:
        spans = [[int(end) for end in part.split("-", 1)] for part in text.split(",")]
        if all(1 <= span[0] <= span[-1] for span in spans):
            return [row for span in spans for row in range(span[0], span[-1] + 1)]
    except ValueError:
        pass
    raise ArgumentTypeError(f"{text!r} is not a list of rows from 1, such as 2 or 1-3,40")
