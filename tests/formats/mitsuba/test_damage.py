"""However a file is damaged, the outcome is a scene or our error."""

import contextlib
import random
import re
import warnings

import numpy as np
import PIL.Image
import pytest

import hittable as ht

PLACED = '<transform name="to_world"><scale value="2"/><rotate y="1" angle="30"/><translate x="1"/></transform>'
BITMAP = '<string name="filename" value="a.png"/><float name="uscale" value="2"/><float name="gamma" value="2"/>'
BODIES = [
    """<default name="n" value="4"/><integrator type="path"><integer name="max_depth" value="$n"/></integrator>
    <sensor type="thinlens"><float name="fov" value="40"/><float name="aperture_radius" value="0.1"/>
    <float name="near_clip" value="1"/>
    <transform name="to_world"><lookat origin="0 0 4" target="0 0 0" up="0 1 0"/><scale x="1"/></transform>
    <sampler type="independent"><integer name="sample_count" value="4"/></sampler>
    <film type="hdrfilm"><integer name="width" value="8"/><rfilter type="tent"/></film></sensor><shape type="cube"/>""",
    f"""<shape type="shapegroup" id="g"><shape type="cube">{PLACED}</shape></shape><alias id="g" as="h"/>
    <shape type="instance"><ref id="h"/>
    <transform name="to_world"><matrix value="1 0 0 0 1 0 0 0 1"/></transform></shape>
    <shape type="disk">{PLACED}</shape><shape type="rectangle">{PLACED}</shape>
    <shape type="sphere"><float name="radius" value="2"/>{PLACED}</shape>
    <shape type="cylinder"><point name="p1" value="0 1 0"/><float name="radius" value="2"/>{PLACED}</shape>""",
    f"""<shape type="obj"><string name="filename" value="a.obj"/><bsdf type="normalmap">
    <texture type="bitmap" name="normalmap">{BITMAP}</texture><bsdf type="roughplastic">
    <texture type="bitmap" name="alpha">{BITMAP}</texture><float name="int_ior" value="1.5"/>
    <texture type="scale" name="diffuse_reflectance"><float name="scale" value="0.5"/><texture type="checkerboard">
    <srgb name="color0" value="#ff0000"/><transform name="to_uv"><scale value="2"/></transform></texture></texture>
    </bsdf></bsdf></shape>""",
    """<integrator type="volpath"/><shape type="sphere"><bsdf type="blendbsdf"><float name="weight" value="0.7"/>
    <bsdf type="principled"><float name="specular" value="0.5"/><float name="clearcoat" value="1"/></bsdf>
    <bsdf type="roughdielectric"><float name="alpha_u" value="0.2"/><string name="ext_ior" value="air"/></bsdf></bsdf>
    <medium type="homogeneous" name="interior"><spectrum name="sigma_t" value="400:1, 700:2"/></medium>
    <emitter type="area"><blackbody name="radiance" temperature="3000K" scale="2"/></emitter></shape>
    <shape type="cube">
    <bsdf type="conductor"><float name="ext_eta" value="1"/><rgb name="k" value="1"/></bsdf></shape>""",
    f"""<emitter type="envmap"><string name="filename" value="a.png"/><float name="scale" value="1"/>{PLACED}</emitter>
    <emitter type="spot"><float name="cutoff_angle" value="20"/><rgb name="intensity" value="1 2 3"/>{PLACED}</emitter>
    <emitter type="directional"><vector name="direction" x="1"/><spectrum name="irradiance" type="regular">
    <string name="values" value="1, 2"/><float name="wavelength_min" value="400"/></spectrum></emitter>
    <sensor type="perspective"><string name="focal_length" value="35mm"/></sensor>""",
    f"""<emitter type="sunsky"><float name="turbidity" value="3"/><integer name="year" value="2020"/>{PLACED}
    <integer name="month" value="6"/><float name="hour" value="12"/><float name="latitude" value="40"/>
    <float name="sun_aperture" value="1"/><float name="sky_scale" value="2"/><rgb name="albedo" value="0.2"/></emitter>
    <emitter type="sun"><vector name="sun_direction" value="0 1 1"/></emitter>
    <emitter type="projector"><texture type="bitmap" name="irradiance">{BITMAP}</texture><float name="fov" value="9"/>
    <float name="scale" value="2"/>{PLACED}</emitter><emitter type="spot">{PLACED}
    <texture type="checkerboard" name="texture"><texture type="rawconstant" name="color0">
    <vector name="value" value="1 2 3"/></texture></texture></emitter><shape type="sphere"/>
    <sensor type="orthographic"><float name="near_clip" value="0.5"/><float name="far_clip" value="0.7"/></sensor>""",
]
WORDS = ["", "0", "-1", "3e38", "1e-200", "1e999", "0 0 0", "$n", "g", "bsdf", "diffuse", "a.obj", ".", "9" * 400]
TAGS = ["float", "string", "shape", "bsdf", "texture", "ref", "transform", "rgb", "spectrum", "scale", "animation"]


def mutants(text, rng):
    for found in re.finditer(r'(?<==")[^"]*(?="[ />])', text):
        for word in rng.sample(WORDS, 4):
            yield text[: found.start()] + word + text[found.end() :]
    for found in re.finditer(r' \w+="[^"]*"|<[^<>]*/>', text):
        yield text[: found.start()] + text[found.end() :]
        yield text[: found.end()] + text[found.start() :]
    for found in re.finditer(r"(?<=<)\w+(?=[^<>]*/>)", text):
        yield text[: found.start()] + rng.choice(TAGS) + text[found.end() :]
    for _ in range(20):
        place = rng.randrange(len(text))
        yield text[:place]
        yield text[:place] + chr(rng.randrange(256)) + text[place + 1 :]


@pytest.mark.parametrize("version", ["0.6.0", "3.0.0"])
@pytest.mark.parametrize("body", BODIES, ids=["sensor", "shapes", "textures", "bsdfs", "emitters", "daylight"])
def test_a_damaged_scene_gives_a_scene_or_our_error(mitsuba_file, tmp_path, body, version):
    PIL.Image.fromarray(np.full((2, 4, 3), 200, np.uint8)).save(tmp_path / "a.png")
    (tmp_path / "a.obj").write_text("v 0 0 0\nv 1 0 0\nv 0 1 0\nvt 0 0\nvt 1 0\nvt 0 1\nf 1/1 2/2 3/3\n")
    path = mitsuba_file(body, version=version)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ht.HittableWarning)
        ht.load(path)
        for mutant in mutants(path.read_text(), random.Random(version)):
            path.write_text(mutant, encoding="utf-8")
            with contextlib.suppress(ht.HittableError):
                ht.load(path)
