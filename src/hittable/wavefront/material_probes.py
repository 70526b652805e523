"""Learning what kinds of lobes a scene's materials have, by sampling each one, so that no class need say."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hittable.compiler.intrinsics.columns import CAPACITY
from hittable.compiler.intrinsics.lanes import f32, where
from hittable.compiler.intrinsics.memory import allocate, layout
from hittable.kernel import Hit, Ray, Vec3, clamp, sample_cosine, unit
from hittable.runtime.device import Device
from hittable.runtime.program import Stage
from hittable.runtime.queues import Item, Queue, each_item, run_over
from hittable.sampling import sobol
from hittable.wavefront import media
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import MaterialGroup, MaterialTable, textured_material
from hittable.wavefront.vertex import Vertex

REFLECTS, TRANSMITS = 1, 2
_PROBE = layout(row="i4", seed="i4", lobes="i4", log_slopes="f4", weights="f4")
_QUEUE = Queue(0, _PROBE)
_WIDEST_GLOSS = 0.35
"""A diffuse lobe has an alpha of about 0.6."""


class Probes(NamedTuple):
    """What sampling the materials has found.

    delta_lobes: the REFLECTS and TRANSMITS of each entry of their table.
    alphas: at the first word of each row whose other lobes are mostly a glossy reflection, about their GGX alpha.
        It is 0 elsewhere, and None if there is no such row.
    """

    delta_lobes: NDArray[np.int32]
    alphas: NDArray[np.float32] | None


def compile_probes(materials: SceneMaterials, device: Device) -> None:
    """Start compiling all that `probe_materials` runs, so that LLVM works on them at once."""
    for group in materials.groups:
        _stage(materials, group, 0).compiled(device)


def probe_materials(materials: SceneMaterials, device: Device) -> Probes:
    entries = materials.table.entries
    lobes, alphas = np.zeros(len(entries), np.int32), allocate(len(materials.table.words) + 1, np.float32)
    for group in materials.groups:
        own = np.flatnonzero(entries["group"] == group.number)
        counts = materials.row_counts[own]
        owners, firsts = np.repeat(own, counts), counts.cumsum() - counts
        rows = entries["start"][owners] + entries["step"][owners] * (np.arange(len(owners)) - firsts.repeat(counts))
        found = _probed(materials, group, rows, device)
        lobes[own] = np.bitwise_or.reduceat(np.bitwise_or.reduce(found["lobes"], axis=1), firsts)
        widths = np.exp(found["log_slopes"].sum(axis=1) / np.maximum(found["weights"].sum(axis=1), 1e-30))
        alphas[rows] = np.where(widths < _WIDEST_GLOSS, widths, 0.0)
    return Probes(lobes, alphas if alphas.any() else None)


def _stage(materials: SceneMaterials, group: MaterialGroup, points: int) -> Stage:
    return each_item(group.form.title, _QUEUE, _probe, materials.table, group, points)


def _probed(materials: SceneMaterials, group: MaterialGroup, rows: NDArray[Any], device: Device) -> NDArray[Any]:
    """Return some filled probes for each of a group's rows."""
    # A texture may be polished in only a small part.
    repeats = max(min(64 if group.form != group.form.untextured() else 1, CAPACITY // len(rows)), 1)
    probes = np.zeros(len(rows) * repeats, _PROBE)
    probes["row"], probes["seed"] = np.repeat(rows, repeats), np.arange(len(probes))
    run_over(_stage(materials, group, 64 if len(rows) <= 16 * CAPACITY else 4), probes, device)
    return probes.reshape(len(rows), repeats)


def _probe(item: Item, table: MaterialTable, group: MaterialGroup, points: int) -> None:
    zero, one = f32((0.0, 1.0))  # not Python's numbers, with which a method's division by zero would fail to compile
    x, y, z = Vec3(one, zero, zero), Vec3(zero, one, zero), Vec3(zero, zero, one)
    key, lobes, form = sobol.pixel_key((0, 0), item.seed), item.lobes, group.form.untextured()
    for k in range(points):
        u, view, place = [sobol.sample_3d(key, sobol.order_of(k), 4 * n) for n in range(3)]
        point, uv = (place - 0.5) * 10.0 ** (4.0 * view.z - 1.0), (place.x, place.y)
        frame: dict[str, Any] = {"normal": z, "geometric_normal": z, "tangent": x, "bitangent": y, "front_face": True}
        hit = Hit(t=one, point=point, local_point=point, uv=uv, uv2=uv, color=place, alpha=place.z, **frame)
        ray = Ray(point + z, -sample_cosine(z, view))
        material = textured_material(table, group.form, item.row, hit, reports=False)[0]
        vertex = Vertex(None, item, None, form, material, ray, hit, None)  # type: ignore[arg-type]
        scatter = vertex.sample_bsdf(u)
        if (weight := min(max(scatter.attenuation), 1.0)) > 0.0:
            transmits = media.transmits(hit, scatter.direction)
            if vertex.is_specular(scatter, u):
                lobes |= where(transmits, TRANSMITS, REFLECTS)
            else:  # for GGX, the geometric mean of the microfacets' slopes is alpha
                half = unit(scatter.direction) - ray.direction
                squared = 1.0 if transmits else clamp((half.x**2 + half.y**2) / half.z**2, 1e-8, 100.0)
                item.log_slopes += 0.5 * weight * math.log(squared)
                item.weights += weight
    item.lobes = lobes
