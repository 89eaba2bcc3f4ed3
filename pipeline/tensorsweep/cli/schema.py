"""Print the config's JSON Schema, with which an editor completes and checks a config."""

import argparse
import json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def main(arguments: argparse.Namespace) -> int:
    from tensorsweep.sweep.config.json_schema import schema

    print(json.dumps(schema(), indent=1))
    return 0
