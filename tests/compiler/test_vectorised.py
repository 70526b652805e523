"""The machine code of an image's stages does its arithmetic on whole vectors."""

import platform
import re
import runpy
from pathlib import Path

import meshes
import numpy as np
import pytest

import hittable as ht
from hittable.compiler.targets import kernels
from hittable.compiler.targets.cpu import processor
from hittable.compiler.targets.optimiser import optimised
from hittable.compiler.targets.parameters import Signature

OWN = runpy.run_path(Path(__file__).parents[2] / "examples/own_classes.py")
_ARITHMETIC = r"^\tv?(?:add|sub|mul|div|sqrt|min|max|fn?m(?:add|sub)\d+)(ss|ps)\t"
HOT = {"generate_camera_rays", "intersect_list", "traverse_stream", "intersect_shapes", "fill_surface"}
HOT |= {"sample_area_light", "shade"}


def names_in(function, constants):
    """The names of a kernel's function, and of those that are passed to it."""
    inner = [names_in(x.function, dict(x.constants).values()) for x in constants if isinstance(x, Signature)]
    return {function.__name__}.union(*inner)


@pytest.mark.skipif(platform.machine() not in ("x86_64", "AMD64"), reason="reads x86 instructions")
def test_hot_stages_are_vectorised_for_built_in_and_own_classes(monkeypatch):
    monkeypatch.setattr(kernels, "_known", used := {})
    gems = OWN["Gem"](np.random.default_rng(0).normal(size=(100, 3)), 0.1, material=OWN["Velvet"](0.5))
    light = ht.Quad((0, 5, 0), (1, 0, 0), (0, 0, 1), material=ht.Emissive(5))
    for world in ([gems, light], [meshes.ball(2, material=ht.Plastic(roughness=0.3)), light]):
        ht.render(ht.Group(world), size=(4, 4), samples=1)
    stages = [(function, constants) for function, constants, _ in used if HOT & names_in(function, constants)]
    assert set().union(*(names_in(*stage) for stage in stages)) >= HOT
    for function, constants in stages:
        text = kernels.translate(function, *constants)[0]
        code = processor()._machine().emit_assembly(optimised(text, processor()._machine()))
        kinds = re.findall(_ARITHMETIC, code, re.M)
        assert kinds.count("ps") > 2 * kinds.count("ss"), names_in(function, constants)
        assert not re.search(r"^\tcallq?\t[a-z_]", code, re.M), "a call to the C library serves one lane"
