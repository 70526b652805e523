"""The user's viewpoint, which outlasts a reload of the scene and a restart of the server."""

from collections.abc import Sequence

from hittable.cameras.frame import look_along
from hittable.kernel import Vec3, length
from hittable.viewer.pose import AUTOMATIC, HomeView, Pose


class Viewpoint:
    """The present pose, and the scene's own once one has loaded. An edit to the file's camera replaces the pose."""

    def __init__(self) -> None:
        self.home: HomeView | None = None
        self.pose: Pose | None = None
        self._kept_for: int | None = None  # the placement of the file's camera for which the pose is worth keeping

    @property
    def is_home(self) -> bool:
        return not self.home or self.pose == self.home.pose

    def set_home(self, home: HomeView) -> None:
        self.home = home
        if self._kept_for != home.placement:
            self.reset()

    def reset(self) -> None:
        if self.home:  # an automatic camera is kept too, or it would jump at each change to the model
            self.pose, self._kept_for = self.home.pose, AUTOMATIC if self.home.placement == AUTOMATIC else None

    def move(self, pose: Pose) -> None:
        if self.home:
            self.pose, self._kept_for = pose, self.home.placement

    def saved(self) -> list[float] | None:
        """Return the numbers that `restore` takes, or None if there is nothing to keep."""
        if not self.pose or self._kept_for is None:
            return None
        target, forward, top, distance, height = self.pose
        return [self._kept_for, *target, *forward, *top, distance, height or 0.0]

    def restore(self, numbers: Sequence[float]) -> None:
        """Take up an earlier server's viewpoint, unless the file's camera has been edited since."""
        (placement, *_, distance, height), home = numbers, self.home
        target, forward, top = (Vec3(*map(float, numbers[k : k + 3])) for k in (1, 4, 7))
        if length(forward) and length(top) and distance > 0 and (not home or home.placement == placement):
            frame = look_along(forward, top)
            self.pose, self._kept_for = Pose(target, frame.forward, frame.up, distance, height or None), int(placement)
