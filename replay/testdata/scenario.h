// What the replay scenarios share. Building with -DSKEW=1 changes every kernel's results.
#include "cltest.h"
// After cltest.h, which selects the version.
#include <CL/cl_icd.h>

// Calls a function through the driver's own table, which no recorder sees.
#define UNSEEN(function, ...) TRY((*(const cl_icd_dispatch **)cl.queue)->function(__VA_ARGS__))

enum { COUNT_OF = 256, SIZE = COUNT_OF * sizeof(cl_uint) };

#define SKEWED "#ifndef SKEW\n#define SKEW 0\n#endif\n"

static const char mix_source[] = SKEWED
    "kernel void mix_in(global uint *a, ulong seed) { a[get_global_id(0)] = a[get_global_id(0)] * 7 + seed + SKEW; }\n"
    "kernel void derive(global const uint *a, global uint *b) { b[get_global_id(0)] = a[get_global_id(0)] + 3 + SKEW; "
    "}\n";

static inline cl_kernel mixer(const char *name) {
  static cl_program program;
  if (!program) program = program_from(mix_source, "");
  return NEW(clCreateKernel, program, name);
}

static inline cl_event mix_after(cl_command_queue queue, cl_mem buffer, cl_ulong seed, cl_event after) {
  cl_kernel kernel = mixer("mix_in");
  cl_event done;
  size_t size;
  TRY(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
  ARG(kernel, 0, buffer);
  ARG(kernel, 1, seed);
  size /= sizeof(cl_uint);
  TRY(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &size, NULL, !!after, after ? &after : NULL, &done));
  TRY(clReleaseKernel(kernel));
  return done;
}

static inline void mix(cl_mem buffer, cl_ulong seed) { TRY(clReleaseEvent(mix_after(cl.queue, buffer, seed, NULL))); }

static inline void read_back(cl_mem buffer) {
  size_t size;
  TRY(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, NULL));
  void *host = malloc(size);
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, size, host, 0, NULL, NULL));
  free(host);
}

static inline void mix_and_read(cl_mem buffer) { mix(buffer, 5), read_back(buffer); }

static inline void count_from(cl_uint *values, size_t count, cl_uint first) {
  for (size_t i = 0; i < count; i++) values[i] = first + i;
}

static inline cl_mem empty_buffer(size_t size) { return NEW(clCreateBuffer, cl.context, 0, size, NULL); }

// Returns a buffer that nothing has written, and that holds the leftovers of others where the driver recycles.
static inline cl_mem dirty_buffer(void) {
  cl_mem others[16];
  for (size_t i = 0; i < COUNT(others); i++) mix(others[i] = counting_buffer(COUNT_OF, 0x01010101), i);
  TRY(clFinish(cl.queue));
  for (size_t i = 0; i < COUNT(others); i++) TRY(clReleaseMemObject(others[i]));
  return empty_buffer(SIZE);
}
