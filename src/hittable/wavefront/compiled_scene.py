"""A scene as the tables that stages read, kept from one image to the next and rebuilt only where it has changed.

It keeps the geometry, materials and area lights unless the world has changed or the camera needs another origin.
`set_camera` rebuilds the camera's stage alone.
"""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hittable.accel.accelerator import Accelerator
from hittable.cameras.base_camera import BaseCamera
from hittable.cameras.clipped_camera import clipping_of
from hittable.cameras.frame import LENS_CENTER
from hittable.cameras.moving_camera import MovingCamera
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.runtime.device import Device
from hittable.scene.origin import origin_seen_from
from hittable.scene.scene import Scene, background_of
from hittable.scene.volumes import separated
from hittable.wavefront.alpha_filters import alpha_filters
from hittable.wavefront.camera_rows import CameraRows
from hittable.wavefront.casters import Casters, find_casters
from hittable.wavefront.lights.area import AreaLights
from hittable.wavefront.lights.area_search import find_area_lights
from hittable.wavefront.lights.environment import EnvironmentLight
from hittable.wavefront.material_groups import SceneMaterials
from hittable.wavefront.material_probes import Probes, probe_materials
from hittable.wavefront.object_rows import has_users_derived
from hittable.wavefront.volumes.scene_volumes import SceneVolumes


class CompiledScene:
    """A scene on a device. Call `update` and `set_camera` before any other use.

    The geometry, its materials and its area lights are kept while the world is unchanged. When it does change, the
    BVHs of the meshes and large arrays that remain are kept, and only what places them is built again.

    has_time: whether rays need their time, since something moves or reads it.
    is_preview: whether the image will have too few samples to be worth a pilot pass.
    """

    accelerator: Accelerator
    _usual: Accelerator

    def __init__(self, device: Device, threads: int) -> None:
        self.device, self.threads = device, threads
        self._world: list[Any] = []

    def update(self, scene: Scene, camera: BaseCamera, transparent: bool, shutter: float) -> None:
        """Take a scene's world, lights and background, about an origin that suits a camera.

        With `transparent`, the camera does not see the background.
        """
        world = [*_snapshot(scene.world), scene.fog]
        is_new = list(map(id, world)) != list(map(id, self._world)) or self._may_be_stale()
        is_new = is_new or shutter != self._usual.shutter
        if is_new:
            # Start afresh, in case this fails halfway, and so that the old BVHs are freed before new ones are built.
            self.__dict__ = vars(CompiledScene(self.device, self.threads))
            surfaces, solids = separated(scene.world)
            self._usual = Accelerator(surfaces, self.threads, self.device, shutter)
            self.volumes = SceneVolumes(solids, scene.fog, self.threads, self.device, shutter)
            self._usual.materials = self.volumes.mark_media(self._usual.materials)
            self._main = self._usual if self._usual.parts else self.volumes.accelerator or self._usual
            self.has_time = any(x and x.has_motion for x in (self._usual, self.volumes.accelerator))
        self.has_time |= isinstance(camera, MovingCamera) and clipping_of(camera) is not None
        origin = origin_seen_from(_position_of(camera), self._main.root.item_boxes, self._main.origin)
        if is_new or not np.array_equal(origin, self.accelerator.origin):
            self._world, self.accelerator = [], self._usual.about(origin)
            self.materials = SceneMaterials(self.accelerator, self.volumes.materials)
            self.volumes.lay_out(self.materials, origin)
            self._probes: Probes | None = None
            self._casters: Casters | None = None
            self.alpha_filters = functools.cache(functools.partial(alpha_filters, self.accelerator, self.materials))
            self._world, self._area_lights = world, dict[bool, list[AreaLights]]()
        background = background_of(scene, any(group.is_emissive for group in self.materials.groups))
        self.environment = EnvironmentLight.of(background, scene.up, not transparent, self.accelerator)
        self.lights, self._extent = scene.lights, (scene.world, scene.up)

    def set_camera(self, camera: BaseCamera, size: tuple[int, int], is_preview: bool = False) -> None:
        self.camera, self.size, self.is_preview = camera, size, is_preview
        self.camera_rows = CameraRows.of(camera, size[0] / size[1], self.accelerator)
        self.volumes.set_camera(*self._extent, camera, size)

    def area_lights(self, roughly: bool = False) -> list[AreaLights]:
        """Return what `find_area_lights` does, which is measured when it is first needed."""
        if roughly not in self._area_lights:
            self._area_lights[roughly] = find_area_lights(self.accelerator, self.materials, roughly)
        return self._area_lights[roughly]

    def probes(self) -> Probes:
        """Return what sampling the materials finds, which is done when it is first needed."""
        self._probes = self._probes or probe_materials(self.materials, self.device)
        return self._probes

    def casters(self) -> Casters:
        """Return the surfaces that have delta lobes, which are found when they are first needed."""
        self._casters = self._casters or find_casters(self.accelerator, self.materials, self.probes().delta_lobes)
        return self._casters

    def _may_be_stale(self) -> bool:
        """Return whether rows hold what users' `@derived` methods gave, which may read anything that has changed."""
        forms = [*filter(None, self.accelerator.kinds), *(group.form for group in self.materials.groups)]
        forms += filter(None, self.volumes.accelerator.kinds if self.volumes.accelerator else ())
        return any(map(has_users_derived, forms))


def _position_of(camera: BaseCamera) -> NDArray[np.float64]:
    """Return where a camera's central ray starts, or NaN if its code fails, which compiling it then explains."""
    try:
        return np.array(camera.ray_through(0.5, 0.5, 1.0, LENS_CENTER)[0], np.float64).reshape(3)
    except Exception:
        return np.full(3, np.nan)


def _snapshot(world: Hittable) -> list[Any]:
    """List all that can change in a world. Only groups can. Compare by identity: a user's class may define `==`."""
    groups = (node for node in world._with_descendants() if isinstance(node, Group))
    return [world, *(part for group in groups for part in (group.material, group.override, group.name, *group))]
