"""Whether the inputs that runs were seen to use are still as they were."""

from collections import defaultdict
from collections.abc import Collection
from fnmatch import filter as matching

from tensorsweep.sweep.identity.observed.inputs import ABSENT, described, state_of
from tensorsweep.sweep.ledger.records import Inputs, Outputs


class InputCheck:
    """Looks at each input once. A change that a plug-in made to its own file does not count."""

    def __init__(self) -> None:
        self.inputs: dict[str, Inputs] = {}
        self.outputs: list[Outputs] = []
        self.own_states: dict[str, dict[str, set[str]]] = defaultdict(dict)
        """By file and state, the states that differ from it only by what plug-ins wrote."""
        self._present: dict[str, str] = {}
        self._changes: dict[str, frozenset[str]] = {"": frozenset()}

    def add_outputs(self, outputs: Outputs) -> None:
        self.outputs.append(outputs)
        for name, states in outputs.states.items():
            known = self.own_states[name]
            # All histories may start from an absent file, which does not make them one.
            joined = set(states).union(*(known.get(k, ()) for k in states if k != ABSENT))
            known.update(dict.fromkeys(joined - {ABSENT}, joined))

    def trust(self, inputs: str) -> None:
        """Take inputs that have just been observed as current, until `look_again`."""
        self._changes[inputs] = frozenset()

    def look_again(self) -> None:
        self._present, self._changes = {}, {"": frozenset()}

    def changes(self, inputs: str) -> frozenset[str]:
        """What differs now, in words."""
        chain, link = [], inputs
        while link not in self._changes and link in self.inputs:
            chain.append(self.inputs[link])
            link = chain[-1].earlier
        found = self._changes.get(link, frozenset(["a damaged line of the ledger"]))
        for entry in reversed(chain):
            if differing := [described(k) for k, state in entry.states if self._differs(k, state)]:
                found = found.union(differing)
            self._changes[entry.id] = found
        return found

    def outputs_of(self, observed: Collection[Inputs], written: Collection[str]) -> Outputs:
        """What a sweep that used the `observed` inputs has done to those that it also wrote."""
        seen: dict[str, set[str]] = defaultdict(set)
        for name, state in self._present.items():
            seen[name].add(state)
        for name, state in (pair for entry in observed for pair in entry.states):
            seen[name].add(state)
        paths = [name.partition(" ")[2] for name in written]
        listings = [name for name in seen if name.startswith("listing ")]
        changed = [k for k in listings if matching(paths, k.partition(" ")[2].replace("**/", "*"))]
        names = [*seen.keys() & written, *changed]
        return Outputs({name: sorted({*seen[name], state_of(name)}) for name in names})

    def _differs(self, name: str, state: str) -> bool:
        if name not in self._present:
            self._present[name] = state_of(name)
        present, own = self._present[name], self.own_states.get(name, {})
        if present == ABSENT:  # a plug-in makes its own file again
            return state != ABSENT and state not in own
        return present != state and state not in own.get(present, ())
