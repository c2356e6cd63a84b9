from tests.numpy_functions.case import cases

CASES = [
    *cases(
        """
        np.reshape(x, -1), np.reshape(x, x.shape[::-1], order="F"), np.reshape(x, (1, x.size))
        a = np.reshape(x, x.shape, copy=True); a[...] = y; a
        np.ravel(x), np.ravel(x, "F")
        np.squeeze(x[None, ..., None]), np.squeeze(x[None, None], 1)
        np.expand_dims(x, 0), np.expand_dims(x, (0, -1))
        np.atleast_1d(x), np.atleast_2d(x, 1), np.atleast_3d(x), np.atleast_1d()
        np.transpose(x), np.permute_dims(x, range(x.ndim))
        np.matrix_transpose(x), np.swapaxes(x, 0, -1), np.moveaxis(x, (0, 1), (-1, 0))
        np.rollaxis(x, -1), np.rollaxis(x, 0, x.ndim), np.rollaxis(x, 0, -1)
        np.flip(x), np.flip(x, ())
        np.flipud(x), np.flip(x, -1)
        np.fliplr(x), [np.rot90(x, k) for k in range(-1, 4)], np.rot90(x, axes=(-1, 0))
        np.roll(x, 2), np.roll(x, -9)
        np.roll(x, (1, 2), (0, -1))
        np.broadcast_to(x, (2, *x.shape)), np.broadcast_arrays(x, 1, y[None])
        b = np.broadcast(x, 2); b.shape, b.size, b.ndim, b.numiter, np.broadcast_shapes(x.shape, 1)
        np.concatenate([x, y]), np.concat((x, y, x), -1), np.concatenate([x, y], dtype=complex)
        np.concatenate([x, [1.5]], axis=None)
        np.concatenate(x), np.concatenate(x, -1)
        np.concatenate([x, y], out=np.zeros((2 * len(x), *x.shape[1:]), complex))
        np.concatenate([x[None], y[None]], dtype=np.float32)
        np.append(x, y), np.append(x, 1), np.append(x, [])
        np.append(x, y, axis=0)
        np.stack([x, y]), np.stack((x, y), -1, dtype=complex), np.stack(x[None], -1)
        np.hstack([x, y]), np.vstack([x, y]), np.dstack([x, y]), np.column_stack([x, y])
        np.hstack(x), np.vstack(x), np.dstack(x), np.column_stack(x)
        np.row_stack([x, y])  # NumPy < 2.5
        np.block([[x, y], [y, x]]), np.block([x, y]), np.block(x)
        np.unstack(x), np.unstack(x, axis=-1)
        np.split(x, [1, 3, 9]), np.array_split(x, 3, -1), np.split(x, 1), np.split(x, [-2])
        np.split(x, 2)
        np.hsplit(x, [2]), np.hsplit(x, 1)
        np.vsplit(x, 2)
        np.dsplit(x, 2)
        np.tile(x, 2), np.tile(x, (2, 1, 3)), np.tile(x, 0)
        np.repeat(x, 2), np.repeat(x, np.arange(x.size) % 3), np.repeat(x, [2], -1)
        np.resize(x, 11), np.resize(x, (2, 3)), np.resize(x, 0)
        np.insert(x, 0, 5), np.insert(x, x.size, [1, 0]), np.insert(x, [0, x.size, 0], [1, 0, 3])
        np.insert(x, 1, y[0], axis=0), np.insert(x, [1], y[:2], axis=0), np.insert(x, -1, 1, -1)
        np.insert(x, slice(1, None, 2), 0), np.insert(x, [], 1)
        np.insert(x, np.ravel(m), 1)  # NumPy >= 2.4
        np.delete(x, -1), np.delete(x, [0, 0, -1])
        np.delete(x, slice(None, None, 2)), np.delete(x, np.ravel(m)), np.delete(x, [])
        [np.isfortran(np.delete(np.asfortranarray(x), k, -1)) for k in ([1], slice(9, None))]
        np.delete(x, slice(1, 3), -1), np.delete(x, 1, 0)
        np.trim_zeros(np.ravel(x * m)), np.trim_zeros(np.ravel(x * m), "f")
        np.trim_zeros(np.pad(x, 2))  # NumPy >= 2.4
        np.trim_zeros(np.pad(x, 1), "b", axis=0)  # NumPy >= 2.4
        np.isfortran(np.pad(np.asfortranarray(x), 1)) if x.size else x
        np.pad(x, 2), np.pad(x, (1, 0), constant_values=(1, 0))
        [np.pad(x, (2, 9), mode) for mode in ("edge", "reflect", "symmetric", "wrap")]
        """
    ),
    *cases(
        """
        [np.pad(x, (2, 9), mode, reflect_type="odd") for mode in ("reflect", "symmetric")]
        [np.pad(x, 2, mode, stat_length=2) for mode in ("maximum", "minimum", "mean", "median")]
        np.pad(x, (3, 1), "linear_ramp", end_values=(5, -4))
        np.pad(x, 1, lambda line, widths, axis, options: line.__setitem__(0, options["v"]), v=3)
        """,
        "dqf",
    ),
    *cases(
        """
        np.concatenate([[1, 2], [3.5]]), np.hstack([1, 2]), np.block([[1, 2], [3, 4]])
        np.trim_zeros([0, 1, 0, 2, 0]), np.trim_zeros(np.zeros(3))
        [u + v for u, v in np.broadcast([[1], [2]], [10, 20])]
        [[*values] for values in np.broadcast([[1], [2]], [10, 20]).iters]
        """
    ),
]
