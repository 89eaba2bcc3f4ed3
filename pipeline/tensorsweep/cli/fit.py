"""Fit one solver to all of an experiment's samples, and save the model with its maps."""

import argparse
from pathlib import Path

from tensorsweep.cli.arguments import add_config, add_level, axis_values


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_config(parser)
    parser.add_argument("experiment")
    parser.add_argument("solver")
    parser.add_argument("where", nargs="*", metavar="AXIS=VALUE", help="if there is a grid")
    parser.add_argument("--out", type=Path, required=True, metavar="FOLDER")
    add_level(parser)


def main(arguments: argparse.Namespace) -> int:
    import json
    from importlib.metadata import version

    from tensorsweep.errors import InputError
    from tensorsweep.problems.api import Context, Instance
    from tensorsweep.problems.registry import resolve
    from tensorsweep.problems.supervised.saved.export import saved_model, whole_study, write_maps
    from tensorsweep.results.atomic import replacing
    from tensorsweep.sweep.adapters.solver import find_solver
    from tensorsweep.sweep.config.values import described
    from tensorsweep.sweep.datasets.store import source_of
    from tensorsweep.sweep.execution.fitting.trial import Trial
    from tensorsweep.sweep.execution.replay import find_run

    out = arguments.out.absolute()
    if out.exists() and (out.is_file() or (any(out.iterdir()) and not _is_only_a_model(out))):
        raise InputError(f"{arguments.out} holds other things than a model; name a new folder")
    where = axis_values(arguments.where) | {"solver": arguments.solver}
    run = find_run(arguments.config, arguments.experiment, where, arguments.quick)
    options, setting, context = run.options, run.setting, Context(run.options.seed)
    study = whole_study(source_of(run.point, run.plan.folder), context)
    for note in filter(None, study.data["notes"].tolist()):
        print(note)

    trial = Trial(
        resolve(options.protocol)(), Instance(study.samples), context, options.folds, True, True
    )
    solver = find_solver(setting.solver, setting.adapter)
    (fit,), (chosen,) = trial.fit(solver, setting.parameters, setting.tune, setting.seeded)
    origin = {
        "experiment": arguments.experiment,
        "solver": arguments.solver,
        "parameters": described(setting.parameters),
        "chosen": described(chosen),
        "converged": bool(getattr(fit, "converged_", True)),
        "level": arguments.level,
        "seed": options.seed,
        "tensorsweep": version("tensorsweep"),
    }
    model = saved_model(fit, study, origin)
    with replacing(out) as draft:
        draft.mkdir(parents=True, exist_ok=True)
        write_maps(draft, fit, model, study, arguments.level)
        maps = model.description.maps = sorted(path.name for path in draft.iterdir())
        model.save(draft)
    print(f"Fitted {arguments.solver} to {len(study.samples):,} samples.")
    if chosen:
        print(f"It chose {json.dumps(origin['chosen'])}.")
    names = maps[:3] + ["…"] * (len(maps) > 3)
    print(f"Wrote {arguments.out}: {', '.join(['model.json', 'model.npz', *names])}")
    return 0


def _is_only_a_model(folder: Path) -> bool:
    """Whether replacing the folder would lose nothing but an earlier fit."""
    from tensorsweep.problems.supervised.saved.model import SavedModel

    if not (folder / "model.json").is_file():
        return False
    written = ["model.json", "model.npz", *SavedModel.load(folder).description.maps]
    return {path.name for path in folder.iterdir()} <= set(written)
