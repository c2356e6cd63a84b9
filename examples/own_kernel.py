"""Run a pyopencl kernel of your own on a DeviceArray, between two of devarray's operations."""

import argparse

import pyopencl as cl

import devarray as xp

SOURCE = """
kernel void count_collatz_steps(global const long* starts, global int* steps) {
    int count = 0;
    for (long n = starts[get_global_id(0)]; n > 1; count++)
        n = n % 2 ? 3 * n + 1 : n / 2;
    steps[get_global_id(0)] = count;
}
"""


def longest_chain(limit: int, device: xp.Device) -> tuple[int, int]:
    """Return the number up to `limit` that takes the most Collatz steps to reach 1, and those."""
    # Inside the block devarray works on the same queue as the kernel, so nothing needs to wait.
    with xp.Stream(device) as stream:
        queue = xp.memory.native(stream)
        kernel = cl.Program(queue.context, SOURCE).build().count_collatz_steps
        starts = xp.arange(1, limit + 1, dtype=xp.int64, device=device)
        steps = xp.empty(limit, dtype=xp.int32, device=device)
        kernel(queue, (limit,), None, xp.memory.native(starts), xp.memory.native(steps))
        position = int(xp.argmax(steps))
        return int(starts[position]), int(steps[position])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limit", type=int, default=1_000_000, help="the last number to try")
    parser.add_argument("--device", default="opencl", help="an OpenCL device")
    arguments = parser.parse_args()
    if arguments.limit < 1:
        parser.error("--limit must be at least 1")
    if not arguments.device.startswith("opencl"):
        parser.error(f"the kernel is OpenCL C, and {arguments.device} is not an OpenCL device")
    try:
        device = xp.Device(arguments.device)
    except ValueError as error:
        parser.error(str(error))
    start, steps = longest_chain(arguments.limit, device)
    print(f"{start} takes {steps} steps, the most of any number up to {arguments.limit}")


if __name__ == "__main__":
    main()
