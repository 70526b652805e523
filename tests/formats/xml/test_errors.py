import contextlib

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import hittable as ht


def refusal(load, *arguments, **options):
    with pytest.raises(ht.HittableError) as raised:
        load(*arguments, **options)
    assert "\n" not in str(raised.value)
    return raised.value


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<shpere/>", "unknown element <shpere>; did you mean 'sphere'?"),
        ("<Sphere/>", "did you mean 'sphere'?"),
        ("<zzz/>", "--plugin"),
        ("<uniform/>", "unknown element"),
        ('<sphere radus="1"/>', "no attribute 'radus'; did you mean 'radius'?"),
        ('<camera position="0 0 1" look_at="0 0 0"/>', "did you mean 'look-at'?"),
        ('<sphere override="true"/>', "no attribute 'override'"),
        ('<render smaples="1"/>', "did you mean 'samples'?"),
        ('<sphere material="godl"/><metal id="gold"/>', "did you mean 'gold'?"),
        ('<sphere id="a"/><sphere id="a"/>', "already taken"),
        ('<group id="a"><use ref="a"/></group>', "cycle"),
        ('<use id="a" ref="b"/><use id="b" ref="a"/>', "cycle"),
        ('<use ref="a"/><render id="a"/>', "no attribute 'id'"),
        ('<use ref="a" name="b"/><define><sky id="a"/></define>', "no attribute 'name'"),
        ("<metal/>", "would not be used"),
        ("<define><sphere/></define>", "needs an id"),
        ("<define><render/></define>", "cannot go inside <define>"),
        ('<scale by="2"/>', "applies to its parent"),
        ("<sphere><sphere/></sphere>", "cannot go inside <sphere>"),
        ("<group><sky/></group>", "cannot go inside <group>"),
        ("<group><render/></group>", "cannot go inside <group>"),
        ("<sky><sphere/></sky>", "cannot go inside <sky>"),
        ('<sphere color="red"><metal/></sphere>', "already has a material"),
        ('<sky/><background color="1"/>', "background is already set"),
        ('<render seed="1"/><render seed="2"/>', "seed setting is already set"),
        ("<sphere>2</sphere>", "stray text '2'"),
        ("sphere/>", "stray text 'sphere/>'"),
        ("<sphere radius=1/>", "not well-formed"),
        ('<sphere name="&secret;"/>', "not well-formed"),
        ('<model file="missing.obj"/>', "missing.obj: there is no such file"),
        ('<model file="scene.xml"/>', "<include>"),
        ('<include file="scen.xml"/>', "did you mean 'scene.xml'?"),
        ('<include file="scene.xml"/>', "cycle"),
        ('<include file="."/>', "it is a folder"),
        ('<sphere center="missing.npy"/>', "no such file"),
    ],
)
def test_a_mistake_is_named_with_its_file_and_line(scene, body, cause):
    message = str(refusal(scene, f"<!-- two\nlines --><group>\n</group>\n{body}"))
    assert "scene.xml, line 5: " in message
    assert cause in message


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ('<sphere radius="-1"/>', "radius"),
        ('<sphere radius="NaN"/>', "radius"),
        ('<sphere radius=""/>', "missing"),
        ('<sphere radius="1m"/>', "'1m' is not one"),
        ('<sphere radius="1_0"/>', "'1_0' is not one"),
        ('<sphere radius="0,5"/>', "decimals with a point"),
        ('<sphere center="1 2"/>', "must be three numbers"),
        ('<sphere center="1,,2,3"/>', "missing"),
        ('<sphere center="1 2 3 4 5 6"/>', "semicolons"),
        ('<sphere center="1 2 3; 4 5 6" radius="1; 2; 3"/>', "rows"),
        ('<sphere color="tomatoe"/>', "did you mean 'tomato'?"),
        ('<sphere radius="1; 2" color="red; 0.5"/>', "mixes"),
        ('<sphere material="a" color="red"/><metal id="a"/>', "not both"),
        ('<sphere material="a"/><sky id="a"/>', "is a background, not a material"),
        ('<box min="0 0 0"/>', "needs the attribute 'max'"),
        ('<group override="maybe"/>', "true or false"),
        ('<group><scale by="1 0 1"/></group>', "singular"),
        ('<group><scale by="1e200"/><scale by="1e200"/></group>', "finite"),
        ('<group><matrix rows="1 0 0 0  1 0 0 0  0 0 1 0"/></group>', "singular"),
        ('<group><matrix rows="1 2 3"/></group>', "4 numbers to a row"),
        ('<group><rotate axis="0 0 0" degrees="1"/></group>', "axis"),
        ('<mesh vertices="0 0 0  1 0 0  0 1 0" faces="1 2 3"/>', "faces"),
        ('<camera position="1 2 3" look-at="1 2 3"/>', "must differ"),
        ('<background color="-1"/>', "at least 0"),
        ('<render samples="0"/>', "samples"),
        ('<render samples="1.5"/>', "whole number"),
        ('<render size="640"/>', "two numbers"),
        ('<render integrator="pth"/>', "did you mean 'path'?"),
        ('<model file="file://localhost/a.obj"/>', "local file"),
    ],
)
def test_a_bad_value_is_a_value_error_too(scene, body, cause):
    error = refusal(scene, body)
    assert isinstance(error, ValueError)
    assert str(error).count("scene.xml, line 2: ") == 1
    assert cause in str(error)


@pytest.mark.parametrize(
    ("contents", "cause"),
    [
        ("", "not well-formed"),
        ("<scene/>", "must be <hittable>"),
        ('<hittable version="2" new="1"/>', "reads version 1"),
        ('<hittable up="x"/>', "up must be"),
        ('<hittable fov="1"/>', "no attribute 'fov'"),
        ('<!DOCTYPE hittable [<!ENTITY r "1">]><hittable><sphere radius="&r;"/></hittable>', "DOCTYPE"),
        ('<!DOCTYPE hittable [<!ENTITY s SYSTEM "other.xml">]><hittable>&s;</hittable>', "DOCTYPE"),
        ('<!DOCTYPE hittable SYSTEM "other.dtd"><hittable/>', "DOCTYPE"),
    ],
)
def test_a_file_that_is_not_our_language(tmp_path, contents, cause):
    (tmp_path / "a.xml").write_text(contents)
    message = str(refusal(ht.load, tmp_path / "a.xml"))
    assert "a.xml, line 1: " in message
    assert cause in message


def test_the_line_is_where_the_element_starts(scene):
    assert "line 4: " in str(refusal(scene, '<sphere\n/>\n<sphere\n  radius="-1"\n/>'))
    assert "line 70002: " in str(refusal(scene, "\n" * 70_000 + "<zzz/>\n"))


def test_bytes_that_are_not_in_the_files_encoding(tmp_path):
    (tmp_path / "a.xml").write_bytes('<hittable>\n<sphere name="café"/></hittable>'.encode("latin-1"))
    with pytest.raises(ht.HittableError, match=r"line 2: .*UTF-8"):
        ht.load(tmp_path / "a.xml")


def test_a_missing_file_or_an_unknown_extension(tmp_path):
    (tmp_path / "a.txt").touch()
    assert "b.xml: there is no such file" in str(refusal(ht.load, tmp_path / "b.xml"))
    assert ".xml, .obj" in str(refusal(ht.load, tmp_path / "a.txt"))
    assert "must be the name of a file" in str(refusal(ht.load, None))
    assert "must be the name of a file" in str(refusal(ht.load, "a\0.obj"))


def test_a_mistake_in_another_file_names_that_file(scene, write, tmp_path):
    write('\n<sphere radius="-1"/>', "part.xml")
    (tmp_path / "part.obj").write_text("\n\n\nv 1\n")
    assert "part.xml, line 3: " in str(refusal(scene, '<include file="part.xml"/>'))
    assert f"scene.xml, line 2: {tmp_path / 'part.obj'}, line 4: " in str(refusal(scene, '<model file="part.obj"/>'))


def test_a_cycle_of_includes_is_spelled_out(scene, write):
    write('<include file="../scene.xml"/>', "sub/part.xml")
    with pytest.raises(ht.HittableError, match=r"part\.xml, line 2: .*cycle: .*scene\.xml -> .*part\.xml -> "):
        scene('<include file="sub/part.xml"/>')


def test_files_must_agree_on_up(scene, write):
    write("", "part.xml", root='up="z"')
    assert scene('<include file="part.xml"/>', root='up="z"').up == "z"
    assert "up is already set" in str(refusal(scene, '<group><include file="part.xml"/></group>', root='up="y"'))


@pytest.mark.parametrize("order", [1, -1])
def test_nesting_has_a_limit(scene, order):
    chain = ['<sphere id="0"/>', *(f'<group id="{n + 1}"><use ref="{n}"/></group>' for n in range(1000))]
    assert "100 deep" in str(refusal(scene, "".join(chain[::order])))
    assert scene("<group>" * 99 + "<sphere/>" + "</group>" * 99).world.bounds() == ((-1, -1, -1), (1, 1, 1))


def test_includes_that_double_at_each_step_are_refused(scene, write):
    for step in range(40):
        write(f'<include file="{step + 1}.xml"/>' * 2, f"{step}.xml")
    write("", "40.xml")
    assert "100,000 times" in str(refusal(scene, '<include file="0.xml"/>'))


def test_npy_files_that_are_pickled_cut_short_or_something_else(scene, tmp_path):
    np.save(tmp_path / "pickled.npy", np.array([1.0, 2.0], dtype=object))
    np.save(tmp_path / "whole.npy", np.ones(100))
    (tmp_path / "short.npy").write_bytes((tmp_path / "whole.npy").read_bytes()[:-8])
    (tmp_path / "text.npy").write_text("1 2 3")
    for name in ("pickled", "short", "text"):
        assert f"{name}.npy: not a .npy file" in str(refusal(scene, f'<sphere radius="{name}.npy"/>'))


WORDS = ["", "0", "-1", "1e308", "nan", "1 2 3", "0 0 0", "1;2", "1 2 3;", ";", "red", "a", "true", "9" * 400, "#", "é"]
TEMPLATE = """<hittable up="{}"><render size="{}" seed="{}"/><camera position="{}" up="{}" fov="{}"/>
<metal id="{}" albedo="{}" two-sided="{}"/><background color="{}"/>
<group override="{}" name="{}"><rotate axis="{}" degrees="{}"/><scale by="{}"/><matrix rows="{}"/>
<sphere center="{}" radius="{}" material="{}"/><mesh vertices="{}" faces="{}" color="{}"/></group></hittable>"""
GOOD = "y|4 3|0|0 0 1|0 1 0|9|a|1|0|1|0|n|0 0 1|9|2|1 0 0 0 1 0 0 0 1|0 0 0|1|a|0 0 0 1 0 0 0 1 0|0 1 2|1".split("|")  # noqa: SIM905


@pytest.mark.parametrize("slot", range(len(GOOD)))
def test_any_word_in_any_attribute_gives_a_scene_or_our_error(tmp_path, slot):
    refused = set()
    for word in [*WORDS, GOOD[slot]]:
        (tmp_path / "a.xml").write_text(TEMPLATE.format(*GOOD[:slot], word, *GOOD[slot + 1 :]), encoding="utf-8")
        try:
            ht.load(tmp_path / "a.xml")
        except ht.HittableError:
            refused.add(word)
    assert "" in refused
    assert GOOD[slot] not in refused


@given(st.lists(st.tuples(st.integers(0, 500), st.sampled_from(b'<>/"= &;a0\x00\xff')), max_size=3), st.integers(0, 3))
def test_a_damaged_file_gives_a_scene_or_our_error(tmp_path_factory, changes, cut):
    contents = bytearray(TEMPLATE.format(*GOOD).encode() + b"\n\n")
    for position, byte in changes:
        contents[position % len(contents)] = byte
    path = tmp_path_factory.getbasetemp() / "damaged.xml"
    path.write_bytes(contents[: len(contents) - cut])
    with contextlib.suppress(ht.HittableError):
        assert isinstance(ht.load(path), ht.Scene)
