"""Compiling in other threads."""

import os
import subprocess
import sys
import threading

import numpy as np
import pytest

from hittable.compiler.targets import background, cpu, kernels
from hittable.errors import CompileError


def answer(first, second, number):
    return number


@pytest.fixture(autouse=True)
def _empty_cache(monkeypatch, tmp_path):
    processor = cpu.Processor()
    monkeypatch.setenv("HITTABLE_CACHE", str(tmp_path))
    monkeypatch.setattr(kernels, "processor", lambda: processor)
    monkeypatch.setattr(kernels, "_known", {})


def test_kernels_are_compiled_at_once_and_each_gets_its_own_code(monkeypatch):
    object_code, both = cpu.Compilation.object_code, threading.Barrier(2, timeout=60)
    monkeypatch.setattr(cpu.Compilation, "object_code", lambda self: (both.wait(), object_code(self))[1])
    made = [kernels.kernel("Answer", answer, number) for number in range(12)]
    assert [each(np.zeros(1)) for each in made[::-1]] == list(range(12))[::-1]


def test_a_failure_in_another_thread_is_reported_to_the_caller(monkeypatch):
    def fail(self):
        raise RuntimeError("pages of text")

    monkeypatch.setattr(cpu.Compilation, "object_code", fail)
    with pytest.raises(CompileError, match=r"^Answer cannot be compiled: this is a fault in hittable's compiler"):
        kernels.kernel("Answer", answer, 1)(np.zeros(1))


def test_the_caller_does_the_work_if_no_thread_can_start(monkeypatch):
    def refuse(thread):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert background.started(lambda: b"code").result() == b"code"


FORK = """
import os, time
import numpy as np
from hittable.compiler.targets import cpu, kernels

object_code = cpu.Compilation.object_code
cpu.Compilation.object_code = lambda self: (time.sleep(0.2), object_code(self))[1]
unfinished = kernels.kernel("Answer", lambda first, second: 7)
if not os.fork():
    os._exit(unfinished(np.zeros(1)) + kernels.kernel("Answer", lambda first, second: 2)(np.zeros(1)))
print(os.waitstatus_to_exitcode(os.wait()[1]))
"""


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_process_can_run_a_kernel_that_was_being_compiled():
    assert subprocess.run([sys.executable, "-c", FORK], capture_output=True, text=True, timeout=120).stdout == "9\n"


def test_a_thread_that_waits_for_one_kernel_does_not_hold_up_another():
    is_waiting, may_go_on = threading.Event(), threading.Event()

    def slow_code():
        is_waiting.set()
        return 1 if may_go_on.wait(20) else 0

    slow, quick = (kernels.Kernel(code, frozenset(), None) for code in (slow_code, lambda: 2))
    thread = threading.Thread(target=lambda: slow.address)
    thread.start()
    is_waiting.wait()
    assert quick.address == 2
    may_go_on.set()
    thread.join()
    assert slow.address == 1
