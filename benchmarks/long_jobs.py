"""A cluster's speed and its cost for each task, the memory of a huge image, and how soon a signal ends a render.

`python -m benchmarks.long_jobs PART...` runs some of speed, tasks, memory and stop; `--seconds` shortens the first.
"""

import argparse
import itertools
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from distributed import Client

import hittable as ht
from benchmarks.timing import THREADS, interleaved, ratio
from hittable.film.film import Film, WorkUnit, sum_count
from hittable.film.tiling import tiles
from hittable.integrators.path import PathIntegrator
from hittable.rendering.cluster import tasks
from hittable.rendering.cluster.connection import Connection
from hittable.rendering.cluster.executor import _TASKS_A_THREAD, DaskExecutor
from hittable.rendering.settings import settings_for
from hittable.rendering.stopping import Stop

SCENE = Path(__file__).parents[1] / "examples" / "cornell_box.xml"
FRAME = (3840, 2160)
PIXEL_BYTES = 8 * sum_count(1)


@contextmanager
def cluster():
    """A client and its scheduler's process. LocalCluster's would share this one, and their costs with it."""
    with ExitStack() as stack:
        file = str(Path(stack.enter_context(tempfile.TemporaryDirectory())) / "scheduler.json")
        flags = ["--scheduler-file", file, "--host", "127.0.0.1", "--dashboard-address", "127.0.0.1:0"]

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *flags, "--no-dashboard"]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.terminate)
            return psutil.Process(process.pid)

        scheduler = start("scheduler", "--port", "0")
        for _ in range(THREADS):
            start("worker", "--nthreads", "1", "--no-nanny")
        client = stack.enter_context(Client(scheduler_file=file))
        client.wait_for_workers(THREADS, timeout=60)
        yield client, scheduler


def pace(scene, size, threads):
    """Samples a second."""
    job = partial(ht.render, scene, size=size, samples=8, threads=threads, progress=False)
    return 8 * size[0] * size[1] / np.median(interleaved(job, rounds=3))


def speed(seconds):
    scene, size = ht.load(SCENE), (1280, 720)
    samples = max(round(seconds * pace(scene, size, THREADS) / (size[0] * size[1])), 1)
    job = partial(ht.render, scene, size=size, samples=samples, threads=THREADS, progress=False)
    with cluster() as (client, _):
        local, remote = interleaved(job, partial(job, client=client), rounds=3).T
    print(f"{samples} samples: {np.median(local):.1f} s on {THREADS} threads, {np.median(remote):.1f} s on workers")
    print(f"  {THREADS} one-thread workers reach {ratio(local, remote)} the threads' speed")


def task_cost(client, scheduler, scene, side, region):
    """The bytes of a square task's result, and the CPU's seconds for it in the scheduler and in the client."""
    units, processes = list(tiles(WorkUnit(0, 0, *region, 0, 1), side, 0, 1)), (scheduler, psutil.Process())
    with Connection(client, (scene, settings_for(scene, {"size": region}))) as connection:
        task, rows = partial(tasks.trace, connection.name, PathIntegrator), []
        for _ in range(3):
            with DaskExecutor(connection, PathIntegrator, Film(region, 1), Stop()) as executor:
                before = np.array([sum(process.cpu_times()[:2]) for process in processes])
                executor.run(units, lambda: None)
                rows.append([sum(process.cpu_times()[:2]) for process in processes] - before)
        sent, returned = (len(pickle.dumps(x)) for x in ((task, units[0]), client.submit(task, units[0]).result()))
    costs = np.median(rows, axis=0) / len(units)
    print(
        f"a task of {side} x {side} pixels: {sent} bytes out and {returned:,} back;"
        f" {1000 * costs[0]:.1f} ms in the scheduler and {1000 * costs[1]:.1f} ms in the client"
    )
    return returned, costs


def planned(workers, samples, samples_a_second):
    """The number of tasks and of bytes that a frame is cut into. The pace is known once a first batch has gone."""
    executor = DaskExecutor(SimpleNamespace(threads=workers), None, None, Stop())
    units = executor.split(WorkUnit(0, 0, *FRAME, 0, samples))
    first = list(itertools.islice(units, _TASKS_A_THREAD * workers))
    executor._samples, executor._seconds = samples_a_second, 1.0
    pixels = [unit.width * unit.height for unit in [*first, *units]]
    return len(pixels), PIXEL_BYTES * sum(pixels)


def task_costs():
    scene = ht.load(SCENE)
    with cluster() as (client, scheduler):
        few, small = task_cost(client, scheduler, scene, 32, (1024, 1024))
        many, large = task_cost(client, scheduler, scene, 256, (3840, 2048))
    a_byte = (large - small) / (many - few)
    a_task, rate = small - few * a_byte, pace(scene, (640, 360), 1)
    for name, fixed, each in zip(("scheduler", "client"), a_task, a_byte, strict=True):
        print(f"the {name}: {1000 * fixed:.1f} ms a task and {1e9 * each:.1f} ms a MB")
    print(f"worked out from those, for a 4K frame at {rate / 1e6:.1f}M samples/s a worker:")
    for workers in (10, 100, 1000):
        for samples in (64, 1024, 16384):
            count, size = planned(workers, samples, rate)
            scheduling, adding = count * a_task + size * a_byte
            print(
                f"  {workers:,} workers, {samples:,} samples: {count:,} tasks and {size / 1e9:.1f} GB;"
                f" tracing {FRAME[0] * FRAME[1] * samples / rate / workers:.1f} s,"
                f" the scheduler {scheduling:.1f} s, the client {adding:.1f} s"
            )


def command(*flags):
    return [sys.executable, "-m", "hittable", "render", SCENE, "--threads", str(THREADS), "--quiet", *flags]


def memory():
    runs = {
        "to PNG, with a checkpoint": ["--samples", "1", "-o", "a.png", "--checkpoint", "a.ckpt"],
        "resumed, to EXR": ["--samples", "2", "-o", "a.exr", "--checkpoint", "a.ckpt"],
    }
    with tempfile.TemporaryDirectory() as folder, cluster() as (client, _):
        runs["a cluster's client"] = ["--samples", "1", "-o", "a.png", "--scheduler", client.scheduler.address]
        for name, flags in runs.items():
            with subprocess.Popen(command("--size", "8192x8192", "--bounces", "1", *flags), cwd=folder) as process:
                _, status, usage = os.wait4(process.pid, 0)
            assert status == 0
            print(f"8192 x 8192, {name}: a peak of {usage.ru_maxrss * 1024 / 1e9:.2f} GB")


def stop_latency(size, number, *flags):
    """Seconds from the signal until the image and the checkpoint are written and the process has ended."""
    with tempfile.TemporaryDirectory() as folder:
        image, saved = Path(folder) / "a.png", Path(folder) / "a.ckpt"
        arguments = command("--size", size, "-o", image, "--checkpoint", saved, *flags)
        subprocess.run([*arguments, "--samples", "1"], check=True)  # or there might be no image to write yet
        image.unlink()
        first = saved.stat().st_mtime_ns
        with subprocess.Popen([*arguments, "--samples", "1000000"], stderr=subprocess.DEVNULL) as process:
            while process.poll() is None and saved.stat().st_mtime_ns == first:
                time.sleep(0.01)
            time.sleep(0.5)
            start = time.perf_counter()
            process.send_signal(number)
        assert process.returncode == 128 + number and image.exists()
        return time.perf_counter() - start


def stop():
    def report(name, size, *flags):
        seconds = [stop_latency(size, number, *flags) for number in (signal.SIGINT, signal.SIGTERM) * 2]
        print(f"a stop at {size}, {name}: {np.median(seconds):.1f} s ({min(seconds):.1f} to {max(seconds):.1f})")

    for size in ("640x480", "1920x1080", "3840x2160"):
        report("on threads", size)
    with cluster() as (client, _):
        report("on workers", "1920x1080", "--scheduler", client.scheduler.address)


def main(names=(), seconds=30.0):
    # Memory is first, since a child's peak begins at its parent's.
    parts = {"memory": memory, "speed": partial(speed, seconds), "tasks": task_costs, "stop": stop}
    if unknown := set(names) - parts.keys():
        sys.exit(f"There is no part {unknown.pop()!r}; there are {', '.join(parts)}")
    for name, part in parts.items():
        if name in names or not names:
            part()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="PART")
    parser.add_argument("--seconds", type=float, default=30.0)
    main(**vars(parser.parse_args()))
