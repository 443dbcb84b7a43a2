// Counts the values in a million bytes, then sums the counts up. The results are integers, so every device
// must give the same ones.
#include "example.h"

enum { BYTES = 1 << 20, BINS = 256, WORKERS = 4096 };

static const char source[] =
    "#define BINS 256\n"
    "\n"
    "kernel void count(global const uchar *data, uint size, global uint *bins) {\n"
    "  local uint own[BINS];\n"
    "  for (uint i = get_local_id(0); i < BINS; i += get_local_size(0)) own[i] = 0;\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  for (uint i = get_global_id(0); i < size; i += get_global_size(0)) atomic_inc(&own[data[i]]);\n"
    "  barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  for (uint i = get_local_id(0); i < BINS; i += get_local_size(0)) atomic_add(&bins[i], own[i]);\n"
    "}\n"
    "\n"
    "kernel void accumulate(global const uint *bins, global uint *totals) {\n"
    "  uint sum = 0;\n"
    "  for (uint i = 0; i <= get_global_id(0); i++) sum += bins[i];\n"
    "  totals[get_global_id(0)] = sum;\n"
    "}\n";

static cl_uchar data[BYTES];

static void verify(const cl_uint *totals) {
  cl_uint bins[BINS] = {0}, sum = 0;
  for (int i = 0; i < BYTES; i++) bins[data[i]]++;
  for (int i = 0; i < BINS; i++) {
    sum += bins[i];
    if (totals[i] != sum) FAIL("%u bytes are at most %d, not %u", sum, i, totals[i]);
  }
  printf("histogram: all %d totals are right\n", BINS);
}

int main(void) {
  for (int i = 0; i < BYTES; i++) data[i] = (next_random() + next_random()) >> 17;

  cl_int status;
  cl_uint totals[BINS], zero = 0, size = BYTES;
  cl_device_id device = choose_device();
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = build_program(context, device, source, "");
  cl_kernel count = clCreateKernel(program, "count", &status);
  CHECK(status);
  cl_kernel accumulate = clCreateKernel(program, "accumulate", &status);
  CHECK(status);
  cl_mem data_buffer = clCreateBuffer(context, CL_MEM_READ_ONLY, sizeof data, NULL, &status);
  CHECK(status);
  cl_mem bins_buffer = clCreateBuffer(context, CL_MEM_READ_WRITE, sizeof totals, NULL, &status);
  CHECK(status);
  cl_mem totals_buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof totals, NULL, &status);
  CHECK(status);

  const size_t workers = WORKERS, bins = BINS;
  CHECK(clEnqueueWriteBuffer(queue, data_buffer, CL_FALSE, 0, sizeof data, data, 0, NULL, NULL));
  CHECK(clEnqueueFillBuffer(queue, bins_buffer, &zero, sizeof zero, 0, sizeof totals, 0, NULL, NULL));
  CHECK(clSetKernelArg(count, 0, sizeof data_buffer, &data_buffer));
  CHECK(clSetKernelArg(count, 1, sizeof size, &size));
  CHECK(clSetKernelArg(count, 2, sizeof bins_buffer, &bins_buffer));
  CHECK(clEnqueueNDRangeKernel(queue, count, 1, NULL, &workers, NULL, 0, NULL, NULL));
  CHECK(clSetKernelArg(accumulate, 0, sizeof bins_buffer, &bins_buffer));
  CHECK(clSetKernelArg(accumulate, 1, sizeof totals_buffer, &totals_buffer));
  CHECK(clEnqueueNDRangeKernel(queue, accumulate, 1, NULL, &bins, NULL, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(queue, totals_buffer, CL_TRUE, 0, sizeof totals, totals, 0, NULL, NULL));
  verify(totals);

  CHECK(clReleaseMemObject(totals_buffer));
  CHECK(clReleaseMemObject(bins_buffer));
  CHECK(clReleaseMemObject(data_buffer));
  CHECK(clReleaseKernel(accumulate));
  CHECK(clReleaseKernel(count));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  return 0;
}
