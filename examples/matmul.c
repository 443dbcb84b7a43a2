// Multiplies two float matrices with a naive kernel and with a tiled one.
//
//   matmul [GROUP]
//
// The naive kernel runs in work-groups of GROUP by GROUP items. "matmul 1" is a poor choice to find and tune.
#include "example.h"

#include <math.h>

enum { N = 256, ROUNDS = 5 };

static const char source[] =
    "kernel void matmul_naive(global const float *a, global const float *b, global float *c, int n) {\n"
    "  int x = get_global_id(0), y = get_global_id(1);\n"
    "  float sum = 0;\n"
    "  for (int k = 0; k < n; k++) sum += a[y * n + k] * b[k * n + x];\n"
    "  c[y * n + x] = sum;\n"
    "}\n"
    "\n"
    "__attribute__((reqd_work_group_size(TILE, TILE, 1)))\n"
    "kernel void matmul_tiled(global const float *a, global const float *b, global float *c, int n) {\n"
    "  local float a_tile[TILE][TILE], b_tile[TILE][TILE];\n"
    "  int x = get_global_id(0), y = get_global_id(1), i = get_local_id(0), j = get_local_id(1);\n"
    "  float sum = 0;\n"
    "  for (int start = 0; start < n; start += TILE) {\n"
    "    a_tile[j][i] = a[y * n + start + i];\n"
    "    b_tile[j][i] = b[(start + j) * n + x];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "    for (int k = 0; k < TILE; k++) sum += a_tile[j][k] * b_tile[k][i];\n"
    "    barrier(CLK_LOCAL_MEM_FENCE);\n"
    "  }\n"
    "  c[y * n + x] = sum;\n"
    "}\n";

static float a[N][N], b[N][N], c[N][N];

static void verify(const char *name) {
  for (int y = 0; y < N; y++) {
    for (int x = 0; x < N; x++) {
      double want = 0;
      for (int k = 0; k < N; k++) want += (double)a[y][k] * b[k][x];
      if (!(fabs(c[y][x] - want) <= 1e-4 * want)) FAIL("%s: c[%d][%d] is %g, not %g", name, y, x, c[y][x], want);
    }
  }
  printf("%s: the %d x %d product is right\n", name, N, N);
}

static void multiply(cl_context context, cl_command_queue queue, cl_program program, const char *name, size_t group,
                     cl_mem a_buffer, cl_mem b_buffer) {
  cl_int status, n = N;
  cl_mem c_buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof c, NULL, &status);
  CHECK(status);
  cl_kernel kernel = clCreateKernel(program, name, &status);
  CHECK(status);
  CHECK(clSetKernelArg(kernel, 0, sizeof a_buffer, &a_buffer));
  CHECK(clSetKernelArg(kernel, 1, sizeof b_buffer, &b_buffer));
  CHECK(clSetKernelArg(kernel, 2, sizeof c_buffer, &c_buffer));
  CHECK(clSetKernelArg(kernel, 3, sizeof n, &n));
  const size_t global[] = {N, N}, local[] = {group, group};
  for (int round = 0; round < ROUNDS; round++)
    CHECK(clEnqueueNDRangeKernel(queue, kernel, 2, NULL, global, local, 0, NULL, NULL));
  CHECK(clEnqueueReadBuffer(queue, c_buffer, CL_TRUE, 0, sizeof c, c, 0, NULL, NULL));
  verify(name);
  CHECK(clReleaseKernel(kernel));
  CHECK(clReleaseMemObject(c_buffer));
}

int main(int argc, char **argv) {
  cl_device_id device = choose_device();
  size_t most, tile = 16;
  CHECK(clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, NULL));
  while (tile * tile > most) tile /= 2;
  size_t group = argc > 1 ? strtoul(argv[1], NULL, 10) : tile;
  if (argc > 2 || group == 0 || N % group != 0 || group * group > most)
    FAIL("usage: matmul [GROUP], where GROUP is a power of two whose square is at most %zu", most);

  for (int y = 0; y < N; y++) {
    for (int x = 0; x < N; x++) {
      a[y][x] = next_random() % 1000 / 1000.0f;
      b[y][x] = next_random() % 1000 / 1000.0f;
    }
  }

  cl_int status;
  char options[32];
  snprintf(options, sizeof options, "-DTILE=%zu", tile);
  cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
  CHECK(status);
  cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
  CHECK(status);
  cl_program program = build_program(context, device, source, options);
  cl_mem a_buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof a, a, &status);
  CHECK(status);
  cl_mem b_buffer = clCreateBuffer(context, CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR, sizeof b, b, &status);
  CHECK(status);

  multiply(context, queue, program, "matmul_naive", group, a_buffer, b_buffer);
  multiply(context, queue, program, "matmul_tiled", tile, a_buffer, b_buffer);

  CHECK(clReleaseMemObject(a_buffer));
  CHECK(clReleaseMemObject(b_buffer));
  CHECK(clReleaseProgram(program));
  CHECK(clReleaseCommandQueue(queue));
  CHECK(clReleaseContext(context));
  return 0;
}
