"""Compute one run again in this process, for a debugger. Nothing is recorded."""

import argparse
from pathlib import Path

from tensorsweep.cli.arguments import add_config, axis_values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("experiment")
    parser.add_argument(
        "where", nargs="*", metavar="AXIS=VALUE", help="solver=tpgd replicate=3 ..."
    )
    parser.add_argument("--save", type=Path, metavar="FILE.npz", help="write the estimate here")
    parser.add_argument("--pdb", action="store_true", help="enter the debugger on an exception")


def main(arguments: argparse.Namespace) -> int:
    import pdb
    import traceback
    from tempfile import TemporaryDirectory

    from tensorsweep.results.packs import pack
    from tensorsweep.sweep.execution.replay import find_run
    from tensorsweep.sweep.identity.observed.observer import use_fresh_numba_cache

    where = axis_values(arguments.where)
    kernels = TemporaryDirectory()
    use_fresh_numba_cache(kernels.name)
    chosen = find_run(arguments.config, arguments.experiment, where, arguments.quick)
    try:
        run, arrays, *_ = chosen.compute()
    except Exception:
        traceback.print_exc()
        if arguments.pdb:
            pdb.post_mortem()
        return 1
    print(f"status: {run.status}\nseconds: {run.seconds:.3g}\niterations: {run.iterations}")
    recorded = chosen.options.values(chosen.recorded) if chosen.recorded else {}
    for name, value in chosen.options.values(run).items():
        same = "as recorded" if recorded.get(name) == value else f"recorded: {recorded.get(name)}"
        print(f"{name}: {value}" + (f" ({same})" if recorded else ""))
    for name, failure in chosen.options.failures(run).items():
        print(f"{name} failed: {failure}")
    for name, value in (run.chosen or {}).items():
        print(f"chosen_{name}: {value}")
    if arguments.save and arrays:
        arguments.save.write_bytes(pack(arrays()))
    return 0
