// Streams chunks of data through a kernel. One queue moves data and another computes, so that a chunk's upload
// overlaps the work on the chunk before it. Events keep the order.
#include "example.h"

enum { CHUNKS = 16, ITEMS = 1 << 16, SLOTS = 2, ROUNDS = 64 };

static const char source[] =
    "kernel void scramble(global const uint *in, global uint *out, int rounds) {\n"
    "  uint v = in[get_global_id(0)];\n"
    "  for (int i = 0; i < rounds; i++) v = (v ^ v >> 15) * 2246822519u + 1;\n"
    "  out[get_global_id(0)] = v;\n"
    "}\n";

static cl_uint input[CHUNKS][ITEMS], output[CHUNKS][ITEMS];

static void verify(void) {
  for (int chunk = 0; chunk < CHUNKS; chunk++) {
    for (int i = 0; i < ITEMS; i++) {
      cl_uint v = input[chunk][i];
      for (int round = 0; round < ROUNDS; round++) v = (v ^ v >> 15) * 2246822519u + 1;
      if (output[chunk][i] != v) FAIL("item %d of chunk %d is %u, not %u", i, chunk, output[chunk][i], v);
    }
  }
  printf("scramble: all %d chunks are right\n", CHUNKS);
}

int main(void) {
  for (int chunk = 0; chunk < CHUNKS; chunk++)
    for (int i = 0; i < ITEMS; i++) input[chunk][i] = next_random();

  cl_int status, rounds = ROUNDS;
  cl_device_id device = choose_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  cl_command_queue transfer = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_command_queue compute = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = build_program(context, device, source, "");
  cl_kernel kernel = clCreateKernel(program, "scramble", &status);
  CHECK(status);
  CHECK(clSetKernelArg(kernel, 2, sizeof rounds, &rounds));
  cl_mem in[SLOTS], out[SLOTS];
  for (int slot = 0; slot < SLOTS; slot++) {
    in[slot] = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof *input, NULL, &status);
    CHECK(status);
    out[slot] = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof *output, NULL, &status);
    CHECK(status);
  }

  // Each step starts one chunk and fetches the one before. The transfer queue runs in order, so a slot's
  // download is over before the next upload into that slot begins.
  cl_event uploaded, computed[SLOTS];
  for (int step = 0; step <= CHUNKS; step++) {
    if (step < CHUNKS) {
      const size_t items = ITEMS;
      int slot = step % SLOTS;
      CHECK(clEnqueueWriteBuffer(transfer, in[slot], CL_FALSE, 0, sizeof *input, input[step], 0, NULL, &uploaded));
      CHECK(clFlush(transfer));
      CHECK(clSetKernelArg(kernel, 0, sizeof in[slot], &in[slot]));
      CHECK(clSetKernelArg(kernel, 1, sizeof out[slot], &out[slot]));
      CHECK(clEnqueueNDRangeKernel(compute, kernel, 1, NULL, &items, NULL, 1, &uploaded, &computed[slot]));
      CHECK(clFlush(compute));
      CHECK(clReleaseEvent(uploaded));
    }
    if (step > 0) {
      int chunk = step - 1, slot = chunk % SLOTS;
      CHECK(clEnqueueReadBuffer(transfer, out[slot], CL_FALSE, 0, sizeof *output, output[chunk], 1, &computed[slot],
                                NULL));
      CHECK(clReleaseEvent(computed[slot]));
    }
  }
  CHECK(clFinish(transfer));
  verify();

  for (int slot = 0; slot < SLOTS; slot++) {
    CHECK(clReleaseMemObject(in[slot]));
    CHECK(clReleaseMemObject(out[slot]));
  }
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(compute));
  CHECK(clReleaseCommandQueue(transfer));
  CHECK(clReleaseContext(context));
  return 0;
}
