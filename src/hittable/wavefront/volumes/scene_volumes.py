"""A scene's volumes as the tables that tracking reads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.accel.build.motions import laid_out
from hittable.cameras.base_camera import BaseCamera
from hittable.compiler.intrinsics.memory import allocate, allocated
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.shapes.box import Box
from hittable.geometry.transform import IDENTITY, translation
from hittable.kernel import Vec3
from hittable.materials.lambertian import Lambertian
from hittable.materials.material import Material
from hittable.materials.volume import Volume
from hittable.runtime.device import Device
from hittable.scene.flattening import Numbering
from hittable.scene.volumes import FilledSolid, fog_box, holders_in, is_textured
from hittable.textures.grid import Grid
from hittable.textures.texture import Texture
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.materials import DEFAULT_COUNT
from hittable.wavefront.volume_layouts import ANY_MEDIUM, CELL, MOST_OPEN, NONE, VOLUME, VolumeTable
from hittable.wavefront.volumes.density import Density
from hittable.wavefront.volumes.majorants import MOST_CELLS, Majorants, majorants_of

_FULLY_SAMPLED = 8
"""Beyond this many textured volumes, their majorant grids are coarser, so that all together take no longer."""


class SceneVolumes:
    """The fog, the media inside dielectrics, and the filled solids, which have an `accelerator` of their own.

    Call `mark_media`, `lay_out` and `set_camera`, in that order, before reading `table`.

    materials: each different `Volume`.
    densities: those of the material groups.
    """

    def __init__(
        self, solids: list[FilledSolid], fog: Volume | None, threads: int, device: Device, shutter: float
    ) -> None:
        self._solids, self.fog, self._device = solids, fog, device
        self._media: list[Any] = []  # a material that has each inside
        self._media_numbers: dict[tuple[int, Vec3], int] = {}
        self._tags = [Lambertian() for _ in solids]  # a boundary's material tells only which solid it belongs to
        tagged = [Instance(x.solid, material=tag, override=True) for x, tag in zip(solids, self._tags, strict=True)]
        self.accelerator = Accelerator(Group(tagged), threads, device, shutter) if solids else None

    def __bool__(self) -> bool:
        return bool(self.materials)

    def mark_media(self, materials: list[Material]) -> list[Material]:
        """Return the materials of surfaces, with the number of a scattering medium in place of each `inside`."""
        marked = [self._marked(material) if material._extent[0] else material for material in materials]
        self._numbers: Numbering[Volume] = Numbering()
        for volume in (self.fog, *(x.inside for x in self._media), *(x.volume for x in self._solids)):
            self._numbers(volume)
        self.materials, self._first_material = self._numbers.items, len(materials)
        return marked

    def _marked(self, material: Any) -> Any:
        holders = list(holders_in(material))
        if not holders or holders[0] is not material:
            return (
                material._unchecked(**{k: self._marked(x) for k, x in material._parts().items()})
                if holders
                else material
            )
        return material._unchecked(inside=None, absorption=Vec3(-float(self._medium_number(material)), 0.0, 0.0))

    def _medium_number(self, holder: Any) -> int:
        key = id(holder.inside), holder.absorption
        if key not in self._media_numbers:
            self._media.append(holder)
        return self._media_numbers.setdefault(key, len(self._media))

    def lay_out(self, materials: SceneMaterials, origin: NDArray[np.float64]) -> None:
        """Make the entries and the majorant grids of all but the fog, about an origin."""
        self._table, self._origin, self._groups = materials.table, origin, materials.groups
        self.accelerator = self.accelerator and self.accelerator.about(origin)
        self._entries, self._cells = allocate(1 + len(self._media) + len(self._solids), VOLUME), list[Majorants]()
        self._entries["group"], self._known = NONE, dict[Any, tuple[int, Majorants]]()
        textured = sum(isinstance(x.volume.density, Texture) for x in self._solids)
        self._finest = max(MOST_CELLS >> -(-(max(textured - 1, 0) // _FULLY_SAMPLED).bit_length() // 3), 2)
        for number, holder in enumerate(self._media, 1):
            if not is_textured(holder.inside):
                self._fill(number, holder.inside, number)
        for number, filled in enumerate(self._solids, 1 + len(self._media)):
            self._place(number, filled, self._medium_number(filled.holder) if filled.holder else ANY_MEDIUM)
        self._solid_cells = list(self._cells)
        planes, counts = (
            np.vstack([np.empty((0, 4)), *(x.planes for x in self._solids)]),
            [len(x.planes) for x in self._solids],
        )
        planes[:, 3] += planes[:, :3] @ origin
        self._planes, of_solids = allocated(planes, np.float32), self._entries[1 + len(self._media) :]
        of_solids["first_plane"], of_solids["plane_count"] = np.cumsum(counts) - counts, counts
        moving = [k for k, x in enumerate(self._solids) if x.motions and self.accelerator and self.accelerator.shutter]
        if moving:
            nests = [[x.within(translation(self._solids[k].box[0])) for x in self._solids[k].motions] for k in moving]
            of_solids["motion"][moving], self._motions = laid_out(nests, self._device)

    def set_camera(self, world: Hittable, up: str, camera: BaseCamera, size: tuple[int, int]) -> None:
        """Make the table, with a fog that reaches the camera."""
        if not self:
            return
        if self.fog is not None:
            self._cells, box = list(self._solid_cells), fog_box(world, up, camera, size)
            self._entries = allocated(self._entries, VOLUME)  # a GPU has a copy of the old one
            self._place(0, FilledSolid(Box(*box), self.fog, None, IDENTITY, box), 0, shares=False)
        entries, owners = self._entries, np.zeros(0, np.int32)
        if self.accelerator:
            numbers = {id(tag): k for k, tag in enumerate(self._tags, 1 + len(self._media))}
            owners = np.array([numbers.get(id(tag), NONE) for tag in self.accelerator.materials])
        cells = np.concatenate(
            [np.zeros((0, 2)), *(np.column_stack([x.ravel() for x in each]) for each in self._cells)]
        )
        absorptions = np.array([(0.0, 0.0, 0.0), *(holder.absorption for holder in self._media)])
        most_open = min(sum(x.volume._rows or 1 for x in self._solids), MOST_OPEN)
        arrays = (
            allocated(cells, CELL.base),
            self._planes,
            allocated(absorptions, np.float32),
            allocated(owners, np.int32),
        )
        features = most_open, bool(self._media), int(entries["plane_count"].max()), bool(entries["motion"].any())
        self.table = VolumeTable(entries, *arrays, *features)
        groups = np.unique(entries["group"][entries["group"] != NONE])
        self.densities = [Density.of(self._groups[number], self._table) for number in groups]

    def _fill(self, number: int, volume: Volume, medium: float) -> Any:
        entry, material = self._entries[number], self._first_material + self._numbers(volume)
        row = self._table.entries[material + DEFAULT_COUNT]
        entry["group"], entry["row"], entry["step"] = row["group"], row["start"], row["step"]
        entry["material"], entry["medium"] = material, medium
        if not isinstance(volume.density, Texture):
            entry["free_path"] = 1.0 / max(np.max(volume.density), 1e-15)
        return entry

    def _place(self, number: int, filled: FilledSolid, medium: float, shares: bool = True) -> None:
        entry, (low, high), texture = self._fill(number, filled.volume, medium), filled.box, filled.volume.density
        entry["position"], entry["low"] = filled.frame[:3] @ (*low, 1.0) - self._origin, low
        entry["to_local"], entry["cells"] = np.linalg.inv(filled.frame[:3, :3]), 1
        if isinstance(texture, Texture):
            key = (id(texture), filled.box.tobytes()) if shares and type(texture) is Grid else None
            if key is None or key not in self._known:
                density = Density.of(self._groups[entry["group"]], self._table)
                cells = MOST_CELLS if number == 0 else self._finest
                majorants = majorants_of(filled, density, entry, cells, self._device)
                self._known[key] = sum(x.low.size for x in self._cells), majorants
                self._cells.append(majorants)
            entry["first_cell"], majorants = self._known[key]
            entry["cells"], entry["free_path"] = len(majorants.low), 1.0 / max(majorants.high.max(), 1e-15)
        entry["cell_scale"] = entry["cells"] / (high - low)
