"""Coroutines of the C library, each with a stack of its own."""

import ctypes
import functools

import llvmlite.binding as llvm
import numpy as np

from hittable.compiler.intrinsics.memory import address_of

CONTEXT = np.dtype(("u1", 8192))
"""Room for a `ucontext_t`, then a `jmp_buf`, and a byte that says whether that has been set."""

_JUMP_BUFFER, _IS_SET = 6144, 8184

_SWITCH = f"""
declare i32 @_setjmp(ptr) returns_twice
declare void @_longjmp(ptr, i32)
declare i32 @setcontext(ptr)

define i32 @switch(ptr %from, ptr %to) {{
  %from.buffer = getelementptr i8, ptr %from, i32 {_JUMP_BUFFER}
  %to.buffer = getelementptr i8, ptr %to, i32 {_JUMP_BUFFER}
  %from.flag = getelementptr i8, ptr %from, i32 {_IS_SET}
  %to.flag = getelementptr i8, ptr %to, i32 {_IS_SET}
  store i1 true, ptr %from.flag
  %is_set = load i1, ptr %to.flag
  %is_back = call i32 @_setjmp(ptr %from.buffer) returns_twice
  switch i32 %is_back, label %back [i32 0, label %leave]
leave:
  br i1 %is_set, label %resume, label %start
resume:
  call void @_longjmp(ptr %to.buffer, i32 1)
  unreachable
start:
  call i32 @setcontext(ptr %to)
  unreachable
back:
  ret i32 0
}}
"""


@functools.cache
def _engine():
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    machine = llvm.Target.from_triple(llvm.get_process_triple()).create_target_machine(jit=True)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(_SWITCH), machine)
    engine.finalize_object()
    return engine


def switcher():
    """Return a C function that does as `swapcontext` does, but makes no system call for the signal mask."""
    return ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(_engine().get_function_address("switch"))


def prepare(context, stack, function, argument):
    """Have a context call the function at an address when it is next switched to."""
    c, context[:] = ctypes.CDLL(None), 0
    c.getcontext(context.ctypes)
    context.view(np.int64)[1:5] = 0, address_of(stack), 0, stack.nbytes  # uc_link and uc_stack
    c.makecontext(context.ctypes, ctypes.c_void_p(function), 2, argument.ctypes, None)
