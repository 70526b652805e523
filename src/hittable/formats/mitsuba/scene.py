"""The top level of a Mitsuba file, as a Scene."""

from collections.abc import Mapping

import numpy as np

from hittable.cameras.base_camera import BaseCamera
from hittable.formats.mitsuba.document import Document
from hittable.formats.mitsuba.emitters import Emitters
from hittable.formats.mitsuba.media import Media
from hittable.formats.mitsuba.node import Node, object_graph
from hittable.formats.mitsuba.sensors import camera_of, clipping_planes, off_center
from hittable.formats.mitsuba.settings import integrator_settings, sensor_settings
from hittable.formats.mitsuba.shapes import Shapes
from hittable.formats.mitsuba.values import is_mirror
from hittable.formats.xml.document import Element
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.instance import Instance
from hittable.geometry.transform import IDENTITY, Matrix, scaling
from hittable.scene.scene import Scene


def read_mitsuba(root: Element, define: Mapping[str, str]) -> Scene:
    document = Document(root, define)
    nodes = object_graph(document)
    with np.errstate(all="ignore"):  # whatever overflows is refused by the class that it is given to
        scene = _scene(nodes[document.root])
    for node in nodes.values():
        node.warn_unused()
    document.issue_warnings()
    return scene


def _scene(root: Node) -> Scene:
    scene, sensors = Scene(), root.objects("sensor")
    for tag in ("bsdf", "texture", "spectrum", "medium", "phase", "volume", "subsurface", "film", "sampler"):
        root.objects(tag)  # definitions, which are read where they are used
    scene.settings, has_media = integrator_settings(root.only("integrator"), root.is_old)
    in_shapes = root.within("shape")
    media = Media(sensors[0] if sensors else None, in_shapes) if has_media else None
    members = Shapes(root, media, hides_emitters="transparent" in scene.settings).inside(root)

    # Our cameras cannot mirror the image, but can render a mirrored world.
    frame = IDENTITY
    if sensors and is_mirror(sensors[0].transform()):
        sensors[0].warn("the sensor is mirrored, so the world is mirrored in x instead")
        frame = scaling((-1, 1, 1))
    scene.world = members = members if frame is IDENTITY else [Instance(Group(members), frame)]

    scene.fog = media.fog(frame) if media else None
    emitters = Emitters(scene, frame)
    on_shapes = set(in_shapes)
    for node in dict.fromkeys(root.objects("emitter")):
        if node not in on_shapes:  # one may be defined here, for a shape to refer to
            emitters.add(node)
    scene.lights = emitters.lights
    _add_sensors(scene, members, sensors, frame, emitters.has_environment)
    return scene


def _add_sensors(
    scene: Scene, members: list[Hittable], sensors: list[Node], frame: Matrix, has_environment: bool
) -> None:
    cameras: list[BaseCamera] = []
    for sensor in sensors:
        settings = sensor_settings(sensor, has_environment)
        width, height = settings["size"]
        if (camera := camera_of(sensor, frame, width / height)) is not None:
            if (calibrated := off_center(sensor, camera, (width, height))) is not None:
                settings["size"] = calibrated.size
            planes = clipping_planes(sensor, camera, (width, height), members)
            cameras.append(sensor.element.call((calibrated or camera)._replace, **planes))
        if sensor is sensors[0]:
            scene.settings = settings | scene.settings
            if camera is not None:
                scene.camera = cameras[0]
    scene._cameras = tuple(cameras)
