import numpy as np
import pytest

import hittable as ht


def test_lights_go_to_the_scene(scene):
    point, spot, sun = scene(
        '<point-light position="1 2 3" intensity="30"/>'
        '<spot-light position="0 1 0" angle="40" inner-angle="10" falloff="linear"/>'
        '<define><sun-light id="sun" angle="0.5"/><sun-light id="unused"/></define><use ref="sun"/>'
    ).lights
    assert (point.position, point.intensity) == ((1, 2, 3), (30, 30, 30))
    assert (spot.inner_angle, spot.falloff, sun.angle) == (10, "linear", 0.5)


def test_textures_nest_are_shared_and_fill_required_fields(scene):
    first, second = scene(
        '<noise id="stains" scale="3"/>'
        '<sphere><plastic normal-map="none" backface="cull">'
        '  <checker field="albedo" odd="white"><use field="even" ref="stains"/></checker>'
        "</plastic></sphere>"
        '<sphere><emissive><use field="emission" ref="stains"/></emissive></sphere>'
    ).world
    assert first.material.albedo.even is second.material.emission
    assert (second.material.emission.scale, first.material.normal_map, first.material.backface) == (3, None, "cull")


def test_images_are_found_beside_the_file_that_names_them(scene, write, tmp_path):
    write(
        '<environment file="sky.exr" rotation="90"/><sphere><lambertian>'
        '<bitmap field="albedo" file="a.png" scale="2 3" offset="0.5" uv-set="2"/>'
        '<bitmap field="normal-map" file="bumps.npy"/></lambertian></sphere>',
        name="parts/part.xml",
    )
    for name in ("sky.exr", "a.png"):
        ht.Image(np.ones((2, 4, 3))).save(tmp_path / "parts" / name)
    np.save(tmp_path / "parts" / "bumps.npy", np.zeros((3, 5, 3), np.uint8))
    loaded = scene('<include file="parts/part.xml"/>')
    (sphere,) = loaded.world
    albedo, bumps = sphere.material.albedo, sphere.material.normal_map
    assert (loaded.background.file.path, loaded.background.rotation) == (tmp_path / "parts" / "sky.exr", 90)
    assert (albedo.scale, albedo.offset, albedo.uv_set) == ((2, 3), (0.5, 0.5), 2)
    assert (bumps.file.shape, bumps.color_space) == ((3, 5), "linear")


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ('<metal id="m"><noise/></metal>', "needs the attribute 'field'.* albedo, fuzz"),
        ('<metal id="m"><noise field="albeda"/></metal>', "did you mean 'albedo'"),
        ('<dielectric id="m"><noise field="ior"/></dielectric>', "cannot feed 'ior'"),
        ('<metal id="m" fuzz="1"><noise field="fuzz"/></metal>', "fuzz of <metal> is given twice"),
        ('<metal id="m"><noise field="fuzz"/><checker field="fuzz"/></metal>', "given twice"),
        ('<sphere><noise field="albedo"/></sphere>', "<noise> cannot go inside <sphere>"),
        ("<noise/>", "<noise> feeds nothing"),
        ('<checker id="c"><use field="odd" ref="c"/></checker>', "cycle"),
        ('<sphere material="n"/><noise id="n"/>', "is a texture, not a material"),
        ("<group><sun-light/></group>", "<sun-light> cannot go inside <group>"),
        ('<environment file="sky.hdr"/>', "sky.hdr: there is no such file"),
        ('<bitmap id="b" file="http://example.com/a.png"/>', "must name a local file"),
    ],
)
def test_mistakes_name_their_line(scene, body, message):
    with pytest.raises(ht.HittableError, match=f"scene.xml, line 2: .*{message}"):
        scene(body)
