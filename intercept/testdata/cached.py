"""Runs a kernel through PyOpenCL's cache of binaries. It includes one of PyOpenCL's own headers."""
import numpy
import pyopencl as cl

context = cl.Context(cl.get_platforms()[0].get_devices())
queue = cl.CommandQueue(context)
program = cl.Program(context, """
#include <pyopencl-complex.h>
kernel void answer(global float *a) { *a = cfloat_abs_squared(cfloat_new(3, 4)); }
""").build()
result = numpy.zeros(1, numpy.float32)
buffer = cl.Buffer(context, cl.mem_flags.WRITE_ONLY, result.nbytes)
program.answer(queue, (1,), None, buffer)
cl.enqueue_copy(queue, result, buffer)
print("answer", result[0])
