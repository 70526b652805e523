"""Mitsuba's sensors, as cameras."""

import math

import numpy as np

from hittable.cameras.aimed_camera import AimedCamera
from hittable.cameras.calibrated_camera import CalibratedCamera
from hittable.cameras.camera import Camera
from hittable.cameras.frame import LENS_CENTER
from hittable.cameras.orthographic_camera import OrthographicCamera
from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.values import floats
from hittable.geometry.group import Group
from hittable.geometry.hittable import Hittable
from hittable.geometry.transform import Matrix
from hittable.kernel import dot, length

_KNOWN = ("perspective", "thinlens", "orthographic", "telecentric", "perspective_rdist")
_UNSUPPORTED = ("spherical", "radiancemeter", "irradiancemeter", "fluencemeter", "distant", "batch")
_FILM_DIAGONAL = math.hypot(36, 24)  # millimetres


def camera_of(node: Node, frame: Matrix, aspect: float) -> AimedCamera | None:
    """Convert a sensor, which looks along +Z with +Y up and +X left. `frame` applies after its own transform."""
    if node.type not in _KNOWN:
        node.unsupported("is skipped", _UNSUPPORTED, _KNOWN)
        return None
    node.ignore("shutter_open", "shutter_close", "focus_distance")
    matrix = frame @ node.transform()
    left, up, forward, position = matrix[:3].T
    if not (determinant := np.linalg.det(matrix[:3, :3])):
        raise node.invalid("to_world", "is singular")
    if determinant < 0:
        node.warn("a sensor that is the mirror image of the first is read as if it were not")
    # Far from the origin, a point one unit ahead would round to a different direction.
    look_at = position + forward / np.linalg.norm(forward) * max(1.0, 1e-6 * np.linalg.norm(position))
    width, height = float(np.linalg.norm(left)), float(np.linalg.norm(up))
    if abs(width - height) > 1e-3 * height:
        node.warn("the uneven scale of a sensor is left out")
    if node.type in ("orthographic", "telecentric"):
        return node.element.call(OrthographicCamera, position, look_at, up, 2.0 * height / aspect)
    lens = {}
    if node.type == "thinlens":
        focus = node.number("focus_distance", node.number("far_clip", 1e4))
        lens = {"aperture": 2.0 * node.number("aperture_radius", 0.0), "focus_distance": focus}
    fov = vertical_fov(node, aspect)
    return node.element.call(Camera, position, look_at, up, fov, **lens)


def off_center(node: Node, camera: AimedCamera, size: tuple[int, int]) -> CalibratedCamera | None:
    """Return the camera that a pinhole sensor's principal point and crop window make, if it has either."""
    (width, height), film = size, node.only("film")
    whole = {"crop_offset_x": 0, "crop_offset_y": 0, "crop_width": width, "crop_height": height}
    centered = {"principal_point_offset_x": 0.0, "principal_point_offset_y": 0.0}
    if not isinstance(camera, Camera) or camera.aperture:
        node.expect(**centered)
        if film is not None:
            film.expect(**whole)
        return None
    window = [value if film is None else film.integer(name, value) for name, value in whole.items()]
    shift_x, shift_y = (node.number(name, value) for name, value in centered.items())
    if window == list(whole.values()) and not (shift_x or shift_y):
        return None
    left, top, columns, rows = window
    if film is not None and not (0 <= left < left + columns <= width and 0 <= top < top + rows <= height):
        raise film.invalid("crop_width", f"and the rest of the crop window must lie within {width} x {height} pixels")
    focal = 0.5 * height / math.tan(0.5 * math.radians(camera.fov))
    x, y = width * (0.5 - shift_x) - left - 0.5, height * (0.5 - shift_y) - top - 0.5
    intrinsics = [(focal, 0, x), (0, focal, y), (0, 0, 1)]
    with node.element.error_context():
        return CalibratedCamera.looking_at(intrinsics, (columns, rows), camera.position, camera.look_at, camera.up)


def clipping_planes(
    node: Node, camera: AimedCamera, size: tuple[int, int], members: list[Hittable]
) -> dict[str, float]:
    """Return the camera's fields for those of a sensor's clipping planes that may cut the scene. Most cut nothing."""
    near, far = node.number("near_clip", 0.01), node.number("far_clip", 1e4)
    if not 0.0 <= near < far:
        raise node.invalid("near_clip", f"must be at least 0 and less than far_clip, which is {far:g}")
    if isinstance(camera, OrthographicCamera):  # whose scale moves the near plane, and not the length of its rays
        start = near * float(np.linalg.norm(node.transform()[:3, 2]))
        near, far = start, start + far - near
    forward, aspect = camera._frame.forward, size[0] / size[1]
    ahead, behind = Group(members)._finite_support([forward, -forward])
    nearest, farthest = -behind - dot(camera.position, forward), ahead - dot(camera.position, forward)
    planes = {"far_clip": far} if far < farthest else {}
    if nearest < near:
        # Generous, so that it also holds the view of a lens or of a principal point that is off the centre.
        origin, direction = camera.ray_through(-1.0, -1.0, aspect, LENS_CENTER)
        reach = length(origin + direction * (near / dot(direction, forward)) - camera.position)
        reach += getattr(camera, "aperture", 0.0)
        low, high = np.array([member.bounds() for member in members]).transpose(1, 0, 2)
        if (np.linalg.norm(np.clip(camera.position, low, high) - camera.position, axis=1) < reach).any():
            planes["near_clip"] = near
    return planes


def vertical_fov(node: Node, aspect: float) -> float:
    """Return the field of view of a sensor or a projector, in degrees."""
    axis = node.choice("fov_axis", "x", ("x", "y", "diagonal", "smaller", "larger"))
    if "fov" in node:
        if not 0.0 < (fov := node.number("fov", 0.0)) < 180.0:
            raise node.invalid("fov", f"must be between 0 and 180, not {fov:g}")
        slope = math.tan(math.radians(fov / 2))
    else:
        given, millimetres = node.take("focal_length", "string", "float", "integer"), 50.0
        if given is not None:
            (millimetres,) = floats(given, "value", (1,), given.attributes.get("value", "").removesuffix("mm"))
        if millimetres <= 0:
            raise node.invalid("focal_length", "must be above 0")
        axis, slope = "diagonal", _FILM_DIAGONAL / (2 * millimetres)
    spans = {"x": aspect, "y": 1.0, "diagonal": math.hypot(aspect, 1.0), "smaller": min(aspect, 1.0)}
    return 2 * math.degrees(math.atan(slope / spans.get(axis, max(aspect, 1.0))))
