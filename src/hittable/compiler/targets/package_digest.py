"""Hashing the package's modules as they are in memory, so that neither an edit nor a monkeypatch goes unnoticed."""

import hashlib
import operator
import sys
from collections.abc import Iterable

from hittable.compiler.targets.description import Description, IndescribableError

_PROCESS_STATE = {
    "hittable.compiler.codegen.checks": {"_checks"},
    "hittable.compiler.objects.batch": {"_tables"},
    "hittable.compiler.targets.background": {"_started"},
    "hittable.compiler.targets.cache": {"_room"},
    "hittable.compiler.targets.description": {"_summaries"},
    "hittable.compiler.targets.index": {"_package"},
    "hittable.compiler.targets.kernels": {"_known"},
    "hittable.compiler.targets.status": {"_KEY", "_set"},
    "hittable.fields.attributes": {"_arrays"},
    "hittable.fields.staleness": {"_watched"},
    "hittable.images.image_table": {"_recent"},
    "hittable.wavefront.lights.mesh_emitters": {"_cache"},
}
"""The globals that differ from process to process, and play no part in translation."""


class _Module:
    """A module's digest, the modules that it refers to, and what it held when that was computed."""

    def __init__(self, name: str) -> None:
        self._description = description = Description(name)
        self.digest = description.digest(description.of_members(vars(sys.modules[name]), _PROCESS_STATE.get(name, ())))
        self.references, self._state = description.modules, description.state()

    def is_untouched(self) -> bool:
        (objects, arrays), (old_objects, old_arrays) = self._description.state(), self._state
        return (
            arrays == old_arrays and len(objects) == len(old_objects) and all(map(operator.is_, objects, old_objects))
        )


class PackageDigest:
    """Hashes modules along with all that they refer to.

    Once a module has changed, or holds a user's code, it gives no more digests: even if the change is undone, what was
    computed meanwhile may live on, such as a cached table.
    """

    def __init__(self) -> None:
        self._modules: dict[str, _Module] = {}
        self._is_trusted = True
        self._occasion: object = None

    def of(self, names: Iterable[str], occasion: object = None) -> str:
        """Return a digest or raise. It looks for changes only once for each `occasion`, if that is not None."""
        if not self._is_trusted:
            raise IndescribableError(names)
        self._is_trusted = False  # and so it stays if anything raises
        if occasion is None or occasion is not self._occasion:
            self._check()
        self._occasion = occasion
        reached, waiting = set[str](), set(names)
        while waiting:
            reached |= waiting
            self._modules |= {name: _Module(name) for name in waiting - self._modules.keys()}
            waiting = set[str]().union(*[self._modules[name].references for name in waiting]) - reached
        self._is_trusted = True
        return hashlib.sha256(
            "".join([name + self._modules[name].digest for name in sorted(reached)]).encode()
        ).hexdigest()

    def _check(self) -> None:
        for name, old in list(self._modules.items()):
            if not old.is_untouched():
                self._modules[name] = new = _Module(name)
                if new.digest != old.digest:
                    raise IndescribableError(name)
