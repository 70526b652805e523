"""The `render` command loads each file, renders it and writes its image, turntable or animation."""

import dataclasses
import itertools
import sys
from collections.abc import Generator, Iterable, Iterator
from contextlib import ExitStack, closing
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hittable.cli.batch import Batch
from hittable.cli.loading import load_with_overrides
from hittable.cli.output_options import OutputOptions
from hittable.cli.outputs import Checkpoints, make_folder
from hittable.cli.scene_overrides import SceneOverrides
from hittable.cli.terminal import tell
from hittable.cli.unfinished import mark_finished, mark_unfinished
from hittable.formats.load import check_loadable
from hittable.images.animation import check_numbering, numbered
from hittable.images.atomic import check_replaceable
from hittable.images.image import Image
from hittable.rendering.cluster.clients import connected
from hittable.rendering.settings import settings_for
from hittable.rendering.stopping import SignalStop, Stop
from hittable.scene.scene import Scene

if TYPE_CHECKING:
    from hittable.rendering.render_job import Outcome


class Rendering:
    def __init__(
        self,
        batch: Batch,
        overrides: SceneOverrides,
        settings: dict[str, Any],
        output_options: OutputOptions,
        checkpoints: Checkpoints,
    ) -> None:
        self._batch, self._overrides, self._settings, self._output_options = batch, overrides, settings, output_options
        self._checkpoints = checkpoints
        self._client: Any = None
        self._frame_counts: dict[Path, int] = {}

    def run(self, scheduler: str | None) -> None:
        with ExitStack() as stack:
            if scheduler is not None:
                self._client = stack.enter_context(connected(scheduler))
            self._batch.run(self._check, self._work, lambda file, output: self._options_for(file).files(output))

    def _options_for(self, file: Path) -> OutputOptions:
        options = self._output_options
        if not options.animate:
            return options
        from hittable.cli.animating import frame_count  # which brings the glTF reader

        if file not in self._frame_counts:
            self._frame_counts[file] = frame_count(file, self._overrides, options.fps)
        return dataclasses.replace(options, frames=self._frame_counts[file])

    def _check(self, file: Path, output: Path) -> None:
        check_loadable(file)
        make_folder(output, self._batch.pattern)
        self._options_for(file).check(output)
        if checkpoint := self._checkpoints.paths.get(file):
            make_folder(checkpoint, self._checkpoints.pattern)
            if frames := self._options_for(file).frames:
                check_numbering(checkpoint)
            checkpoints = [numbered(checkpoint, k) for k in range(frames)] if frames else [checkpoint]
            self._batch.protected.check(checkpoints, "--checkpoint")
            check_replaceable(checkpoints[0])

    def _work(self, file: Path, output: Path) -> None:
        options = self._options_for(file)
        with self._batch.protected.loading(file, options.files(output)):
            scene, frames = self._load(file, output, options)
        self._batch.enforce_strictness(file)
        arguments = self._settings | {"passes": options.passes(output, settings_for(scene, self._settings).passes)}
        kept: list[Outcome] = []
        with (
            SignalStop(wants_image=True) as stop,
            closing(self._outcomes(file, scene, frames, arguments, stop)) as outcomes,
        ):
            images = self._images(file, output, outcomes, kept)
            if first := next(images, None):
                images, first = itertools.chain([first], images), None
                options.write(images, output)
                self._batch.note_written(file, output)
            if _is_whole(kept, options):
                mark_finished(options.files(output)[-1])
            if stop.is_asked:
                tell(_stop_message(output, options, kept, settings_for(scene, arguments).denoise))

    def _load(self, file: Path, output: Path, options: OutputOptions) -> tuple[Scene, Iterator[Scene] | None]:
        """Return a file's scene, and those of its frames if it has any, which are made as they are asked for."""
        if options.animate and options.frames:
            from hittable.cli.animating import AnimatedFile

            times = [number / options.fps for number in range(options.frames)]
            moves = self._settings.get("shutter") or "flow" in options.passes(output, self._settings.get("passes", ()))
            animated = AnimatedFile(file, self._overrides, self._settings, times, 1 / options.fps if moves else None)
            return animated.first, animated.scenes()
        scene = load_with_overrides(file, self._overrides, self._settings)
        return scene, _turntable(scene, self._overrides, self._settings, options.frames) if options.frames else None

    def _outcomes(
        self, file: Path, scene: Scene, scenes: Iterable[Scene] | None, arguments: dict[str, Any], stop: Stop
    ) -> Generator["Outcome", None, None]:
        # Imported after loading, so that a bad file is reported at once.
        from hittable.rendering.frames import numbered_frames
        from hittable.rendering.outcomes import frame_outcomes, render_outcome
        from hittable.rendering.render_job import RenderJob

        checkpoint, progress = self._checkpoints.paths.get(file), False if self._batch.quiet else None
        if scenes is not None:
            frames, count = numbered_frames(scenes, arguments, checkpoint), self._options_for(file).frames
            for number, outcome in enumerate(frame_outcomes(frames, self._client, stop, progress), 1):
                if outcome.is_finished and not self._batch.quiet and sys.stderr.isatty():
                    tell(f"frame {number} of {count} is done")
                yield outcome
        else:
            job, settings = RenderJob(), settings_for(scene, arguments)
            outcome = render_outcome(job, scene, settings, checkpoint, self._client, stop, progress)
            job.warn()
            yield outcome

    def _images(
        self, file: Path, output: Path, outcomes: Iterable["Outcome"], kept: list["Outcome"]
    ) -> Iterator[Image]:
        """Yield each outcome's image and note it in `kept`. An unfinished file is marked before it is written."""
        options = self._options_for(file)
        last = options.files(output)[-1]
        for outcome in outcomes:
            self._batch.enforce_strictness(file)
            if outcome.image:
                kept.append(outcome._replace(image=None))
                if not outcome.is_finished:
                    mark_unfinished(last)
                yield outcome.image
        self._batch.enforce_strictness(file)
        if kept and not _is_whole(kept, options):
            mark_unfinished(last)


def _is_whole(kept: list["Outcome"], options: OutputOptions) -> bool:
    return len(kept) == (options.frames or 1) and kept[-1].is_finished


def _stop_message(output: Path, options: OutputOptions, kept: list["Outcome"], denoise: bool) -> str:
    """Return the message that says what an interrupted render saved."""
    from hittable.rendering.checkpoint.checkpoint import samples_held

    frames = options.frames
    if not kept:
        return f"{output} is not written: {'no frame was ready' if frames else 'some pixels had no sample yet'}"
    held = samples_held(*kept[-1].samples) + ", not denoised" * (denoise and not kept[-1].is_finished)
    return f"saved {output} with " + (f"{len(kept):,} of {frames:,} frames, the last of {held}" if frames else held)


def _turntable(scene: Scene, overrides: SceneOverrides, arguments: dict[str, Any], count: int) -> Iterator[Scene]:
    from hittable.rendering.turntable import all_round_framing, turntable

    camera, settings = scene.camera, settings_for(scene, arguments)
    if camera is None or overrides.view is not None:
        camera = all_round_framing(scene, count, settings.size[0] / settings.size[1], *filter(None, [overrides.view]))
    yield from turntable(scene, camera, count, settings.threads)
