"""Random programs of small whole numbers, on which compiled code must agree with Python exactly.

`x`, `y` and `n` differ between lanes; `p` and `q` are shared by them.
"""

import random

_NUMBERS = ["a", "b", "c", "u", "w"]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.loops = 0
        self.helpers = []
        self.shared = False

    def pick(self, *options):
        option = self.random.choice(options)
        return option() if callable(option) else option

    def atom(self):
        if self.shared:
            return self.pick("p", "q", "u", "w", "1", "3")
        return self.pick(*_NUMBERS, "x", "y", "n", "p", "q", "0", "2", "-3", "1.0", "v.x", "v[2]", "s[1]", "len(r)")

    def number(self, depth=2):
        if depth == 0:
            return self.atom()

        def n():
            return self.number(depth - 1)

        plain = [
            self.atom,
            lambda: f"({n()} {self.pick('+', '-')} {n()})",
            lambda: f"({n()} * {self.pick('2', '-1', '3')} {self.pick('%', '//')} {self.pick('3', '-4', '7')})",
            lambda: f"({n()} if {self.condition(depth - 1)} else {n()})",
            lambda: f"({n()} {self.pick('and', 'or')} {n()})",
            lambda: f"{self.pick('min', 'max')}({n()}, {n()})",
        ]
        rich = [
            lambda: f"{self.pick(*self.helpers)}({n()}, {n()}, n, p, q)[0]" if self.helpers else "x",
            lambda: f"sum(k + {self.atom()} for k in v if k > {self.atom()})",
            lambda: f"[k - {self.atom()} for k in (a, b)][int({n()}) % 2]",
            lambda: f"(m if m is not None else {n()})",
            lambda: f"min(r, default={n()})",
            lambda: f"f({n()})",
            lambda: f"({self.condition(0)})",
        ]
        return self.pick(*plain, *([] if self.shared else [lambda: self.pick(*rich)] * 2))

    def condition(self, depth=1):
        before, self.shared = self.shared, self.shared or self.random.random() < 0.4

        def n():
            return self.number(depth)

        options = [lambda: f"{n()} {self.pick('<', '>', '<=', '==', '!=')} {n()}"] * 3
        options += [lambda: f"{n()} < {n()} <= {n()}", lambda: f"(not {n()})"]
        if depth:
            options += [lambda: f"({self.condition(depth - 1)} {self.pick('and', 'or')} {self.condition(0)})"] * 2
        text, self.shared = self.pick(*options), before
        return text

    def assignment(self):
        def shared():
            self.shared = True
            text, self.shared = f"{self.pick('u', 'w')} = {self.number()} % 5", False
            return text

        return self.pick(
            *[lambda: f"{self.pick(*_NUMBERS[:3])} = {self.number()} % 11"] * 3,
            shared,
            shared,
            lambda: f"{self.pick('a', 'b')} = ({' + '.join(['(a * 3 - c) % 7'] * 5)}) % 13",
            lambda: f"u = ({' + '.join(['(u * 3 - q) % 7'] * 6)}) % 5",
            "a, b = b, a",
            "a, b, c = b, c, a",
            lambda: f"v = Vec3({self.number(1)} % 9, v.z, v.x)",
            lambda: f"s[int({self.number(1)}) % 3 - 1] = {self.number(1)} % 9",
            lambda: f"m = {self.pick('None', self.atom, self.atom)}",
            lambda: f"r = [k for k in v if k > {self.atom()}]",
        )

    def block(self, depth, in_loop=False):
        lines = [line for _ in range(self.random.randint(1, 3)) for line in self.statement(depth, in_loop)]
        return ["    " + line for line in lines]

    def statement(self, depth, in_loop):
        kind = self.random.random()
        if kind < 0.2:
            way_out = self.pick(self.result, *(["break", "continue"] * 2 if in_loop else []))
            return [
                f"if {self.condition()}:",
                *(self.block(depth - 1, in_loop) if depth and kind < 0.1 else []),
                f"    {way_out}",
            ]
        if depth == 0 or kind < 0.5:
            return [self.assignment()]
        lines = [f"if {self.condition()}:", *self.block(depth - 1, in_loop)] if kind < 0.75 else self.loop(depth)
        has_else = self.random.random() < 0.4
        return [*lines, "else:", *self.block(depth - 1, in_loop)] if has_else else lines

    def loop(self, depth):
        self.loops += 1
        k = f"i{self.loops}"
        head = self.pick(
            lambda: [f"for {k} in {self.pick('range(2)', 'range(9)', 'range(p)', 'range(n % 4)', '(a, 1)', 'r')}:"],
            lambda: [f"{k} = 0", f"while {k} < {self.pick('3', 'p', 'n % 5')}:", f"    {k} += 1"],
            lambda: [f"{k} = 0", f"while {k} < 4 and {self.condition(0)}:", f"    {k} += 1"],
            lambda: [f"{k} = x", f"while not {k} >= 2:", f"    {k} += 3"],  # for ever, if x is NaN
            lambda: [f"{k} = 0", "while True:", f"    {k} += 1", f"    if {k} > {self.pick('p', 'n % 3')}: break"],
        )
        return [*head, *self.pick([], [f"    c = (c + {k}) % 11"]), *self.block(depth - 1, True)]

    def result(self):
        return f"return {self.number(1)} % 17, a, b, c, u, w, v, tuple(s), m is None, sum(r)"

    def function(self, name, depth):
        start = "a, b, c, u, w, v, s, m, r = x, 0, n, p, 1, Vec3(x, 1, y), [0, y, 2], None, []"
        closure = self.pick("f = abs", "f = lambda k: k + b - u")
        body = [*self.block(depth), *self.block(depth)]
        return [f"def {name}(x, y, n, p, q):", f"    {start}", f"    {closure}", *body, f"    {self.result()}"]


def program(seed, depth=2):
    """Source that defines `main(x, y, n, p, q)`."""
    writer = _Writer(seed)
    lines = ["from hittable.kernel import Vec3", *writer.function("helper", 1)]
    writer.helpers.append("helper")
    return "\n".join([*lines, *writer.function("main", depth)])
