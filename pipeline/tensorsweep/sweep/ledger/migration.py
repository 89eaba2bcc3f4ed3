"""Recognise the parts in a ledger of format 1, whose records are otherwise read as they are.

Format 1 named a built-in by its module and a plug-in by its file's name alone, and hashed those
names into each part's `spec`.
"""

from collections import defaultdict
from pathlib import Path

from tensorsweep.sweep.config.values import digest, text
from tensorsweep.sweep.ledger.records import Part
from tensorsweep.sweep.ledger.segments import Ledger

_PROTOCOLS = {
    "tensorsweep:Supervised": "tensorsweep.problems.regression.protocol:Regression",
    "tensorsweep:Classification": "tensorsweep.problems.classification.protocol:Classification",
    "tensorsweep:PhaseRetrieval": "tensorsweep.problems.phase_retrieval.protocol:PhaseRetrieval",
    "tensorsweep:DictionaryLearning": "tensorsweep.problems.dictionary.protocol:DictionaryLearning",
    "tensorsweep:Denoising": "tensorsweep.problems.denoising.protocol:Denoising",
}


class ReleasedParts:
    def __init__(self, ledger: Ledger) -> None:
        self._parts: dict[tuple[str, str], list[Part]] = defaultdict(list)
        for part in ledger.parts.values():
            if part.defaults is None:
                self._parts[_request(part)].append(part)

    def versions(self, part: Part, protocol: str | None) -> list[Part]:
        """Those that ask for the same as `part`: a setting, or a data point under `protocol`."""
        found = self._parts.get(_request(part), []) if self._parts else []
        if protocol is None or not found:
            return found
        data, seed = part.parameters["data"], part.parameters["seed"]
        protocol = _PROTOCOLS.get(protocol) or Path(protocol).name
        return [old for old in found if old.spec == digest(old.name, data, seed, protocol)]


def _request(part: Part) -> tuple[str, str]:
    where, _, name = part.name.rpartition(":")
    where = "tensorsweep" if where.startswith("tensorsweep.") else Path(where).name
    return f"{where}:{name}", text(part.parameters)
