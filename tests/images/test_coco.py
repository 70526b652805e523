"""COCO datasets, read back by pycocotools."""

import json
import shutil
from contextlib import contextmanager
from types import SimpleNamespace

import cv2
import numpy as np
import PIL.Image
import pytest
from pycocotools import mask as masks
from pycocotools.coco import COCO

import hittable as ht
from hittable.images import coco

pytestmark = pytest.mark.filterwarnings("ignore:__array__ implementation:DeprecationWarning")  # pycocotools's own

BALL = ht.Sphere(radius=0.5, name="bäll")
WORLD = [ht.Plane((0, -0.5, 0)), BALL, BALL.translated((0.7, 0, -1)), ht.Sphere((0, 0, 99), name="behind")]
LENS = -0.2, 0.05, 0.001, 0.002
CALIBRATED = ht.CalibratedCamera.looking_at([[90, 0, 50], [0, 92, 33], [0, 0, 1]], (96, 72), (0, 1, 3), distortion=LENS)


def frame(camera=CALIBRATED, size=(48, 36), world=WORLD):
    return ht.render(ht.Scene(world, camera, 1), size=size, samples=1, passes=["object_id", "position"], shutter=0)


def read(folder):
    return json.loads((folder / "annotations.json").read_bytes())


def test_masks_boxes_areas_and_cameras(tmp_path):
    images = [frame(CALIBRATED.moving(ht.Camera((1, 1, 1)))), frame(ht.Camera((1, 3, 2), fov=50), (301, 200))]
    images += [frame(ht.PanoramaCamera((0, 0, 2))), frame(world=None), frame(world=ht.Sphere(radius=9))]
    ht.save_coco(iter(images), tmp_path / "new/set")
    dataset = COCO(tmp_path / "new/set/annotations.json")
    assert [x["name"] for x in dataset.loadCats([1, 2, 3, 4])] == ["Plane", "bäll", "behind", "Sphere"]
    for number, image in enumerate(images):
        entry, annotations, ids = dataset.imgs[number], dataset.imgToAnns[number], image["object_id"]
        with PIL.Image.open(tmp_path / "new/set" / entry["file_name"]) as file:
            assert file.size == (entry["width"], entry["height"]) == ids.shape[::-1]
        assert [x["object_id"] for x in annotations] == np.unique(ids[ids >= 0]).tolist()
        for annotation in annotations:
            expected = masks.encode(np.asfortranarray(ids == annotation["object_id"]))
            assert np.array_equal(dataset.annToMask(annotation), ids == annotation["object_id"])
            assert annotation["segmentation"]["counts"] == expected["counts"].decode()
            assert (annotation["bbox"], annotation["area"]) == (masks.toBbox(expected).tolist(), masks.area(expected))
    assert [x["category_id"] for x in dataset.imgToAnns[0]] == [1, 2, 2] and "K" not in dataset.imgs[2]
    assert sorted(dataset.anns) == list(range(1, 11))
    for entry, image in zip(dataset.loadImgs([0, 1]), images, strict=False):
        pose, (rows, columns) = np.array(entry["world_to_camera"]), np.nonzero(image["object_id"] >= 0)
        camera = cv2.Rodrigues(pose[:3, :3])[0], pose[:3, 3], np.array(entry["K"]), np.array(entry["distortion"])
        places = cv2.projectPoints(image["position"][rows, columns], *camera)[0][:, 0]
        assert places == pytest.approx(np.column_stack([columns, rows]), abs=1e-6)


def test_an_annotations_pose_takes_its_model_to_its_pixels(tmp_path):
    image = frame(world=ht.Group([BALL, BALL.translated((1, 0, 0))]).rotated((0, 1, 0), 90).translated((0.5, 0, 0)))
    ht.save_coco([image], tmp_path)
    for annotation, center in zip(read(tmp_path)["annotations"], [(0.5, 0, 0), (0.5, 0, -1)], strict=True):
        pose = np.array(annotation["object_to_world"])
        assert pose[:3] == pytest.approx(np.column_stack([(0, 0, -1), (0, 1, 0), (1, 0, 0), center]))
        points = image["position"][image["object_id"] == annotation["object_id"]]
        assert np.linalg.norm(points - pose[:3, 3], axis=1) == pytest.approx(0.5, abs=1e-4)


def test_category_renames_and_leaves_out(tmp_path):
    ht.save_coco([frame()], tmp_path, category={"bäll": "toy"}.get)
    dataset = read(tmp_path)
    assert dataset["categories"] == [{"id": 1, "name": "toy"}]
    assert [(x["object_id"], x["name"]) for x in dataset["annotations"]] == [(1, "bäll"), (2, "bäll")]


def test_an_interrupted_run_leaves_a_whole_dataset(tmp_path):
    def frames():
        for number in range(6):
            yield image
            # Windows lists the open temporary files, which it deletes when their process ends.
            shutil.copytree(tmp_path / "set", tmp_path / f"killed {number}", ignore=shutil.ignore_patterns("tmp*"))
        raise KeyboardInterrupt

    image = frame()
    ht.save_coco([frame(size=(8, 6))] * 9, tmp_path / "set")
    with pytest.raises(KeyboardInterrupt):
        ht.save_coco(frames(), tmp_path / "set")
    assert len(read(tmp_path / "set")["images"]) == 6
    assert sorted(path.name for path in (tmp_path / "set").iterdir()) == ["annotations.json", "images"]
    for folder in tmp_path.iterdir():
        dataset = COCO(folder / "annotations.json")
        assert len(dataset.anns) == 3 * len(dataset.imgs) > 0
        for entry in dataset.imgs.values():
            with PIL.Image.open(folder / entry["file_name"]) as file:
                assert file.size == (entry["width"], entry["height"]) == (48, 36)


def test_the_bytes_written_grow_no_faster_than_the_frames(tmp_path, monkeypatch):
    """On this clock, a frame takes as long as writing 10,000 bytes."""

    @contextmanager
    def replacing(path):
        yield path
        written.append(path.stat().st_size)

    def frames():
        for _ in range(400):
            rendered.append(10_000)
            yield image

    image, written, rendered = frame(size=(8, 6)), [], []
    monkeypatch.setattr(coco, "replacing", replacing)
    monkeypatch.setattr(coco, "time", SimpleNamespace(monotonic=lambda: sum(written) + sum(rendered)))
    monkeypatch.setattr(ht.Image, "save", lambda *_: None)
    ht.save_coco(frames(), tmp_path)
    assert len(read(tmp_path)["images"]) == 400 and len(written) > 4 and sum(written) < 3 * written[-1]


def test_a_mistake_keeps_the_earlier_dataset(tmp_path):
    image = frame()
    ht.save_coco([image], tmp_path)
    mistakes = [
        ([ht.Image(image.rgb)], tmp_path, None, "image 0 has no object ids"),
        (image, tmp_path, None, "an iterable of images"),
        ([], tmp_path, None, "there are no images"),
        ([image], tmp_path, "ball", "a function of a name"),
        ([image], tmp_path, len, "a name or None, not 5 for 'Plane'"),
        ([image], tmp_path / "annotations.json", None, "cannot write"),
    ]
    for images, folder, category, message in mistakes:
        with pytest.raises(ht.HittableError, match=message):
            ht.save_coco(images, folder, category=category)
        assert len(read(tmp_path)["annotations"]) == 3
