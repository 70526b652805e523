"""A GPU kernel's LLVM text, made into one for this CPU that calls the simulated machine."""

import functools
import itertools
import re

from hittable.compiler.targets.kernels import kernel
from simulated_gpu import machine

_SIZES = {"i1": 1, "i8": 1, "i16": 2, "i32": 4, "float": 4, "i64": 8, "double": 8, "ptr": 8}
_TYPE = r"(?P<type><\d+ x \w+>|\w+)"
_PLACE = r"ptr (?P<place>%[\w.]+|[^%].*?)"
# Any block may read and write a launch's status, which is volatile, so those accesses are not checked.
_ACCESSES = {
    machine.READ: re.compile(rf"^ +%\S+ = load {_TYPE}, {_PLACE}, align (?P<align>\d+).*", re.M),
    machine.WRITE: re.compile(rf"^ +store (?!volatile){_TYPE} .*?, {_PLACE}, align (?P<align>\d+).*", re.M),
    machine.ATOMIC: re.compile(rf"^ +%\S+ = atomicrmw \w+ {_PLACE}, {_TYPE} .*, align (?P<align>\d+).*", re.M),
}


def _pointer(address):
    return f"inttoptr (i64 {address} to ptr)"


@functools.cache
def _address_of(function, *constants):
    return kernel("the simulated GPU", function, *constants).address


def for_the_cpu(text, handle, state, place_constant):
    """`place_constant(size, its LLVM text)` puts a table in the GPU's memory, and returns its address."""

    def call(function, place, *constants):
        return f"call i32 {_pointer(_address_of(function, *constants))}(ptr {_pointer(handle)}, ptr {place})"

    def checked(found, kind):
        *lanes, element = found["type"].strip("<>").split(" x ")
        size = int(*lanes or [1]) * _SIZES[element]
        lines = [call(machine.before, found["place"], kind, size, int(found["align"])), found[0]]
        return "\n".join(lines + [call(machine.after_store, found["place"], size)] * (kind == machine.WRITE))

    def register(found):
        return f"load volatile i32, ptr {_pointer(state + machine.STATE.fields[found[1]][1])}"

    # Tables go first, since their bytes may spell what is rewritten below.
    for line, name, size, value in re.findall(r"^((@\S+) = .*constant \[(\d+) x i8\] (.*), align.*)", text, re.M):
        text = re.sub(re.escape(name) + r"\b", _pointer(place_constant(int(size), value)), text.replace(line, ""))
    # Numbered values must stay in order, and attributes may promise that a function touches no memory.
    text = re.sub(r"^(\d+):", r"n\1:", re.sub(r"%(\d+)\b", r"%n\1", text), flags=re.M)
    text = re.sub(r"^(target|attributes|declare .*@llvm\.nvvm).*| #\d+|ptx_kernel ", "", text, flags=re.M)
    for kind, access in _ACCESSES.items():
        text = access.sub(lambda found, kind=kind: checked(found, kind), text)
    text = re.sub(r"(?:tail )?call .*@llvm\.nvvm\.read\.ptx\.sreg\.(\w+)\.x.*", register, text)
    barriers = itertools.count(1)
    text = re.sub(
        r"(tail )?call void @llvm\.nvvm\.barrier.*", lambda _: call(machine.meet, _pointer(next(barriers))), text
    )
    return text.replace('syncscope("block")', "")
