"""Run the benchmarks and print one Markdown table for each."""

import argparse
import importlib
import pkgutil

from threadpoolctl import threadpool_limits

import benchmarks


def main() -> None:
    modules = {info.name for info in pkgutil.iter_modules(benchmarks.__path__)}
    names = sorted(modules - {"harness", "__main__", "calibration", "conclusions", "row_ridge"})
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument(
        "names",
        nargs="*",
        help=f"any of {', '.join(names)} (default: all); NAME:PART runs only its PART_rows",
    )
    parser.add_argument("--large", action="store_true", help="add the tenfold sizes")
    arguments = parser.parse_args()
    for name in arguments.names or names:
        family, _, part = name.partition(":")
        module = importlib.import_module(f"benchmarks.{family}")
        rows = getattr(module, f"{part}_rows" if part else "rows")
        print(f"\n### {name}\n\n| What | Input | Ours, s | Beside | Its time, s | Ratio | Notes |")
        print("|---|---|--:|---|--:|--:|---|")
        with threadpool_limits(1):
            for row in rows(arguments.large):
                print(
                    f"| {row.subject} | {row.case} | {row.seconds:.3g} | {row.peer} "
                    f"| {row.peer_seconds:.3g} | {row.seconds / row.peer_seconds:.3g} "
                    f"| {row.note} |",
                    flush=True,
                )


if __name__ == "__main__":
    main()
