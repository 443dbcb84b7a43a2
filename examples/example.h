// What the examples share: choosing a device, building a program and stopping at the first error.
#pragma once
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))
#define CHECK(status) check(status, __FILE__, __LINE__)

static inline void check(cl_int status, const char *file, int line) {
  if (status != CL_SUCCESS) FAIL("%s:%d: OpenCL error %d", file, line, status);
}

static inline void *allocate(size_t count, size_t size) {
  void *memory = calloc(count, size);
  if (!memory) FAIL("out of memory");
  return memory;
}

// The same numbers on every run and machine.
static inline cl_uint next_random(void) {
  static cl_uint state = 1;
  state = state * 1664525 + 1013904223;
  return state >> 8;
}

// Returns the first GPU, or else the first device.
static inline cl_device_id choose_device(void) {
  const cl_device_type types[] = {CL_DEVICE_TYPE_GPU, CL_DEVICE_TYPE_ALL};
  cl_platform_id platforms[16];
  cl_uint count = 0;
  if (clGetPlatformIDs(16, platforms, &count) != CL_SUCCESS) count = 0;
  for (int t = 0; t < 2; t++) {
    for (cl_uint p = 0; p < count && p < 16; p++) {
      cl_device_id device;
      char name[1024];
      if (clGetDeviceIDs(platforms[p], types[t], 1, &device, NULL) != CL_SUCCESS) continue;
      CHECK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL));
      printf("device: %s\n", name);
      return device;
    }
  }
  FAIL("there is no OpenCL device; install a driver, such as the package pocl-opencl-icd");
}

static inline cl_program build_program(cl_context context, cl_device_id device, const char *source,
                                       const char *options) {
  cl_int status;
  cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &status);
  CHECK(status);
  if (clBuildProgram(program, 1, &device, options, NULL, NULL) == CL_SUCCESS) return program;
  size_t size;
  CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
  char *log = allocate(size + 1, 1);
  CHECK(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL));
  FAIL("the kernels do not build:\n%s", log);
}
