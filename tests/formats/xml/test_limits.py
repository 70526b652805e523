import codecs

import pytest

import hittable as ht


def doubling(first, following, count):
    return f"<define>{first}{''.join(following.format(this=k, last=k - 1) for k in range(1, count))}</define>"


@pytest.mark.parametrize(
    ("first", "following", "cause"),
    [
        ('<sphere id="0"/>', '<group id="{this}"><use ref="{last}"/><use ref="{last}"/></group>', "33,554,432 objects"),
        ('<group id="0"/>', '<group id="{this}"><use ref="{last}"/><use ref="{last}"/></group>', "33,554,432 objects"),
        (
            '<noise id="0"/>',
            '<checker id="{this}"><use field="even" ref="{last}"/><use field="odd" ref="{last}"/></checker>',
            "textures multiply out to 1,022",
        ),
    ],
)
def test_uses_that_double_at_each_step_are_refused(scene, first, following, cause):
    with pytest.raises(ht.HittableError, match=rf"line 2: .*{cause}"):
        scene(doubling(first, following, 45))


def test_a_million_instances_are_within_the_limit(scene):
    following = '<group id="{this}">' + '<use ref="{last}"/>' * 10 + "</group>"
    assert len(scene(doubling('<sphere id="0"/>', following, 7) + '<use ref="6"/>').world) == 1


def test_a_large_file_cannot_be_included_over_and_over(scene, write):
    write("<sphere/>" * 1001, "many.xml")
    with pytest.raises(ht.HittableError, match="included again bring over 1,000,000 elements"):
        scene("<group>" + '<include file="many.xml"/>' * 1001 + "</group>")


def test_runs_of_clips_count_as_nesting(scene):
    step = '<clip point="0 0 0" normal="0 1 0"/><scale by="1"/>'
    with pytest.raises(ht.HittableError, match="nested more than 100 deep"):
        scene("<group>" * 50 + "<sphere/>" + (step * 50 + "</group>") * 50)


@pytest.mark.parametrize(
    "start",
    [
        b"<!-- caf\xe9, in Latin-1 -->\n\n",
        b"<!-- ---- a rule\r\n ---- -->\r\n",
        b'<!-- a licence -->\n<?xml version="1.0"?>\n',
        codecs.BOM_UTF8 + b'\n <?xml version="1.0" encoding="utf-8"?>\n',
    ],
)
def test_what_people_put_at_the_top_is_passed_over_and_keeps_its_lines(tmp_path, start):
    (tmp_path / "a.xml").write_bytes(start + b"<hittable><spere/></hittable>")
    with pytest.raises(ht.HittableError, match="line 3: unknown element <spere>"):
        ht.load(tmp_path / "a.xml")


@pytest.mark.parametrize("root", ["hittable", 'scene version="3.0.0"'])
@pytest.mark.parametrize(
    ("repeated", "times", "cause"),
    [
        ('<a b="{}"/>', 2_000_000, r"line 2: an element is longer than the limit of 10 MB; .* \.npy files"),
        ("<group>", 1000, "line 2: elements, includes and references are nested more than 100 deep"),
    ],
)
def test_the_parsers_own_limits_are_explained(tmp_path, root, repeated, times, cause):
    text = repeated.format("0 0 0;" * times) if "{}" in repeated else repeated * times + "</group>" * times
    (tmp_path / "a.xml").write_text(f"<{root}>\n{text}</{root.split()[0]}>")
    with pytest.raises(ht.HittableError, match=cause):
        ht.load(tmp_path / "a.xml")
