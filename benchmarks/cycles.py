"""Time to equal error beside Cycles, on glTF models under one sky. BPY_PYTHON names a Python that has `bpy`."""

import contextlib
import os
import runpy
import subprocess
import sys
import tempfile

from benchmarks import scenes

DATA = scenes.FILES.parent
SKY = DATA / "env" / "venice_sunset_1k.hdr"
MODELS = (
    "ToyCar/ToyCar.gltf",
    "MetalRoughSpheresNoTextures/MetalRoughSpheresNoTextures.glb",
    "NormalTangentMirrorTest/NormalTangentMirrorTest.glb",
)


def main():
    python = os.environ.get("BPY_PYTHON", sys.executable)
    if not scenes.VERSUS.is_dir():
        print(f"skipped: the models in {DATA}")
    elif subprocess.run([python, "-c", "import bpy"], capture_output=True).returncode:
        print(f"skipped: {python} has no bpy; set BPY_PYTHON to a Python 3.11 that has")
    else:
        versus_cycles = runpy.run_path(scenes.VERSUS / "versus.py")["versus_cycles"]
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            for model in MODELS:
                print(f"{model}: {versus_cycles(DATA / 'gltf' / model, SKY, python)}", flush=True)
