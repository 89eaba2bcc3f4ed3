"""Apply a model that `fit` saved to new samples, and write a table of its predictions."""

import argparse
import sys
from pathlib import Path

from tensorsweep.cli.arguments import add_level


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("model", type=Path, metavar="FOLDER", help="what `fit` wrote")
    parser.add_argument(
        "x", type=Path, metavar="X", help="an array, a folder, or one sample's file"
    )
    parser.add_argument("--out", type=Path, metavar="FILE.csv", help="default: standard output")
    parser.add_argument("--covariates", type=Path, metavar="TABLE", help="with the fit's columns")
    parser.add_argument("--key", help="the variable, in a file of several")
    for option in ("--subject", "--pattern", "--sample-axis"):
        parser.add_argument(option, help="as in the config; by default that of the fit")
    add_level(parser)


def main(arguments: argparse.Namespace) -> int:
    import pandas as pd

    from tensorsweep.data.files import DataFile
    from tensorsweep.errors import InputError
    from tensorsweep.problems.supervised.saved.model import SavedModel
    from tensorsweep.problems.supervised.saved.new_samples import read_new
    from tensorsweep.report.tables.formats import to_csv

    out, table = arguments.out, arguments.covariates
    if out and out.resolve() in [path.resolve() for path in (arguments.x, table) if path]:
        raise InputError(f"--out would overwrite the input {out}")
    model = SavedModel.load(arguments.model)
    options = {name: getattr(arguments, name) for name in ("subject", "pattern", "sample_axis")}
    if (options["sample_axis"] or "").isdigit():
        options["sample_axis"] = int(options["sample_axis"])
    new = read_new(model, DataFile(path=arguments.x, key=arguments.key), table, **options)
    columns = model.predict(new.X, new.covariates, arguments.level)
    text = to_csv(pd.DataFrame({"sample": new.names, **columns}), "")
    for note in new.notes:
        print(note, file=sys.stderr)
    if out is None:
        print(text, end="")
        return 0
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
        out.write_text(text, encoding="utf-8", newline="")
    except OSError as error:
        raise InputError(f"{out} cannot be written: {error.strerror}") from error
    print(f"Wrote {len(new.names):,} predictions to {out}.")
    return 0
