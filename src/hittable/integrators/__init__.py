"""The integrators, one to a file. The command line imports this, so it must not need NumPy."""

import pkgutil
from typing import Any

INTEGRATORS = {
    "path": "path:PathIntegrator",
    "whitted": "whitted:WhittedIntegrator",
    "normals": "normals:NormalsIntegrator",
    "ao": "ambient_occlusion:AmbientOcclusionIntegrator",
}
"""The module and the class for each name that `integrator=` takes."""


def integrator_for(choice: Any) -> Any:
    """Return the `WavefrontIntegrator` class for one of those names, or for a user's `Integrator`."""
    place = INTEGRATORS[choice] if isinstance(choice, str) else "custom.stages:CustomIntegrator"
    return pkgutil.resolve_name(f"{__name__}.{place}")
