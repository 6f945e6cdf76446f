"""The `reltask` command. Each subcommand is imported only when it runs, so that `--help` is quick."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from reltask.support.errors import UserError
from reltask.tables.methods import METHODS

_MOST_FOLDS = 100
_TABLE_HELP = "CSV, TSV, either one gzipped, Parquet, xlsx or Stata"
_TRUST_HELP = "columns that a question was asked about, and that are right as they are"


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a task's name may not fit the terminal's encoding
    arguments = _parser().parse_args(argv)
    try:
        import_module(f"reltask.cli.{arguments.command}").run(arguments)
    except BrokenPipeError:  # as in `reltask fit ... | head`; the files are written before any summary
        return 0
    except (UserError, OSError) as error:
        print(f"reltask {arguments.command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reltask",
        description="Learn a task that has few labels from other tasks, of which only a part is relevant.",
        epilog="`reltask COMMAND --help` lists a command's options.",
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="show the version and exit")
    commands = parser.add_subparsers(dest="command", required=True, title="commands", metavar="COMMAND")
    for name, summary, add_options in [
        ("fit", "fit your table, and report whether the other tasks helped", _add_fit_options),
        ("predict", "predict new rows with a fitted model", _add_predict_options),
        ("adapt", "fit a saved model to a new task, from that task's rows alone", _add_adapt_options),
        ("init", "lay out the Snakefile, config and workflow in a folder", _add_init_options),
    ]:
        add_options(
            commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        )
    return parser


def _add_fit_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s TABLE --task COL --label COL --target NAME --out DIR [options]"
    parser.epilog = (
        "Example: reltask fit clinics.csv --task clinic --label readmitted --target harbour --out fitted"
    )
    add = parser.add_argument
    add("table", type=Path, metavar="TABLE", help=f"{_TABLE_HELP}, with the rows of all tasks")
    add("--task", default="task", metavar="COL", help="column that names each row's task (default: task)")
    add("--label", default="label", metavar="COL", help="column with each row's class (default: label)")
    add("--target", metavar="NAME", help="task to learn; its rows with no label get predicted")
    add("--all-tasks", action="store_true", help="fit a model for every task; --target is then optional")
    add("--out", required=True, type=Path, metavar="DIR", help="folder for the model, tables and report")
    add("--quiet", action="store_true", help="show no progress")

    add = parser.add_argument_group(
        "columns", "Any column not named is recognised by its name and its cells."
    ).add_argument
    add(
        "--positive",
        metavar="CLASS",
        help="the positive class, unless labels are like yes/no; of three or more, against the rest",
    )
    add(
        "--item",
        metavar="COL",
        help="column whose value never stands on both sides of a split (default: item)",
    )
    for name, summary in [
        ("--task-columns", "in place of --task and --label: one column of labels for each task"),
        ("--features", "use only these columns, and those named with their kind"),
        ("--ignore", "columns to leave out"),
        ("--text", "columns of free text"),
        ("--categorical", "columns to take as categories, such as numeric codes"),
        ("--numeric", "columns to take as numbers, with no code such as 999 guessed"),
        ("--trust", _TRUST_HELP),
    ]:
        add(name, action="extend", nargs="+", default=[], metavar="COL", help=summary)

    add = parser.add_argument_group("model").add_argument
    add(
        "--method",
        choices=METHODS,
        default="adaptive",
        metavar="NAME",
        help="%(choices)s (default: adaptive)",
    )
    add(
        "--text-model",
        metavar="NAME",
        help="a sentence-embedding model, by hub name or folder; needs the extra `text`",
    )
    add("--folds", type=_folds, default=5, metavar="N", help="of cross-validation; 0 skips it (default: 5)")
    add("--seed", type=_seed, default=0, metavar="N", help="for the folds and the fit (default: 0)")
    _add_file_options(parser)


def _add_predict_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL TABLE --out FILE.csv [options]"
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="the model.json that `reltask fit` wrote")
    add("table", type=Path, metavar="TABLE", help=f"{_TABLE_HELP}; columns are matched by name")
    add("--out", required=True, type=Path, metavar="FILE.csv", help="gets one row for each of the table's")
    add("--keep", action="extend", nargs="+", default=[], metavar="COL", help="columns to copy to the output")
    add("--threshold", type=float, metavar="P", help="predict the positive class from this probability on")
    _add_new_rows_options(parser)


def _add_adapt_options(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s MODEL TABLE --out DIR [options]"
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL", help="the model.json that `reltask fit` wrote")
    add("table", type=Path, metavar="TABLE", help=f"{_TABLE_HELP}, with all the new task's labels so far")
    add("--out", required=True, type=Path, metavar="DIR", help="folder for the new model and its predictions")
    add("--label", metavar="COL", help="column with each row's class (default: as in the fit)")
    add("--target", metavar="NAME", help="the new task, if the table has several")
    _add_new_rows_options(parser)


def _add_new_rows_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--trust", action="extend", nargs="+", default=[], metavar="COL", help=_TRUST_HELP)
    _add_file_options(parser)


def _add_init_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=Path, metavar="DIR", help="made if missing; no file in it is replaced")


def _add_file_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("file", "All are detected by default.").add_argument
    add("--encoding", metavar="NAME", help="needed for any but UTF-8, UTF-16 and Windows-1252")
    add("--separator", choices=[",", ";", "|", "tab", "space"], metavar="MARK", help="one of , ; | tab space")
    add("--decimal", choices=[".", ","], metavar="MARK", help="the decimal mark: . or ,")
    add("--sheet", metavar="NAME", help="the sheet of a workbook")
    add(
        "--missing",
        action="extend",
        nargs="+",
        default=[],
        metavar="CODE",
        help="more codes of a missing value; COL=CODE for one column of numbers",
    )


def _folds(text: str) -> int:
    if not text.isdecimal() or int(text) == 1 or int(text) > _MOST_FOLDS:
        raise argparse.ArgumentTypeError(f"must be 0, or a whole number from 2 to {_MOST_FOLDS}")
    return int(text)


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"must be a whole number from 0 to {2**32 - 1}")
    return int(text)


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # alone slower than all of --help

        print(f"reltask {version('reltask')}")
        parser.exit()
