"""`einops.array_api` on DeviceArrays, against einops on NumPy, with implicit transfers off."""

import pytest

import devarray as xp
from tests.support.arrays import assert_close, assert_equal, random_array
from tests.support.configurations import library

einops = library("einops")
standard = library("einops.array_api")


@pytest.mark.parametrize(
    ("name", "arguments", "lengths"),
    [
        ("rearrange", ["b h w -> w (b h)"], {}),
        ("rearrange", ["b (h p) (w q) -> b h w (p q)"], {"p": 2, "q": 3}),
        ("rearrange", ["... w -> w 1 ..."], {}),
        ("repeat", ["b h w -> b (h r) w c"], {"r": 2, "c": 3}),
        *[("reduce", ["b (h 2) w -> h b", how], {}) for how in "min max sum mean prod".split()],
    ],
    ids=str,
)
def test_patterns(main_device, name, arguments, lengths):
    host = random_array((2, 4, 6), "f8")
    result = getattr(standard, name)(xp.to_device(host, main_device), *arguments, **lengths)
    assert result.device == main_device
    assert_close(result, getattr(einops, name)(host, *arguments, **lengths), rtol=1e-12)


def test_a_list_of_arrays_is_stacked(main_device):
    hosts = list(random_array((3, 2, 4), "f8"))
    result = standard.rearrange([xp.to_device(a, main_device) for a in hosts], "n h w -> h (n w)")
    assert_equal(result, einops.rearrange(hosts, "n h w -> h (n w)"), main_device)


def test_pack_and_unpack(main_device):
    hosts = [random_array(shape, "f8") for shape in ((2,), (2, 3), (2, 2, 2))]
    packed, shapes = standard.pack([xp.to_device(a, main_device) for a in hosts], "b *")
    assert_equal(packed, einops.pack(hosts, "b *")[0], main_device)
    for part, host in zip(standard.unpack(packed, shapes, "b *"), hosts, strict=True):
        assert_equal(part, host, main_device)
