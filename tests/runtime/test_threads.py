"""Sharing work between threads."""

import _thread
import threading
import time

import pytest

from hittable.runtime.threads import in_parallel


def test_ctrl_c_cancels_the_work_even_if_the_signal_does_not_wake_the_waiting_thread():
    def work(_):
        time.sleep(0.1)  # so that the main thread is waiting
        _thread.interrupt_main()
        outcomes.append(cancelled.wait(5))

    cancelled, outcomes = threading.Event(), []
    with pytest.raises(KeyboardInterrupt):
        in_parallel(work, [0], 1, cancelled.set)
    assert outcomes == [True]
