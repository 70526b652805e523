import pytest
from sample_solids import all_hits, all_ts

import hittable as ht

PAIR = '<sphere center="-0.5 0 0"/> <sphere center="0.5 0 0"/>'
ALONG_X = (-5, 0, 0), (1, 0, 0)


@pytest.mark.parametrize(
    ("body", "ts"),
    [
        (f"<union>{PAIR}</union>", [3.5, 6.5]),
        (f"<intersection>{PAIR}</intersection>", [4.5, 5.5]),
        (f'<difference><scale by="2"/>{PAIR}</difference>', [2, 4]),
        ('<sphere><clip point="0 0 0" normal="1 0 0"/><translate by="0.5 0 0"/></sphere>', [4.5, 5.5]),
        ('<sphere><translate by="0.5 0 0"/><clip point="0 0 0" normal="1 0 0"/></sphere>', [4.5, 5]),
        ('<sphere><clip point="0.5 0 0" normal="1 0 0"/><clip point="0 0 0" normal="-1 0 0"/></sphere>', [5, 5.5]),
        ('<define><sphere id="s"/></define><use ref="s"><clip point="0 0 0" normal="1 0 0"/></use>', [4, 5]),
        ('<cylinder a="-1 0 0" b="1 0 0" capped="false"/><torus major="2" minor="0.5"/>', [2.5, 3.5, 6.5, 7.5]),
    ],
)
def test_solids_and_cuts(scene, body, ts):
    assert all_ts(scene(body).world, *ALONG_X) == pytest.approx(ts)


def test_the_name_goes_outside_the_cut_and_the_colour_to_the_cap(scene):
    world = scene(f'<union name="pair" color="red">{PAIR}<clip point="0 0 0" normal="-1 0 0"/></union>').world
    assert [member.name for member in world] == ["pair"]
    assert [hit.material.albedo for hit in all_hits(world, *ALONG_X)] == [(1, 0, 0)] * 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("<union><disk/></union>", r"line 2: Union: operands must be solids, but Disk"),
        ("<difference/>", "line 2: Difference: needs at least one operand"),
        (
            '<sphere>\n<clip point="0 0 0" normal="0 0 0"/></sphere>',
            r"^[^,]*, line 3: clipped: normal must not be zero",
        ),
        ('<sphere><clip normal="0 1 0"/></sphere>', "<clip> needs the attribute 'point'"),
        ('<clip point="0 0 0" normal="0 1 0"/>', "<clip> applies to its parent"),
    ],
)
def test_errors_name_the_line(scene, body, message):
    with pytest.raises(ht.HittableError, match=message):
        scene(body)
