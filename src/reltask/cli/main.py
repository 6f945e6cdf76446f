"""The options of the `reltask` command. What runs them is imported later, so that `--help` is quick."""

import argparse
import io
import sys
from collections.abc import Sequence
from importlib import import_module
from typing import Any

from reltask.support.errors import UserError

# An option is its usage and its help. One that is left out gets the default of the Python interface.
_FORMATS = "CSV, TSV, either one gzipped, Parquet, xlsx or Stata"
_MODEL = {"model": "the model.json that `reltask fit` wrote"}
_TRUST = {"--trust COL ...": "columns that a question was asked about, and that are right as they are"}
_FIT = {
    "table": f"{_FORMATS}, with the rows of all tasks",
    "--task COL": "column that names each row's task (default: task)",
    "--label COL": "column with each row's class or number (default: label)",
    "--target NAME": "task to learn; its rows with no label get predicted",
    "--all-tasks": "fit a model for every task; --target is then optional",
    "--out DIR": "folder for the model, tables and report",
    "--quiet": "show no progress",
}
_COLUMNS = {
    "--outcome KIND": "class or number (default: a number if it has over 100 values)",
    "--positive CLASS": "needed for two classes unless they are like yes/no; of more, one against the rest",
    "--item COL": "column whose value never stands on both sides of a split (default: item)",
    "--task-columns COL ...": "in place of --task and --label: one column of labels for each task",
    "--features COL ...": "use only these columns, and those named with their kind",
    "--ignore COL ...": "columns to leave out",
    "--text COL ...": "columns of free text",
    "--categorical COL ...": "columns to take as categories, such as numeric codes",
    "--numeric COL ...": "columns to take as numbers, with no code such as 999 guessed",
}
_METHOD = {
    "--method NAME": "adaptive (default), hierarchical, rsm, tcm, all_together or single_task",
    "--text-model NAME": "a sentence-embedding model, by hub name or folder; needs the extra `text`",
    "--recall P": "save the threshold that is expected to catch this share of the positive class",
    "--folds N": "of cross-validation; 0 skips it (default: 5)",
    "--seed N": "for the folds and the fit (default: 0)",
}
_FILE = {
    "--encoding NAME": "needed for any but UTF-8, UTF-16 and Windows-1252",
    "--separator MARK": "one of , ; | tab space (default: detected)",
    "--decimal MARK": "the decimal mark: . or , (default: detected)",
    "--sheet NAME": "the sheet of a workbook (default: all with the columns)",
    "--missing CODE ...": "more codes of a missing value; COL=CODE for one column",
}
_PREDICT = {
    "table": f"{_FORMATS}; columns are matched by name",
    "--out FILE.csv": "gets one row for each of the table's",
    "--keep COL ...": "columns to copy to the output",
    "--threshold P": "predict the positive class from this probability on (default: the saved one, or 0.5)",
}
_EVALUATE = {
    "table": f"{_FORMATS}, with labelled rows that the model has not seen",
    "--label COL": "column with each row's label (default: as in the fit)",
    "--target NAME": "score only this task's rows (default: the model's own task, or all)",
    "--threshold P": "as in `reltask predict`",
    "--out FILE.csv": "also write the scores there",
}
_ADAPT = {
    "table": f"{_FORMATS}, with all the new task's labels so far",
    "--out DIR": "folder for the new model and its predictions",
    "--label COL": "column with each row's label (default: as in the fit)",
    "--target NAME": "the new task, if the table has several",
    "--recall P": "as in `reltask fit` (default: the share that the model was fitted for, if any)",
}
_COMPARE = {
    "results": "a results folder of the workflow; the exit status is 0 only if all that both hold agrees",
    "other ?": "another one (default: the published reference)",
}
_MODULES = {"init": "init", "compare": "compare"}  # any other command is in `tables`
_SUMMARIES = {
    "fit": "Fit your table, and report whether the other tasks helped.",
    "predict": "Predict new rows with a fitted model.",
    "evaluate": "Score a fitted model on fresh labelled rows.",
    "adapt": "Fit a saved model to a new task, from that task's rows alone.",
    "compare": "Set a results folder against another, or against the published reference.",
    "init": "Lay out the Snakefile, config and workflow in a folder.",
}
_USAGES = {
    "fit": "%(prog)s TABLE --task COL --label COL --target NAME --out DIR [options]",
    "predict": "%(prog)s MODEL TABLE --out FILE.csv [options]",
    "evaluate": "%(prog)s MODEL TABLE [options]",
    "adapt": "%(prog)s MODEL TABLE --out DIR [options]",
}
_GROUPS = {
    "fit": {"the fit": _FIT, "columns": _COLUMNS | _TRUST, "model": _METHOD, "file": _FILE},
    "predict": {"the prediction": _MODEL | _PREDICT | _TRUST, "file": _FILE},
    "evaluate": {"the rows": _MODEL | _EVALUATE | _TRUST, "file": _FILE},
    "adapt": {"the new task": _MODEL | _ADAPT | _TRUST, "file": _FILE},
    "compare": {"the folders": _COMPARE},
    "init": {"where": {"folder": "made if missing; no file in it is replaced"}},
}


def main(argv: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a task's name may not fit the terminal's encoding
    options = vars(_parser().parse_args(argv))
    command = options.pop("command")
    try:
        module = import_module(f"reltask.cli.{_MODULES.get(command, 'tables')}")
        return getattr(module, command)(**options) or 0
    except BrokenPipeError:  # as in `reltask fit ... | head`; the files are written before any summary
        return int(command == "compare")  # whose status says that the folders agree
    except (UserError, OSError) as error:
        print(f"reltask {command}: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130


class _Version(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from importlib.metadata import version  # alone slower than all of --help

        print(f"reltask {version('reltask')}")
        parser.exit()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="reltask",
        description="Learn a task that has few labels from other tasks, of which only a part is relevant.",
        epilog="`reltask COMMAND --help` lists a command's options.",
    )
    parser.add_argument(
        "--version", action=_Version, nargs=0, default=argparse.SUPPRESS, help="show the version"
    )
    commands = parser.add_subparsers(dest="command", required=True, title="commands", metavar="COMMAND")
    for name, summary in _SUMMARIES.items():
        command = commands.add_parser(name, help=summary, description=summary, usage=_USAGES.get(name))
        for title, options in _GROUPS[name].items():
            group = command.add_argument_group(title, argument_default=argparse.SUPPRESS)
            for option, text in options.items():
                how = _how_to_parse(*option.split())
                if option.startswith("--out") and option in _USAGES[name]:
                    how["required"] = True
                group.add_argument(option.split()[0], help=text, **how)
    return parser


def _how_to_parse(flag: str, value: str = "", more: str = "") -> dict[str, Any]:
    """The arguments of `add_argument` for the words of a usage, such as `--text COL ...`."""
    if not flag.startswith("--"):
        return {"metavar": flag.upper(), "nargs": value or None}
    if not value:
        return {"action": "store_true"}
    if more:
        return {"metavar": value, "action": "extend", "nargs": "+"}
    return {"metavar": value, "type": {"N": int, "P": float}.get(value, str)}
