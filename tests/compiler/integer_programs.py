"""Random programs of large ints and NumPy's items, which overflow, divide by zero and index out of range.

`m` and `n` differ between lanes, and `p` is shared by them.
"""

import random

_HEADER = """
import math
import numpy as np
FLAGS = np.array([True, False, True, True])
U8 = np.array([200, 100, 255, 3], np.uint8)
I16 = np.array([-32768, 32767, -5, 300], np.int16)
U32 = np.array([0xDEADBEEF, 1, 0xFFFFFFFF, 77], np.uint32)
I32 = np.array([-(2**31), 2**31 - 1, 7, -9], np.int32)
I64 = np.array([5, -3, 100000, 2**40])
LIST = [3, -1, 4, 1, -5, 9, 2, 6, 5, 2**33]
"""
_SMALL = ["1", "2", "3", "7", "-1", "-6", "64", "100"]
_LARGE = ["65537", "374761393", "2147483647", "-2147483648", "0x9E3779B9", "0x5DEECE66D"]
_MASKS = ["1", "255", "0x7FFFFFFF", "0xFFFFFFFF", "0xFFFFFFFFFF", "(2**48 - 1)", "(2**63 - 1)"]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.arrays = self.random.sample(["FLAGS", "U8", "I16", "U32", "I32", "I64"], self.pick(0, 0, 1, 2))

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def atom(self):
        items = [f"{name}[{self.pick('m & 3', 'n % 4', 'p', '0', '-2')}]" for name in self.arrays]
        return self.pick("a", "b", "c", "m", "n", "n", "p", *items, *items)

    def number(self, depth=2):
        if depth == 0:
            return self.atom()

        def n():
            return self.number(self.random.randrange(depth))

        def constant():
            return self.pick(*_SMALL[:4], "100") if self.arrays else self.pick(*_SMALL, *_LARGE)

        return self.pick(
            *[lambda: f"({n()} {self.pick(*'+-*+-*&|^', '//', '%')} {self.pick(n, constant)})"] * 5,
            lambda: f"({constant()} {self.pick(*'+-*^')} {n()})",
            lambda: f"({n()} {self.pick('<<', '>>')} {self.pick('1', '5', '20', '33', '70', f'(int({n()}) % 40)')})",
            lambda: f"(int({n()} * {n()}) & {self.pick(*_MASKS)})",
            lambda: f"({n()} % {self.pick('7', '16') if self.arrays else self.pick('1000003', '2**32', '2**31')})",
            lambda: f"{self.pick('-', '~', 'abs', 'int')}({n()})",
            lambda: f"({n()} ** {self.pick('0', '2', '3')})",
            lambda: f"({n()} if {self.condition()} else {n()})",
            lambda: f"{self.pick('min', 'max')}({n()}, {n()})",
            lambda: f"divmod({n()}, {n()})[{self.pick('0', '1')}]",
            lambda: f"sum(k * {n()} for k in ({n()}, 3))",
            lambda: f"{self.pick('LIST', '(a, b, 5)')}[int({n()}) % {self.pick('3', '3', '11')} - 1]",
        )

    def condition(self):
        return f"{self.number(self.pick(0, 1))} {self.pick('<', '>=', '!=')} {self.pick(self.atom, '0', '90')}"

    def block(self, depth):
        return ["    " + line for _ in range(self.random.randint(1, 2)) for line in self.statement(depth)]

    def statement(self, depth):
        kind, name = self.random.random(), self.pick(*"abc")
        if depth and kind < 0.2:
            return [f"if {self.condition()}:", *self.block(depth - 1)]
        if depth and kind < 0.4:
            return [f"for _ in range({self.pick('p', 'n % 3', '2')}):", *self.block(depth - 1)]
        if kind < 0.55:
            return [f"{name} = int({self.number()}) {self.pick('% 1000003', '& ' + self.pick(*_MASKS))}"]
        return [f"{name} {self.pick('=', '=', '=', '+=', '^=')} {self.number()}"]


def integer_program(seed):
    """Source that defines `main(m, n, p)`. It returns its ints in pieces that float64 holds."""
    writer = _Writer(seed)
    body = [line for _ in range(3) for line in writer.block(2)]
    result = f"    return int(a) & 0xFFFFFFFF, int(b) % 2**48, int(c) & 0xFFFFFFFF, {writer.pick('0', 'int(c) >> 32')}"
    return "\n".join([_HEADER, "def main(m, n, p):", "    a, b, c = m, n, 1", *body, result])
