"""Mitsuba's skies and suns, and where the sun stands at a time and a place."""

import datetime
import math

import numpy as np
from numpy.typing import NDArray

from hittable.formats.mitsuba.node import Node
from hittable.formats.mitsuba.spectra import SpectrumType, color
from hittable.formats.mitsuba.values import uniform_scale
from hittable.geometry.transform import Matrix
from hittable.lights.daylight import SMALLEST_SUN, Daylight
from hittable.lights.sun_light import SunLight

SKIES = ("sky", "sun", "sunsky", "timed_sunsky")

_SUN_ANGLE = 0.5358  # degrees
_J2000 = datetime.date(2000, 1, 1).toordinal() + 0.5
# The columns are east, north and the zenith.
_COMPASS = np.array([(0.0, -1.0, 0.0), (-1.0, 0.0, 0.0), (0.0, 0.0, 1.0)])
_OLD_COMPASS = np.array([(1.0, 0.0, 0.0), (0.0, 0.0, 1.0), (0.0, -1.0, 0.0)])


def daylight_of(node: Node, frame: Matrix) -> tuple[Daylight | None, SunLight | None]:
    """Return the background, and the sun if it cannot be part of that. `frame` applies after the sky's transform."""
    compass = node.transform()[:3, :3] @ (_OLD_COMPASS if node.is_old else _COMPASS)
    if uniform_scale(compass, 1e-3) is None:
        node.warn(f"the uneven scale of {node.title} is left out")
    if "sun_direction" in node:
        toward = frame[:3, :3] @ node.vector("sun_direction", (0, 0, 1))
    else:
        toward = frame[:3, :3] @ compass @ _sun_by_the_clock(node)
    if not toward.any():
        raise node.invalid("sun_direction", "cannot be zero")
    node.ignore("resolution")
    node.expect(stretch=1.0, extend=False)
    if node.boolean("complex_sun"):
        node.warn("the sun's disc is evenly bright, without the limb darkening of complex_sun")
    scale = node.number("scale", 1.0)
    angle = node.number("sun_aperture", _SUN_ANGLE * node.number("sun_radius_scale", 1.0))
    daylight = node.element.call(
        Daylight,
        -toward + 0.0,
        node.number("turbidity", 3.0),
        albedo=color(node, "albedo", 0.2 if node.is_old else 0.3, SpectrumType.REFLECTANCE),
        ground=False,
        sky_intensity=node.number("sky_scale", scale),
        sun_intensity=0.0 if node.type == "sky" else node.number("sun_scale", scale),
        sun_angle=max(angle, SMALLEST_SUN),
        zenith=frame[:3, :3] @ compass[:, 2],
    )
    if daylight._elevation < 0.0:
        node.warn(f"{node.title} is black, since its sun is below the horizon")
        return None if node.type == "sun" else daylight._replace(sky_intensity=0.0, sun_intensity=0.0), None
    if node.type != "sun" and angle >= SMALLEST_SUN:
        return daylight, None
    sun = node.element.call(SunLight, daylight.direction, daylight._sun_irradiance, angle)
    return None if node.type == "sun" else daylight._replace(sun_intensity=0.0), sun


def _sun_by_the_clock(node: Node) -> NDArray[np.float64]:
    if node.type == "timed_sunsky":
        node.warn(f"{node.title} stays in the middle of its days and of its hours")
        node.ignore("shutter_open", "shutter_close")
        start = node.integer("start_year", 2025), node.integer("start_month", 1), node.integer("start_day", 1)
        end = node.integer("end_year", start[0] + 1), node.integer("end_month", start[1])
        day = (_day_number(node, *start) + _day_number(node, *end, node.integer("end_day", start[2]))) // 2
        hour = (node.number("window_start_time", 7.0) + node.number("window_end_time", 19.0)) / 2
    else:
        day = _day_number(node, node.integer("year", 2010), node.integer("month", 7), node.integer("day", 10))
        hour = node.number("hour", 15.0) + node.number("minute", 0.0) / 60 + node.number("second", 0.0) / 3600
    days = day + (hour - node.number("timezone", 9.0)) / 24 - _J2000
    return _sun_at(days, node.number("latitude", 35.6894), node.number("longitude", 139.6917))


def _day_number(node: Node, year: int, month: int, day: int) -> int:
    """Count days as `datetime` does. A day past the end of its month runs on into the next, as in Mitsuba."""
    if not (1 <= year <= 9999 and 1 <= month <= 12 and 1 <= day <= 31):
        raise node.element.invalid(f"{node.title} cannot have the year {year:g}, month {month:g} and day {day:g}")
    return datetime.date(year, month, 1).toordinal() + day - 1


def _sun_at(days: float, latitude: float, longitude: float) -> NDArray[np.float64]:
    """Return the sun's direction as east, north and up, some days after noon on 1 January 2000 in universal time.

    These are the Astronomical Almanac's formulas of low precision, which hold to about 0.01 degrees in our era.
    """
    anomaly = math.radians(357.528 + 0.9856003 * days)
    ecliptic = math.radians(280.460 + 0.9856474 * days + 1.915 * math.sin(anomaly) + 0.020 * math.sin(2 * anomaly))
    obliquity = math.radians(23.439 - 4e-7 * days)
    x, y, z = math.cos(ecliptic), math.cos(obliquity) * math.sin(ecliptic), math.sin(obliquity) * math.sin(ecliptic)
    sidereal, latitude = math.radians(280.46061837 + 360.98564736629 * days + longitude), math.radians(latitude)
    meridian, east = x * math.cos(sidereal) + y * math.sin(sidereal), y * math.cos(sidereal) - x * math.sin(sidereal)
    sine, cosine = math.sin(latitude), math.cos(latitude)
    return np.array([east, z * cosine - meridian * sine, z * sine + meridian * cosine])
