"""The simulated GPU's memory."""

import numpy as np

SIZE = 256 << 20
_ROTATED = SIZE // 8
"""The rest is left in one piece, for large arrays."""

_GAP = 256


class Memory:
    """Hands out addresses in rotation, so that what has been freed stays out of bounds for long."""

    def __init__(self):
        self.bytes, self.allocated = np.zeros(SIZE, np.uint8), np.zeros(SIZE, np.uint8)
        self.start, self.sizes, self.limit = self.bytes.ctypes.data, {}, SIZE
        self._next = 0

    @property
    def free_bytes(self):
        return self.limit - sum(self.sizes.values())

    def allocate(self, size):
        """None if there is no room."""
        taken = sorted(self.sizes.copy().items())
        for after in [self._next, 0, *(start + length for start, length in taken)]:
            first = after + _GAP + -(self.start + after) % _GAP
            is_clear = all(first + size + _GAP <= start or start + length <= after for start, length in taken)
            if is_clear and first + size <= SIZE and size <= self.free_bytes:
                self.sizes[first], self._next = size, first + size if first + size < _ROTATED else 0
                self.bytes[first : first + size], self.allocated[first : first + size] = 0xF7, 1
                return self.start + first
        return None

    def free(self, address):
        first = address - self.start
        self.allocated[first : first + self.sizes.pop(first)] = 0

    def holds(self, address, size=1):
        first = address - self.start
        return 0 <= first <= SIZE - size and bool(self.allocated[first : first + size].all())

    def view(self, address, size):
        assert self.holds(address, size), f"{size} bytes at {address:#x} are not the GPU's"
        return self.bytes[address - self.start :][:size]
