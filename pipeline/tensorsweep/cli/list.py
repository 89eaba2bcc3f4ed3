"""List the problems, with their sources, solvers, parameters and metrics."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("problem", nargs="?", help="only this problem, or a plug-in's file.py:NAME")
    parser.add_argument("name", nargs="?", help="show all that is said of this source or solver")


def main(arguments: argparse.Namespace) -> int:
    import inspect
    import textwrap
    from pathlib import Path

    from tensorsweep.problems.registry import problem_names
    from tensorsweep.sweep.config.json_schema import defaults
    from tensorsweep.sweep.config.mistakes import unknown
    from tensorsweep.sweep.config.plugins import find, load_problem

    for name in [arguments.problem] if arguments.problem else problem_names():
        problem, _ = load_problem(name, Path.cwd())
        groups = {"source": problem.sources, "solver": problem.solvers}
        if arguments.name and arguments.name not in {*problem.sources, *problem.solvers}:
            raise unknown("source or solver", arguments.name, [*problem.sources, *problem.solvers])
        print(f"{name}\n  metrics: {', '.join(problem.metrics)}")
        for kind, members in groups.items():
            for member in [key for key in members if arguments.name in (None, key)]:
                named = find(kind, member, members, Path.cwd())
                about = inspect.cleandoc(named.thing.__doc__ or "")
                print(f"  {kind} {member}: {about.partition(chr(10))[0]}")
                shown = [f"{key}={value}" for key, value in defaults(named).items()]
                indent = " " * 6
                print(
                    textwrap.fill(
                        " ".join(shown), 100, initial_indent=indent, subsequent_indent=indent
                    )
                )
                if arguments.name:
                    print(textwrap.indent(about.partition("\n")[2], indent))
                    for key, field in getattr(named.thing, "model_fields", {}).items():
                        print(f"{indent}{key}: {field.description or ''}")
        print()
    return 0
