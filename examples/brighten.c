// Brightens a grey picture. Each work-item has next to nothing to do, so the size of the work-groups matters much.
//
//   brighten [GROUP]
//
// Without GROUP the driver chooses that size. "brighten 1" is a poor choice on any device.
#include "example.h"

enum { PIXELS = 1 << 20, GAIN = 40 };

static const char source[] =
    "kernel void brighten(global const uchar *in, global uchar *out, int gain) {\n"
    "  size_t i = get_global_id(0);\n"
    "  int value = in[i] + gain;\n"
    "  out[i] = value > 255 ? 255 : value;\n"
    "}\n";

static cl_uchar in[PIXELS], out[PIXELS];

int main(int argc, char **argv) {
  const size_t items = PIXELS, group = argc > 1 ? strtoul(argv[1], NULL, 10) : 1;
  if (argc > 2 || group == 0 || PIXELS % group != 0) FAIL("usage: brighten [GROUP], where GROUP is a power of two");
  for (int i = 0; i < PIXELS; i++) in[i] = next_random();

  cl_int status, gain = GAIN;
  cl_device_id device = choose_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = build_program(context, device, source, "");
  cl_kernel kernel = clCreateKernel(program, "brighten", &status);
  CHECK(status);
  cl_mem in_buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof in, in, &status);
  CHECK(status);
  cl_mem out_buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof out, NULL, &status);
  CHECK(status);

  CHECK(clSetKernelArg(kernel, 0, sizeof in_buffer, &in_buffer));
  CHECK(clSetKernelArg(kernel, 1, sizeof out_buffer, &out_buffer));
  CHECK(clSetKernelArg(kernel, 2, sizeof gain, &gain));
  CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, argc > 1 ? &group : NULL, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(queue, out_buffer, CL_TRUE, 0, sizeof out, out, 0, NULL, NULL));
  for (int i = 0; i < PIXELS; i++)
    if (out[i] != (in[i] + GAIN > 255 ? 255 : in[i] + GAIN)) FAIL("pixel %d is %d, from %d", i, out[i], in[i]);
  printf("brighten: all %d pixels are right\n", PIXELS);

  CHECK(clReleaseMemObject(in_buffer));
  CHECK(clReleaseMemObject(out_buffer));
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  return 0;
}
