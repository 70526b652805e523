import json

import pytest

SCENE = """<render samples="3"/> <sphere name="[red]row\x7f" center="0 0 0; 4 0 0"/> <plane/>
<define><mesh id="sheet" vertices="0 0 0  1 0 0  1 1 0  0 1 0" faces="0 1 2  0 2 3"/></define>
<use ref="sheet"/> <use ref="sheet"><translate by="0 6 0"/></use>"""


def test_info_prints_the_tree_counts_bounds_and_memory(hittable, write):
    status, out, _ = hittable("info", write("a.xml", SCENE))
    assert status == 0
    for expected in ["name='[red]row\\x7f'", "2 Mesh, 1 Plane, 2 Sphere", "(-1, -1, -1) to (5, 7, 1)", "memory"]:
        assert expected in out


def test_json_is_strict_and_counts_rows_and_instances(hittable, write):
    status, out, _ = hittable("info", write("a.xml", SCENE), "--json")
    summary = json.loads(out, parse_constant=pytest.fail)
    assert (status, summary["settings"], summary["triangles"]) == (0, {"samples": 3}, 4)
    assert summary["shapes"] == {"Mesh": 2, "Plane": 1, "Sphere": 2}
    assert summary["finite_bounds"] == {"min": [-1, -1, -1], "max": [5, 7, 1]}
    assert summary["bounds"]["max"][0] is None
    assert summary["memory_bytes"] > 0
    children = summary["tree"]["children"]
    assert [child["class"] for child in children] == ["Sphere", "Plane", "Mesh", "Instance"]
    assert children[0]["name"] == "[red]row\x7f"


def test_an_empty_scene_has_no_bounds(hittable, write):
    summary = json.loads(hittable("info", write("a.xml", ""), "--json").out)
    assert (summary["shapes"], summary["bounds"]) == ({}, None)
