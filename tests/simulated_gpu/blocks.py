"""Runs a kernel's blocks one after another. Each thread is a coroutine of the C library."""

import ctypes
import re

import llvmlite.binding as llvm
import numpy as np

from hittable.compiler.intrinsics.memory import address_of, allocate
from hittable.compiler.targets import ptx
from hittable.compiler.targets.cpu import processor
from hittable.compiler.targets.kernels import kernel
from simulated_gpu import contexts, machine, memory
from simulated_gpu.rewriting import for_the_cpu

_STACK_BYTES = 1 << 18


class Blocks:
    def __init__(self, gpu_memory):
        self._memory, self._switch, self._random = gpu_memory, contexts.switcher(), np.random.default_rng(0)
        self._state = state = allocate(1, machine.STATE)
        most = ptx.MOST_THREADS
        self._handle, self._order = np.array([address_of(state)]), np.zeros(most, np.int32)
        self._contexts = allocate((most + 1) * contexts.CONTEXT.itemsize, np.uint8).reshape(most + 1, -1)
        self._stacks = np.zeros((most, _STACK_BYTES), np.uint8)
        self._stamps, self._before = np.zeros(3 * memory.SIZE // 4, np.int64), np.zeros(64, np.int32)
        self._constants, self._engines = {}, []
        tables = {"order": self._order, "contexts": self._contexts, "stamps": self._stamps, "before": self._before}
        for name, table in (tables | {"allocated": gpu_memory.allocated}).items():
            state[name] = address_of(table)
        for name, table in {"arena": gpu_memory.bytes, "stacks": self._stacks}.items():
            state[name] = address_of(table), address_of(table) + table.nbytes
        state["epoch"] = 1
        state["swap"] = ctypes.cast(self._switch, ctypes.c_void_p).value

    def _start_threads(self, threads):
        self._state["fault"], self._state["turn"], self._state["ntid"] = 0, 0, threads
        self._order[:threads] = np.arange(threads)
        serve = kernel("the simulated GPU", machine.serve).address
        for context, stack in zip(self._contexts[:threads], self._stacks, strict=False):
            contexts.prepare(context, stack, serve, self._handle)

    def _place_constant(self, size, value):
        if (size, value) not in self._constants:
            data = re.sub(rb"\\(\\|..)", _unescaped, value[2:-1].encode()) if value.startswith("c") else bytes(size)
            self._constants[size, value] = address = self._memory.allocate(size)
            self._memory.view(address, size)[:] = np.frombuffer(data, np.uint8)
        return self._constants[size, value]

    def load(self, text):
        text = for_the_cpu(text, address_of(self._handle), address_of(self._state), self._place_constant)
        target = llvm.Target.from_triple(llvm.get_process_triple())
        quick = target.create_target_machine(processor().model, processor().features, opt=0, jit=True)
        self._engines.append(engine := llvm.create_mcjit_compiler(llvm.parse_assembly(text), quick))
        engine.finalize_object()
        return engine.get_function_address(ptx.ENTRY)

    def run(self, function, first, second, blocks, threads):
        state = self._state[0]
        if threads != state["ntid"]:
            self._start_threads(threads)
        state["kernel"], state["first"], state["second"], state["launch_began"] = (
            function,
            first,
            second,
            state["epoch"],
        )
        self._random.shuffle(self._order[:threads])
        for block in self._random.permutation(blocks):
            state["ctaid"], state["tid"], state["block_began"] = block, self._order[0], state["epoch"]
            self._switch(self._contexts[threads].ctypes, self._contexts[0].ctypes)
            if fault := machine.FAULTS[state["fault"]]:
                state["epoch"] += 1
                self._start_threads(threads)
                raise AssertionError(f"{fault} ({state['place']:#x}), in thread {state['tid']} of block {block}")


def _unescaped(found):
    return b"\\" if found[1] == b"\\" else bytes.fromhex(found[1].decode())
