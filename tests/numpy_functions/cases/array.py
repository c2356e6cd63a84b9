from tests.numpy_functions.case import VECTORS, cases

CASES = [
    *cases(
        """
        x + [1, 2, 3, 4, 5, 6, 7]
        (0.5,) * x
        x == range(7)
        x != [[1], [2]]
        x * [y[0], y[1], 3, 4, 5, 6, 7]
        x @ [1, 2, 3, 4, 5, 6, 7]
        x *= [True]; x
        """,
        shapes=VECTORS,
    ),
    *cases(
        """
        x.T, x.itemsize, x.nbytes, x.copy().strides[-1:] if x.size else 0, x.copy("F"), x.flatten()
        z = x.copy(); z.base, z[...].base is z, z.T[None].base is z, z.reshape(-1).base is z
        z = x.copy("F"); [z.flags[k] for k in "CFOWAX"], z.T.flags.owndata, z[None].flags.forc
        z = x.copy("F"); z.T.flags["CA"], z.flags == z.T.flags, str(z.flags)
        z = np.array(x); z.flags["WRITEABLE"] = False; z.flags.carray, z[...].flags.writeable
        x.reshape(-1, 1, order="F"), x.reshape((x.size,), copy=True)
        x.sum(where=m, initial=2), x.max(initial=0), x.all(where=m), x.prod(keepdims=True)
        x.conj(), x.clip(0, 1, out=y), x.round(), x.astype(complex, "F", "safe", True, False)
        x.argmax(out=np.zeros((), int)), x.argmin(0, None, keepdims=True), x.cumsum(0, complex)
        x.mean(None, complex), x.var(None, None, None, 0, True), x.std(ddof=0), x.any(None, None)
        x.fill(3), y.fill(np.float32(1))
        x.view(), x.view(np.ndarray), x.view(x.dtype), x.byteswap().byteswap()
        z = x.copy(); z.view("u1")[..., ::2] = 1; z.view("u1"), z.view("u1").view(x.dtype).shape
        z = x.copy(); z.getfield("u1", x.itemsize - 1), z.setfield(0, "i1"), z
        x.nonzero(), x.compress([True, False], 0)
        x.diagonal(1), x.trace(), x.trace(0, 1, 0, complex)
        (m * 1).choose([x, y])
        x.put([0, -1], [1, 0]), y.put(100, 1, mode="wrap")
        x.sort(), y.sort(0, "stable")
        z = x.copy(); z.partition(1); z[..., 1], np.sort(x.argpartition(1))
        z = x.copy(); z.shape = (1, -1); z
        z = np.ravel(x).copy(); twice = z + z; z.dtype = np.uint8; z, twice
        z = x.copy(); z.resize(2, 9, refcheck=False); z
        w = x.copy(); w.resize((3,), refcheck=False); w
        z = x.copy("F"); z.resize(3, 2, refcheck=False); z
        w = x.copy("F"); w.resize(w.shape[::-1]); w
        x.flat[:], x.flat[::-2], x.flat[m.ravel()], x.flat[...], len(x.flat), x.flat.copy()
        x.flat[0], x.flat[-1], x.flat[[0, 0]], x.flat[np.array([[0], [-1]])]
        x.flat[::3] = 1; y.flat[1::2] = [0, 1]; x.flat == y.flat
        x.flat[m.ravel()] = y; 0
        x.flat[-1] = 1; y.flat[[0, -1]] = x.flat[:2]; 0
        x.flat = [1, 0]; y.T.flat = x.flat; np.sum(x.flat)
        f = x.flat; next(f, 0), next(f, 0), f.index, f.coords if x.size > 2 else 0, list(f)
        np.array(x.flat), np.asarray(x.T.flat, complex), x.flat[(slice(2),)]
        x.flat[()]  # NumPy >= 2.4
        z = x.flatten(); z[:] = y.flat; z *= x.T.flat; z, z + y.flat, y.flat * z, z < x.flat
        z = x.copy(); np.asarray(z.flat)[:1] = 1; z
        np.array([x.flat, y.flat]), np.shape(x.flat), x.ravel()[m.flat]
        """
    ),
    *cases("x.byteswap(), y.byteswap(inplace=True), x.copy().view('u2')", "qhB", values="wide"),
    *cases(
        """
        x.tobytes(), x.tobytes("F"), x.copy("F").tobytes("K"), x.byteswap().tobytes()
        x.item(-1), x.item((0,) * x.ndim), x.item(*(0,) * x.ndim)
        x.item(5)
        """,
        downloads=True,
    ),
]
