"""A PyOpenCL program for the benchmark: conjugate gradients on arrays, with two results read at each step."""
import sys

import numpy
import pyopencl as cl
import pyopencl.array as array


def solve(queue: cl.CommandQueue, size: int, steps: int) -> float:
    diagonal = array.to_device(queue, numpy.geomspace(1, 1e7, size, dtype=numpy.float32))
    residual = array.to_device(queue, numpy.ones(size, numpy.float32))
    solution, direction, norm = array.zeros_like(residual), residual.copy(), float(size)
    for _ in range(steps):
        product = diagonal * direction
        step = norm / float(array.dot(direction, product).get())
        solution += step * direction
        residual -= step * product
        norm, before = float(array.dot(residual, residual).get()), norm
        direction = residual + norm / before * direction
    return norm


print(solve(cl.CommandQueue(cl.create_some_context(False)), size=1 << 16, steps=int(sys.argv[1])))
