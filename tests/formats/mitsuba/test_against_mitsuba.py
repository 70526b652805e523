"""The same file, loaded by Mitsuba and by us, and then asked the same questions in plain Python."""

import itertools
import warnings

import numpy as np
import PIL.Image
import pytest
from serialized_meshes import SQUARE, packed, unpacked

import hittable as ht
from hittable.formats.mitsuba.ior_tables import CONDUCTORS, DIELECTRICS
from hittable.kernel import Vec3

TURNED = '<rotate value="0.36, 0.48, 0.8" angle="40"/><translate x="0.2" z="-0.1"/>'
FLIP = '<boolean name="flip_normals" value="true"/>'
FLAT = '<boolean name="face_normals" value="true"/>'
SHAPES = {
    "rectangle": "",
    "disk": "",
    "cube": "",
    "sphere": '<point name="center" value="0.1, 0.2, 0"/><float name="radius" value="0.8"/>',
    "cylinder": '<point name="p0" x="0" y="-1" z="0.2"/><point name="p1" value="0.3 1 0"/>',
    "obj": '<string name="filename" value="tent.obj"/>',
    "obj flat": '<string name="filename" value="backward.obj"/>' + FLAT,
    "obj backward": '<string name="filename" value="backward.obj"/>',
    "obj unflipped": '<string name="filename" value="tent.obj"/><boolean name="flip_tex_coords" value="false"/>',
    "ply": '<string name="filename" value="square.ply"/>',
    "serialized": '<string name="filename" value="two.serialized"/><integer name="shape_index" value="1"/>',
}
RAMP = '<string name="filename" value="ramp.png"/><string name="wrap_mode" value="mirror"/>'
TO_UV = '<transform name="to_uv"><scale x="2" y="3"/><rotate z="1" angle="30"/><translate x="0.1" y="0.3"/></transform>'


def diffuse(texture):
    return f'<bsdf type="diffuse">{texture}</bsdf>'


def texture(kind, properties, name="reflectance"):
    return f'<texture type="{kind}" name="{name}">{properties}</texture>'


@pytest.fixture
def both(mi, mitsuba_file, tmp_path):
    corners = "v -1 -1 0\nv 1 -1 0.2\nv 1 1 0\nv -1 1 0.3\nvt 0 0\nvt 1 0\nvt 1 1\nvt 0 1\n"
    (tmp_path / "tent.obj").write_text(corners + "f 1/1 2/2 3/3\nf 1/1 3/3 4/4\n")
    (tmp_path / "backward.obj").write_text(corners + "vn 0 0 -1\nf 1/1/1 2/2/1 3/3/1\nf 1/1/1 3/3/1 4/4/1\n")
    columns = "".join(f"property float {name}\n" for name in "xyzuv")
    header = f"ply\nformat ascii 1.0\nelement vertex 4\n{columns}element face 2\nproperty list uchar int vertex_indices"
    rows = "-1 -1 0 0 1\n1 -1 0 1 1\n1 1 0 1 0\n-1 1 0 0 0\n3 0 1 2\n3 0 2 3\n"
    (tmp_path / "square.ply").write_text(f"{header}\nend_header\n{rows}")
    other = {"vertices": np.eye(3), "faces": [(0, 1, 2)]}
    (tmp_path / "two.serialized").write_bytes(packed(unpacked(other), unpacked(SQUARE)))
    ramp = np.dstack([*np.mgrid[20:240:8j, 30:220:8j], np.full((8, 8), 230)]).astype(np.uint8)
    PIL.Image.fromarray(ramp).save(tmp_path / "ramp.png")
    PIL.Image.fromarray(ramp[:, :, 0].astype(np.uint16) * 257).save(tmp_path / "deep.png")

    alive = []  # Mitsuba's hits point into their scene without holding it

    def load(body, approximated=False):
        path = mitsuba_file(body)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore" if approximated else "error", ht.HittableWarning)
            alive.append(mi.load_file(str(path)))
            return ht.load(path), alive[-1]

    yield load


def hits(mi, ours, theirs, count=12):
    """Our hit and Mitsuba's for rays from all round, of which enough must hit."""
    rng, found = np.random.default_rng(1), []
    for _ in range(count):
        origin = 5 * (direction := rng.normal(size=3)) / np.linalg.norm(direction)
        direction = rng.uniform(-0.4, 0.4, 3) - origin
        direction /= np.linalg.norm(direction)
        hit = ours.world.hit(ray := ht.Ray(origin, direction))
        interaction = theirs.ray_intersect(mi.Ray3f(origin, direction))
        assert (hit is not None) == interaction.is_valid()
        if hit:
            found.append((ray, hit, interaction))
    assert len(found) >= count // 2
    return found


def at(hit, value):
    """A field's value at a hit."""
    if not isinstance(value, ht.Texture):
        return value
    inner = {name: at(hit, part) for name, part in vars(value).items() if isinstance(part, ht.Texture)}
    return value._replace(**inner).value_at(hit)


def cases():
    for name, scale, flip in itertools.product(SHAPES, ["1.2", "-1.2, 1.2, 1.2", "1.5, 1, -0.7"], ["", FLIP]):
        # Mitsuba's cylinder cannot be sheared, and its stretched sphere has no sound texture coordinates.
        if scale == "1.2" or (name != "cylinder" and not (name == "sphere" and "1.5" in scale)):
            yield pytest.param(name, scale, flip, id=f"{name} {scale} {'flipped' * bool(flip)}")


@pytest.mark.parametrize(("name", "scale", "flip"), list(cases()))
def test_shapes_lie_face_and_carry_textures_as_in_mitsuba(mi, both, name, scale, flip):
    placing = f'<transform name="to_world"><scale value="{scale}"/>{TURNED}</transform>'
    is_rough = name == "disk" or (name in ("sphere", "cylinder") and bool(flip) != ("-" in scale))
    for bsdf in ("", diffuse(texture("bitmap", RAMP))):
        body = f'<shape type="{name.split()[0]}">{SHAPES[name]}{flip}{placing}{bsdf}</shape>'
        for ray, hit, theirs in hits(mi, *both(body, approximated=is_rough), count=6 if is_rough else 12):
            assert hit.t == pytest.approx(theirs.t, abs=2e-3 if is_rough else 1e-4)
            facing = np.dot(ray.direction, theirs.sh_frame.n)
            if abs(facing) > 0.4:  # nearer the rim, the shading normal and the face may disagree
                assert hit.front_face == (facing < 0)
                # Mitsuba blends a mesh's normals after an uneven scale, and an instance does before it.
                if "1.5" not in scale or getattr(hit.shape, "normals", None) is None:
                    np.testing.assert_allclose(hit.normal, -np.sign(facing) * np.array(theirs.sh_frame.n), atol=1e-3)
            expected = theirs.bsdf().eval_diffuse_reflectance(theirs)
            np.testing.assert_allclose(at(hit, hit.material.albedo), expected, atol=5e-3)


@pytest.mark.parametrize("shape", ["rectangle", "obj"])
@pytest.mark.parametrize(
    "reflectance",
    [
        texture("bitmap", RAMP + TO_UV),
        texture("bitmap", RAMP + '<boolean name="raw" value="true"/><string name="filter_type" value="nearest"/>'),
        texture("bitmap", '<string name="filename" value="deep.png"/>' + TO_UV),
        texture("checkerboard", TO_UV),
        texture("checkerboard", texture("bitmap", RAMP, "color1") + '<rgb name="color0" value="1 0 0"/>' + TO_UV),
    ],
)
def test_textures_give_mitsubas_values(mi, both, shape, reflectance):
    for _, hit, theirs in hits(mi, *both(f'<shape type="{shape}">{SHAPES[shape]}{diffuse(reflectance)}</shape>'), 40):
        expected = theirs.bsdf().eval_diffuse_reflectance(theirs)
        np.testing.assert_allclose(at(hit, hit.material.albedo), expected, atol=2e-3)


@pytest.mark.parametrize("scale", ["1", "-1 1 1"])
@pytest.mark.parametrize("shape", ["rectangle", "obj", "ply", "cube"])
def test_a_normal_map_leans_the_way_that_it_does_in_mitsuba(mi, both, shape, scale):
    leaning = texture("bitmap", RAMP + '<boolean name="raw" value="true"/>', "normalmap")
    bsdf = f'<bsdf type="normalmap">{leaning}<bsdf type="conductor"/></bsdf>'
    placing = f'<transform name="to_world"><scale value="{scale}"/></transform>'
    compared = 0
    for _, hit, theirs in hits(mi, *both(f'<shape type="{shape}">{SHAPES[shape]}{placing}{bsdf}</shape>'), 40):
        x, y, z = 2 * at(hit, hit.material.normal_map) - 1
        ours = np.array(x * hit.tangent + y * hit.bitangent + z * hit.normal)
        if hit.front_face and theirs.wi.z > 0.8:
            mirrored, _ = theirs.bsdf().sample(mi.BSDFContext(), theirs, 0.5, (0.5, 0.5))
            halfway = np.array(theirs.to_world(mirrored.wo + theirs.wi))
            np.testing.assert_allclose(ours / np.linalg.norm(ours), halfway / np.linalg.norm(halfway), atol=0.02)
            compared += 1
    assert compared


@pytest.mark.parametrize(
    "bsdf",
    [
        '<bsdf type="diffuse"/>',
        '<bsdf type="roughconductor"/>',
        '<bsdf type="roughconductor"><string name="material" value="Au"/><float name="alpha_u" value="0.1"/>'
        '<float name="alpha_v" value="0.4"/><string name="distribution" value="ggx"/></bsdf>',
        f'<bsdf type="roughconductor">{texture("checkerboard", "", "alpha")}</bsdf>',
        '<bsdf type="roughdielectric"><float name="alpha" value="0.4"/><string name="int_ior" value="water"/></bsdf>',
        '<bsdf type="roughdielectric"><float name="int_ior" value="2"/><float name="ext_ior" value="1.6"/></bsdf>',
        '<bsdf type="plastic"><boolean name="nonlinear" value="true"/></bsdf>',
        '<bsdf type="roughplastic"><rgb name="diffuse_reflectance" value="0.8, 0.2, 0.1"/></bsdf>',
        '<bsdf type="blendbsdf"><float name="weight" value="0.3"/><bsdf type="diffuse"/>'
        + diffuse('<rgb name="reflectance" value="1 0 0"/>')
        + "</bsdf>",
        '<bsdf type="blendbsdf"><float name="weight" value="0.3"/><bsdf type="roughplastic"/>'
        '<bsdf type="roughconductor"><string name="material" value="Au"/></bsdf></bsdf>',
    ],
)
def test_bsdfs_reflect_as_much_as_mitsubas(mi, both, bsdf):
    ours, theirs = both(f'<shape type="rectangle">{bsdf}</shape>')
    direction = np.array([0.36, 0.48, -0.8])
    hit = ours.world.hit(ray := ht.Ray((0.3, 0.6, 0) - direction, direction))
    interaction = theirs.ray_intersect(mi.Ray3f(ray.origin, direction))
    material = hit.material._replace(roughness=at(hit, hit.material.roughness).x) if "checker" in bsdf else hit.material
    for outgoing in [(0.36, 0.48, 0.8), (0.48, 0.36, 0.8), (0.28, 0.6, 0.75)]:
        outgoing = np.array(outgoing) / np.linalg.norm(outgoing)
        expected = interaction.bsdf().eval(mi.BSDFContext(), interaction, interaction.to_local(outgoing))
        np.testing.assert_allclose(material.evaluate(ray, hit, Vec3(*outgoing))[0], expected, rtol=0.01)


def test_named_indices_are_mitsubas(mi):
    for name, ior in DIELECTRICS.items():
        glass = mi.load_dict({"type": "dielectric", "int_ior": name, "ext_ior": 1.0})
        assert ior == pytest.approx(mi.traverse(glass)["eta"], rel=1e-6)
    for name in ("Au", "Cu", "TiN", "a-C"):
        parameters = mi.traverse(mi.load_dict({"type": "conductor", "material": name}))
        np.testing.assert_allclose(CONDUCTORS[name], [*parameters["eta.value"], *parameters["k.value"]], rtol=1e-3)


LOOK = '<lookat origin="1, 2, 3" target="0, 0.5, 0" up="0.2, 1, 0"/>'


@pytest.mark.parametrize("size", [(40, 30), (20, 50)])
@pytest.mark.parametrize(
    ("kind", "properties", "steps"),
    [
        ("perspective", "", LOOK),
        ("perspective", '<string name="focal_length" value="28mm"/>', TURNED),
        ("perspective", '<float name="fov" value="50"/>', '<lookat origin="1 2 3" target="0 0 0"/>'),
        *(
            ("perspective", f'<float name="fov" value="50"/><string name="fov_axis" value="{axis}"/>', LOOK)
            for axis in ("y", "diagonal", "smaller", "larger")
        ),
        ("orthographic", "", '<scale x="3" y="3"/>' + LOOK),
    ],
)
def test_cameras_see_along_mitsubas_rays(both, kind, properties, steps, size):
    film = f'<film type="hdrfilm"><integer name="width" value="{size[0]}"/><integer name="height" value="{size[1]}"/>'
    body = f'<sensor type="{kind}">{properties}<transform name="to_world">{steps}</transform>{film}</film></sensor>'
    ours, theirs = both(body)
    assert ours.settings["size"] == size
    for x, y in [(0.1, 0.2), (0.9, 0.6)]:
        ray = ours.camera.ray_through(x, y, size[0] / size[1], Vec3(0, 0, 0))
        expected, _ = theirs.sensors()[0].sample_ray(0, 0, (x, y), (0.5, 0.5))
        np.testing.assert_allclose(ray.direction, expected.d, atol=1e-5)
        np.testing.assert_allclose(np.cross(np.array(expected.o) - ray.origin, ray.direction), 0, atol=1e-5)


@pytest.mark.parametrize(
    ("kind", "properties"),
    [
        ("point", '<point name="position" value="1 2 3"/><rgb name="intensity" value="1 2 3"/>'),
        ("point", f'<transform name="to_world">{LOOK}</transform><spectrum name="intensity" value="5"/>'),
        ("point", '<point name="position" value="1 2 3"/><spectrum name="intensity" value="400:2, 500:8, 700:18"/>'),
        ("spot", f'<transform name="to_world">{LOOK}</transform>'),
        ("spot", f'<transform name="to_world">{LOOK}</transform><float name="beam_width" value="5"/>'),
        ("directional", '<vector name="direction" value="1 -2 0"/><float name="irradiance" value="3"/>'),
        ("directional", f'<transform name="to_world">{LOOK}</transform>'),
    ],
)
def test_lights_shine_as_mitsubas(mi, both, kind, properties):
    ours, theirs = both(f'<emitter type="{kind}">{properties}</emitter><shape type="sphere"/>')
    for point in [(0, 0.5, 0), (0.6, 0.5, 0), (1.1, 0.5, 0), (2, 0, 0)]:
        interaction = mi.Interaction3f()
        interaction.p = point
        sample, expected = theirs.emitters()[0].sample_direction(interaction, (0.5, 0.5))
        direction, _, light, _ = ours.lights[0].illuminate(Vec3(*point), Vec3(0.5, 0.5, 0.5))
        np.testing.assert_allclose(direction, sample.d, atol=1e-5)
        np.testing.assert_allclose(light, expected, rtol=0.01 if "400:" in properties else 1e-3)


@pytest.mark.parametrize(
    "steps",
    [
        "",
        '<rotate y="1" angle="70"/>',
        '<scale x="-1"/>',
        '<rotate y="1" angle="70"/><rotate x="1" angle="90"/>',
        TURNED,
    ],
)
def test_an_envmap_is_turned_as_mitsubas(mi, both, tmp_path, steps):
    polar, around = np.mgrid[0 : np.pi : 128j, 0 : 2 * np.pi : 256j]
    pixels = 2 + np.dstack([np.sin(polar) * np.sin(around), np.cos(polar), np.sin(polar) * np.cos(around)])
    ht.Image(pixels.astype(np.float32)).save(tmp_path / "sky.exr")
    properties = '<string name="filename" value="sky.exr"/><float name="scale" value="2"/>'
    body = f'<emitter type="envmap">{properties}<transform name="to_world">{steps}</transform></emitter>'
    ours, theirs = both(body, approximated=steps == TURNED)
    for x, y, z in [(0.6, 0, 0.8), (-0.48, 0.8, 0.36), (0, -0.6, -0.8)]:
        interaction = mi.SurfaceInteraction3f()
        interaction.wi = (-x, -y, -z)
        seen = ours.background.radiance(Vec3(x, y, z) if ours.up == "y" else Vec3(x, z, -y))
        np.testing.assert_allclose(seen, theirs.environment().eval(interaction), rtol=0.01)


@pytest.mark.parametrize("value", ["0.3", "400:0.5, 700:0.5", "400:0.04, 550:0.05, 600:0.6, 700:0.64"])
def test_a_reflectance_spectrum_has_mitsubas_colour(mi, both, value):
    bsdf = diffuse(f'<spectrum name="reflectance" value="{value}"/>')
    (_, hit, theirs), *_ = hits(mi, *both(f'<shape type="sphere">{bsdf}</shape>'))
    np.testing.assert_allclose(hit.material.albedo, theirs.bsdf().eval_diffuse_reflectance(theirs), atol=0.015)


def test_instances_stand_where_mitsubas_do(mi, both):
    ball = '<shape type="sphere"><point name="center" value="0 1 0"/></shape>'
    group = f'<shape type="shapegroup" id="g"><shape type="cube"/>{ball}</shape>'
    instances = "".join(
        f'<shape type="instance"><ref id="g"/><transform name="to_world">{steps}</transform></shape>'
        for steps in ('<scale value="0.5"/>' + TURNED, '<scale value="0.2 0.3 1"/><translate y="-0.5"/>')
    )
    ours, theirs = both(group + instances)
    assert len({id(instance.child) for instance in ours.world}) == 1
    for _, hit, interaction in hits(mi, ours, theirs, 30):
        assert hit.t == pytest.approx(interaction.t, abs=1e-4)


def test_an_area_emitter_may_be_defined_apart_from_its_shape(mi, both):
    light = '<emitter type="area" id="lamp"><rgb name="radiance" value="1 2 3"/></emitter>'
    for _, hit, theirs in hits(mi, *both(f'{light}<shape type="cube"><ref id="lamp"/></shape>')):
        np.testing.assert_allclose(hit.material.emission, theirs.shape.emitter().eval(theirs))


def test_a_plys_float_colours_are_linear_and_its_face_colours_hide_no_bsdf(mi, both, tmp_path):
    place, color = ("".join(f"property float {name}\n" for name in names) for names in ("xyz", "rgb"))
    faces = f"element face 1\nproperty list uchar int vertex_indices\n{color}"
    rows = "-3 -2 0 0.5 0.2 0.1\n3 -2 0 0.5 0.2 0.1\n0 3 0 0.5 0.2 0.1\n3 0 1 2 0 1 0\n"
    plain = "-3 -2 0\n3 -2 0\n0 3 0\n3 0 1 2 0 1 0\n"
    attribute = texture("mesh_attribute", '<string name="name" value="vertex_color"/>')
    for columns, body, reflectance in ((place + color, rows, attribute), (place, plain, "")):
        (tmp_path / "a.ply").write_text(f"ply\nformat ascii 1.0\nelement vertex 3\n{columns}{faces}end_header\n{body}")
        shape = f'<shape type="ply"><string name="filename" value="a.ply"/>{FLAT}{diffuse(reflectance)}</shape>'
        for _, hit, theirs in hits(mi, *both(shape)):
            expected = theirs.bsdf().eval_diffuse_reflectance(theirs)
            np.testing.assert_allclose(at(hit, hit.material.albedo), expected, atol=1e-5)


HALF, GREEN = '<float name="opacity" value="0.5"/>', '<rgb name="opacity" value="0, 1, 0"/>'
RAMPED = texture("bitmap", RAMP, "opacity")


@pytest.mark.parametrize("opacities", [[GREEN], [HALF, HALF], [HALF, RAMPED], [RAMPED, HALF], [RAMPED, RAMPED]])
@pytest.mark.usefixtures("both")
def test_masks_multiply_and_a_colour_is_its_mean(mi, mitsuba_file, opacities):
    bsdf = diffuse('<rgb name="reflectance" value="0"/>')
    for opacity in opacities:
        bsdf = f'<bsdf type="mask">{opacity}{bsdf}</bsdf>'
    path = mitsuba_file(f"""<integrator type="path"/><emitter type="constant"/><shape type="rectangle">{bsdf}</shape>
    <sensor type="perspective"><transform name="to_world"><lookat origin="0,0,2" target="0,0,0" up="0,1,0"/></transform>
    <film type="hdrfilm"><integer name="width" value="8"/><integer name="height" value="8"/></film></sensor>""")
    expected = np.array(mi.render(mi.load_file(str(path)), spp=4096)).mean()
    assert ht.render(ht.load(path), samples=4096).rgb.mean() == pytest.approx(expected, abs=0.004)


CROP = {"crop_offset_x": 5, "crop_offset_y": 9, "crop_width": 20, "crop_height": 30}


@pytest.mark.parametrize(("shift", "crop"), [((0.25, -0.1), {}), ((0, 0), CROP), ((0.25, -0.1), CROP)])
def test_principal_points_and_crop_windows(mi, both, shift, crop):
    film = "".join(f'<integer name="{name}" value="{n}"/>' for name, n in ({"width": 64, "height": 48} | crop).items())
    ours, theirs = both(f"""<shape type="sphere"/><sensor type="perspective"><float name="fov" value="50"/>
    <float name="principal_point_offset_x" value="{shift[0]}"/>
    <float name="principal_point_offset_y" value="{shift[1]}"/>
    <transform name="to_world"><lookat origin="1,2,5" target="0,0,0" up="0.2,1,0"/></transform>
    <film type="hdrfilm">{film}</film></sensor>""")
    sensor = theirs.sensors()[0]
    size = tuple(sensor.film().crop_size())
    assert tuple(ours.settings["size"]) == size
    for place in [(0.1, 0.2), (0.9, 0.7)]:
        ray, _ = sensor.sample_ray(0, 0, place, (0.5, 0.5))
        np.testing.assert_allclose(
            ours.camera.project(np.array(ray(3)), size), np.multiply(place, size) - 0.5, atol=0.01
        )


def test_a_hidden_area_emitter_still_lights(mi, both):
    ours, theirs = both("""<integrator type="path"><boolean name="hide_emitters" value="true"/></integrator>
    <shape type="rectangle"><transform name="to_world"><scale value="5"/></transform></shape>
    <shape type="sphere"><point name="center" value="0,0,2"/><emitter type="area"/></shape><sensor type="perspective">
    <transform name="to_world"><lookat origin="0,0,9" target="0,0,0" up="0,1,0"/></transform><film type="hdrfilm">
    <integer name="width" value="8"/><integer name="height" value="8"/><rfilter type="box"/></film></sensor>""")
    np.testing.assert_allclose(ht.render(ours, samples=1024).rgb, np.array(mi.render(theirs, spp=4096)), rtol=0.05)


@pytest.mark.parametrize("hide", ["true", "false"])
@pytest.mark.parametrize("emitter", ["constant", "directional"])
def test_alpha_and_hidden_environments(mi, both, hide, emitter):
    ours, theirs = both(f"""<integrator type="path"><boolean name="hide_emitters" value="{hide}"/></integrator>
    <emitter type="{emitter}"/><shape type="sphere"/><sensor type="perspective">
    <transform name="to_world"><lookat origin="0,0,-9" target="0,0,0" up="0,1,0"/></transform><film type="hdrfilm">
    <string name="pixel_format" value="rgba"/><integer name="width" value="32"/><integer name="height" value="24"/>
    </film></sensor>""")
    image, expected = ht.render(ours, samples=256), np.array(mi.render(theirs, spp=256))
    saved_alpha = image.alpha if image.transparent else np.ones((24, 32))
    for pixel in [(0, 0), (12, 16)]:
        np.testing.assert_allclose([*image.rgb[pixel], saved_alpha[pixel]], expected[pixel], atol=0.02)


@pytest.mark.parametrize("bsdf", ['<bsdf type="null"/>', f'<bsdf type="mask">{HALF}<bsdf type="diffuse"/></bsdf>'])
@pytest.mark.parametrize("origin", ["0,0,3", "0,0,1"], ids=["lamp", "wall lit by it"])
def test_a_lamp_that_light_passes_through_is_as_bright(mi, both, bsdf, origin):
    target = "0,0,0" if origin == "0,0,3" else "0,0,9"
    ours, theirs = both(f"""<integrator type="path"/><emitter type="constant"/>
    <shape type="rectangle">{bsdf}<emitter type="area"><rgb name="radiance" value="2"/></emitter></shape>
    <shape type="rectangle"><transform name="to_world"><rotate x="1" angle="180"/><translate z="3.5"/></transform>
    </shape>
    <sensor type="perspective"><float name="fov" value="10"/>
    <transform name="to_world"><lookat origin="{origin}" target="{target}" up="0,1,0"/></transform>
    <film type="hdrfilm"><integer name="width" value="8"/><integer name="height" value="8"/></film></sensor>""")
    expected = np.array(mi.render(theirs, spp=2048)).mean()
    assert ht.render(ours, samples=2048).rgb.mean() == pytest.approx(expected, rel=0.01)
