"""Seeded programs of arithmetic, views, writes, reductions, exports, streams and threads.

A program's choices depend only on its seed and on the shapes and dtypes that it meets. It returns
all that it saw, in order: bits, layouts and errors.
"""

import operator
import pickle
import random
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import devarray as xp
import devarray.numpy as dnp
from tests.support.arrays import random_array

ARITHMETIC = [operator.add, operator.sub, operator.mul, xp.maximum, xp.minimum, operator.lt]
UPDATES = [operator.iadd, operator.isub, operator.imul]
REDUCTIONS = [xp.sum, xp.sum, xp.mean, xp.max, xp.min, xp.argmax, xp.any, xp.count_nonzero, xp.var]
FUNCTIONS = [xp.exp, xp.sin, xp.tanh, xp.log1p, xp.sqrt, xp.atan, lambda x: x**1.5]
LIGHT_FUNCTIONS = [xp.abs, xp.negative, xp.square]


def bits(x):
    """NaNs count as one, since IEEE 754 leaves their signs and payloads open."""
    host = xp.to_host(x)
    if host.dtype.kind in "fc":
        host = np.where(np.isnan(host), host.dtype.type(np.nan), host)
    return host.dtype, host.shape, x.strides, host.tobytes()


class Program:
    def __init__(self, seed, device, side, dtypes, functions):
        self.choose, self.device, self.side = random.Random(seed), device, side
        self.dtypes, self.functions = dtypes, functions
        self.seen, self.shared, self.streams = [], [], [xp.Stream(device), xp.Stream(device)]
        self.buffers, self.arrays = [], []
        for _ in range(3):
            self.upload()

    def run(self, length):
        with ThreadPoolExecutor(1) as self.thread:
            for _ in range(length):
                step = self.choose.choices(list(_STEPS), list(_STEPS.values()))[0]
                self.attempt(getattr(self, step))
            for x in self.arrays:
                self.attempt(lambda x=x: self.seen.append(bits(x)))
        return self.seen

    def attempt(self, step):
        place = self.choose.random()
        try:
            if place < 0.08:
                self.thread.submit(step).result()
            elif place < 0.16:
                with self.choose.choice(self.streams):
                    step()
            else:
                step()
        except (TypeError, ValueError, IndexError, BufferError, OverflowError) as error:
            self.seen.append((step.__name__, type(error)))

    # Picking operands

    def keep(self, x):
        self.arrays.append(x)
        if len(self.arrays) > 8:
            self.drop()

    def any(self):
        recent = self.choose.random() < 0.5
        return self.arrays[-1] if recent else self.choose.choice(self.arrays)

    def like(self, x):
        """Return something that broadcasts to `x`."""
        fitting = [y for y in self.arrays if y.shape in (x.shape, x.shape[1:], ())]
        if not fitting or self.choose.random() < 0.2:
            return self.choose.choice([2, 3, 0.7, -1.25])
        return self.choose.choice(fitting)

    def key(self, x):
        cuts = [np.s_[:], np.s_[1:], np.s_[:-1], np.s_[1:], np.s_[:-1], np.s_[::-1], np.s_[::2], 0]
        return tuple(self.choose.choice(cuts) for _ in x.shape)

    def index(self, x):
        return tuple(self.choose.randrange(n or 1) for n in x.shape)

    def host(self, shape, dtype):
        return random_array(shape, dtype, self.choose.randrange(1000))

    def expression(self, x, depth=2):
        """Return a temporary, made of temporaries."""
        if depth and self.choose.random() < 0.6:
            x = self.expression(x, depth - 1)
        if self.choose.random() < 0.25:
            return self.choose.choice(self.functions)(x)
        return self.choose.choice(ARITHMETIC)(x, self.like(x))

    # Steps that make arrays

    def upload(self):
        host = self.host((self.side, self.side + 1), self.choose.choice(self.dtypes))
        self.keep(
            xp.to_device(
                host if self.choose.random() < 0.8 else np.asfortranarray(host), self.device
            )
        )

    def allocate(self):
        host = self.host((self.side, self.side + 1), self.dtypes[0])
        self.buffers.append(buffer := xp.memory.allocate(host.nbytes, self.device))
        buffer.write(host)
        self.keep(buffer.view(host.dtype, host.shape))

    def borrow(self):
        self.shared.append(host := self.host((self.side, self.side + 1), self.dtypes[0]))
        self.keep(xp.asarray(host, device=self.device))

    def compute(self):
        self.keep(self.expression(self.any()))

    def select(self):
        x = self.any()
        self.keep(xp.where(x > self.like(x), x, self.like(x)))

    def convert(self):
        self.keep(xp.astype(self.any(), self.choose.choice(self.dtypes)))

    def view(self):
        x = self.any()
        self.keep(self.choose.choice([lambda: x[self.key(x)], lambda: x.T, lambda: x[None][0]])())

    def duplicate(self):
        self.keep(xp.asarray(self.any(), copy=True))

    def reshape(self):
        x = self.any()
        shape = self.choose.choice([(-1,), x.shape[::-1], (*x.shape, 1)])
        self.keep(xp.reshape(x, shape, copy=self.choose.choice([None, None, True])))

    def stencil(self):
        x = self.choose.choice([self.any, lambda: self.expression(self.any())])()
        self.keep(x[1:] - x[:-1] if self.choose.random() < 0.5 else x[..., 1:] * x[..., :-1])

    def reduce(self):
        x = self.choose.choice([self.any, lambda: self.expression(self.any())])()
        axis = self.choose.choice([None, *range(x.ndim)])
        keepdims = self.choose.random() < 0.3
        for reduction in self.choose.sample(REDUCTIONS, self.choose.randint(1, 3)):
            self.keep(reduction(x, axis=axis, keepdims=keepdims))

    def mask(self, x):
        masks = [y for y in self.arrays if y.shape == x.shape and y.dtype == bool]
        if masks and self.choose.random() < 0.6:
            return self.choose.choice(masks)
        self.keep(mask := x != self.like(x) if self.choose.random() < 0.3 else x > self.like(x))
        return mask

    def chosen(self, x, mask):
        """Return a temporary, made of what masks select."""
        y = self.like(x)
        if getattr(y, "shape", ()) != ():
            y = y[mask if self.choose.random() < 0.9 else self.mask(y)]
        first = self.choose.choice([*self.functions, lambda same: same])(x[mask])
        return self.choose.choice([*ARITHMETIC, lambda first, _: first])(first, y)

    def select_by_mask(self):
        x = self.any()
        self.keep(self.chosen(x, self.mask(x)))

    def element(self):
        x = self.any()
        self.keep(x[self.index(x)])

    def drop(self):
        if len(self.arrays) > 2:
            del self.arrays[self.choose.randrange(len(self.arrays))]

    # Steps that write

    def update(self):
        x = self.any()
        other = self.expression(x) if self.choose.random() < 0.4 else self.like(x)
        self.choose.choice(UPDATES)(x, other)

    def assign(self):
        x = self.any()
        key, source = self.key(x), self.like(x)
        if getattr(source, "shape", None) == x.shape:
            source = self.expression(source[key] if source.ndim else source)
        x[key] = source

    def assign_temporary(self):
        x = self.any()
        key = self.key(x) if self.choose.random() < 0.5 else ...
        self.store(x, key, lambda: self.expression(x[key]))

    def assign_by_mask(self):
        x = self.any()
        mask, other = self.mask(x), self.like(x)
        source = other if getattr(other, "shape", None) == x.shape else x
        if self.choose.random() < 0.2:
            x[mask] *= 2
        else:
            self.store(x, mask, lambda: self.chosen(self.choose.choice([x, source]), mask))

    def store(self, x, key, value):
        """Assign a value that is unnamed, or that is held by C code and so seems to be."""
        if self.choose.random() < 0.5:
            x[key] = value()
        else:
            operator.setitem(*(held := (x, key, value())))
            self.keep(held[2])

    def assign_element(self):
        x, y = self.any(), self.any()
        x[self.index(x)] = self.choose.choice([lambda: 5, lambda: y[self.index(y)] + 1])()

    def write_otherwise(self):
        x = self.any()
        other, host = self.like(x), self.host(x.shape, x.dtype)
        self.choose.choice(
            [
                lambda: dnp.add(x, other, out=x),
                lambda: dnp.multiply(other, 2, out=x, where=x > 0, casting="unsafe"),
                lambda: dnp.cumsum(x, axis=0, out=x),
                lambda: dnp.add.at(x, [0, 0], 1),
                lambda: dnp.put(x, [0], 7),
                lambda: dnp.putmask(x, x > 0, 1),
                lambda: dnp.fill_diagonal(x, 2),
                lambda: dnp.copyto(x, other, casting="unsafe"),
                lambda: dnp.nan_to_num(x, copy=False),
                lambda: x.sort(),
                lambda: x.fill(3),
                lambda: x.flat.__setitem__(0, 4),
                lambda: x.__setitem__([0], 6),
                lambda: x.__setitem__(x > 0, 1),
                lambda: xp.copyto(x, host),
                lambda: xp.random.default_rng(0, device=self.device).shuffle(x),
                lambda: xp.random.default_rng(0, device=self.device).random(dtype=x.dtype, out=x),
            ]
        )()

    def write_bytes(self):
        if self.buffers:
            self.choose.choice(self.buffers).write(self.host(3, self.dtypes[0]))

    def free(self):
        if self.buffers:
            self.buffers.pop().free()

    def export(self):
        x = self.any()
        if self.device == "cpu":
            self.shared.append(self.choose.choice([np.asarray, np.from_dlpack])(x))
        elif not x._is_value:
            with xp.memory.mapped(x) as host:
                host[...] = 1

    def write_shared(self):
        if self.shared:
            self.choose.choice(self.shared)[...] = self.choose.randrange(9)
            del self.shared[: self.choose.randrange(2)]

    # Steps that look

    def look(self):
        self.seen.append(bits(self.any()))

    def copy(self):
        self.keep(pickle.loads(pickle.dumps(self.any())))

    def wait(self):
        self.choose.choice([self.device.synchronize, self.streams[0].synchronize])()

    def profiled(self):
        with xp.profile():
            self.compute()


_STEPS = {
    "compute": 14,
    "select": 2,
    "convert": 2,
    "view": 5,
    "duplicate": 3,
    "reshape": 2,
    "stencil": 3,
    "reduce": 5,
    "element": 2,
    "upload": 2,
    "allocate": 1,
    "borrow": 1,
    "drop": 2,
    "copy": 0.3,
    "update": 5,
    "assign": 5,
    "assign_temporary": 4,
    "assign_by_mask": 4,
    "select_by_mask": 3,
    "assign_element": 2,
    "write_otherwise": 6,
    "write_bytes": 1,
    "free": 0.4,
    "export": 2,
    "write_shared": 4,
    "look": 2,
    "wait": 0.3,
    "profiled": 0.3,
}
