"""Specular chains: the delta bounces between a lit surface and a light, and how three strategies share their light.

A refracting shadow ray finds the chains that are nearly straight, as through a pane or a bulb. Photons find the rest,
if the light is small. BSDF sampling finds what is left, and shares the straight ones by MIS. The shares add up to 1,
since each is a function of the chain that reads the same from either end.
"""

import functools
import math
from typing import Any, NamedTuple

from hittable.compiler.intrinsics.lanes import where
from hittable.compiler.intrinsics.memory import layout, pointer_to
from hittable.fields.color import LUMINANCE
from hittable.kernel import Scatter, Vec3, clamp, dot, length
from hittable.wavefront import media
from hittable.wavefront.boxes import BOX, first_containing
from hittable.wavefront.path_state import Column

SHARES = layout(tolerance="f4", inverse_radiance="f4", boxes=pointer_to(BOX), box_count="i4")
"""What decides the shares in one round of samples. It begins the record that a work unit's `round` points to.

tolerance: the relative error in irradiance up to which a chain counts as straight.
inverse_radiance: one over the radiance from which a light is left to photons.
boxes: where photons are aimed. They carry no chain whose vertex next to the light is elsewhere.
"""

_LEAST_BEND = 0.025
"""Times the tolerance, the angle in radians that counts as no bend at all."""

_ZERO = Vec3(0.0, 0.0, 0.0)


class Chain(NamedTuple):
    """A chain so far. It is all zeros for a path that is not in one.

    length: from its start to its latest vertex.
    first: from its start to its first vertex.
    inside: the length that lies in another medium than its start.
    eta_excess: the index now over that at its start, less 1.
    bends: the sum of its vertices' angles of deflection, and infinite after a reflection.
    deflection: the sum of their changes of direction, in which the two sides of a pane cancel.
    anchor: the lit surface that a path has left, or the light that a shadow ray is aimed at.
    """

    length: float = 0.0
    first: float = 0.0
    inside: float = 0.0
    eta_excess: float = 0.0
    bends: float = 0.0
    deflection: Vec3 = _ZERO
    anchor: Vec3 = _ZERO

    def words(self) -> tuple[float, ...]:
        return (*self[:5], *self.deflection, *self.anchor)

    def is_in_first_medium(self) -> Any:
        return abs(self.eta_excess) < 1e-3


def chain_of(path: Any) -> Chain:
    words = path.chain
    return Chain(words[0], words[1], words[2], words[3], words[4], Vec3(*words[5:8]), Vec3(*words[8:]))


def _scattered(vertex: Any, scatter: Scatter) -> Any:
    """A chain begins at the first delta bounce after one that is not, and ends at the next that is not."""
    path, ray, words = vertex.path, vertex.item.ray, Chain().words()
    if scatter.pdf == 0.0 and path.bsdf_pdf > 0.0:
        chain, bend = chain_of(path), scatter.direction - ray.direction
        words = Chain(
            chain.length + max(ray.t, 1e-30),
            where(chain.first == 0.0, max(ray.t, 1e-30), chain.first),
            chain.inside + where(chain.is_in_first_medium(), 0.0, ray.t),
            (chain.eta_excess + 1.0) * scatter.eta - 1.0,
            chain.bends + where(media.transmits(vertex.hit, scatter.direction), length(bend), math.inf),
            chain.deflection + bend,
            where(chain.length == 0.0, ray.origin, chain.anchor),
        ).words()
    return words


CHAIN = Column("chain", ("f4", len(Chain().words())), Chain().words(), _scattered, sparse_from=(0,))


@functools.cache  # a column is part of each kernel's key
def kept_along_chains(column: Column) -> Column:
    """Return a column that delta bounces leave alone, so that at a chain's end it still describes the lit surface."""

    def scattered(vertex: Any, scatter: Scatter) -> Any:
        assert column.scattered
        return where(scatter.pdf == 0.0, getattr(vertex.path, column.name), column.scattered(vertex, scatter))

    return column._replace(scattered=scattered)


def shares_in(wave: Any) -> Any:
    return wave.unit.round.cast(SHARES)[0]


def is_undeflected(chain: Chain, shares: Any) -> Any:
    return chain.bends < _LEAST_BEND * shares.tolerance


def straightness(chain: Chain, last: float, shares: Any, is_toward_light: bool = True) -> Any:
    """Return the share of a chain's light that shadow rays bring, where `last` is the length of its last segment.

    They ignore that glass focuses and displaces light. The share falls from 1 to 0 as an estimate of that error goes
    from the tolerance to twice it, and the tolerance shrinks from round to round.
    """
    least = _LEAST_BEND * shares.tolerance
    bent = clamp(chain.bends / least - 1.0)
    # Behind a curved wall of thickness t and radius r, this ratio is t / 2r, and the irradiance is off by z t / 2r².
    ratio = max(length(chain.deflection) - least, 0.0) / (chain.bends + least)
    focusing = 2.0 * ratio * ratio * min(chain.first, last, 1e30) / max(chain.inside, 1e-30)
    displacement = (2.0 / 3.0) * bent * chain.inside / (chain.length + last)
    share = clamp(2.0 - max(ratio, focusing, displacement) / shares.tolerance)
    if not chain.is_in_first_medium():  # only a light at the centre of a solid ball shines straight out of it
        share = where((chain.eta_excess > 0.0) == is_toward_light, 1.0 - bent, 0.0)
    return where(chain.bends < math.inf, share, 0.0)


def photon_share(brightness: float, bsdf_pdf: float) -> float:
    """Return the share that photons bring of a caustic. `brightness` is the light's radiance times `inverse_radiance`.

    BSDF sampling does well for a dim light, which is a large one, and on a glossy surface.
    """
    return clamp(2.0 * brightness / max(bsdf_pdf, 1.0) - 1.0)


def weight_after_chain(item: Any, wave: Any, radiance: Vec3, last: float, mis_weight: float) -> Any:
    """Return the weight of a sampled light that a path has found. `mis_weight` is that which it has with no chain."""
    weight = mis_weight
    if item.chain[0] > 0.0:
        shares = shares_in(wave)
        straight = straightness(chain_of(item), last, shares)
        photons = photon_share(dot(radiance, LUMINANCE) * shares.inverse_radiance, item.bsdf_pdf)
        if photons > 0.0 and first_containing(shares.boxes, shares.box_count, item.ray.origin) == shares.box_count:
            photons = 0.0
        weight = straight * mis_weight + (1.0 - straight) * (1.0 - photons)
    return weight
