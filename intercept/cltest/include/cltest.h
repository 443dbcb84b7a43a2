// What the C test programs share. A program lists its scenarios with SCENARIOS and runs the one that its
// first argument names, with a context on the first platform's devices and a queue on the first.
#pragma once
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#define CL_USE_DEPRECATED_OPENCL_2_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define FAIL(...) \
  (fprintf(stderr, "%s:%d: ", __FILE__, __LINE__), fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))
#define EXPECT(condition) ((condition) ? (void)0 : FAIL("%s is false", #condition))
#define TRY(call)                                \
  ({                                             \
    cl_int code_ = (call);                       \
    if (code_) FAIL("%s gave %d", #call, code_); \
  })
// NEW calls a function whose last parameter is errcode_ret.
#define NEW(function, ...)                                                        \
  ({                                                                              \
    cl_int made_;                                                                 \
    __typeof__(function(__VA_ARGS__, NULL)) new_ = function(__VA_ARGS__, &made_); \
    if (made_) FAIL("%s gave %d", #function, made_);                              \
    new_;                                                                         \
  })
#define ARG(kernel, index, value)                           \
  ({                                                        \
    __typeof__(value) arg_ = (value);                       \
    TRY(clSetKernelArg(kernel, index, sizeof arg_, &arg_)); \
  })
#define EXT(name)                                                             \
  ({                                                                          \
    void *fn_ = clGetExtensionFunctionAddressForPlatform(cl.platform, #name); \
    EXPECT(fn_);                                                              \
    (name##_fn) fn_;                                                          \
  })

static struct {
  cl_platform_id platform;
  cl_device_id devices[4], device;
  cl_uint device_count;
  cl_context context;
  cl_command_queue queue;
} cl;

static inline void open_cl(void) {
  TRY(clGetPlatformIDs(1, &cl.platform, NULL));
  TRY(clGetDeviceIDs(cl.platform, CL_DEVICE_TYPE_ALL, COUNT(cl.devices), cl.devices, &cl.device_count));
  if (cl.device_count > COUNT(cl.devices)) cl.device_count = COUNT(cl.devices);
  cl.device = cl.devices[0];
  cl.context = NEW(clCreateContext, NULL, cl.device_count, cl.devices, NULL, NULL);
  cl.queue = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
}

static inline cl_program program_from(const char *source, const char *options) {
  cl_program program = NEW(clCreateProgramWithSource, cl.context, 1, &source, NULL);
  TRY(clBuildProgram(program, 0, NULL, options, NULL, NULL));
  return program;
}

static inline cl_kernel kernel_from(const char *source, const char *name) {
  cl_program program = program_from(source, "");
  cl_kernel kernel = NEW(clCreateKernel, program, name);
  TRY(clReleaseProgram(program));
  return kernel;
}

// Returns a buffer of count uints that hold first, first + 1 and so on.
static inline cl_mem counting_buffer(size_t count, cl_uint first) {
  cl_uint *values = (cl_uint *)malloc(count * sizeof *values);
  for (size_t i = 0; i < count; i++) values[i] = first + i;
  cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_COPY_HOST_PTR, count * sizeof *values, values);
  free(values);
  return buffer;
}

static inline void run_kernel(cl_command_queue queue, cl_kernel kernel, size_t items) {
  TRY(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL));
}

// What follows the scenario's name on the command line.
static char **arguments __attribute__((unused));

#define SCENARIO(name) \
  { #name, name }
#define SCENARIOS(...)                                                                                        \
  int main(int argc, char **argv) {                                                                           \
    static const struct {                                                                                     \
      const char *name;                                                                                       \
      void (*run)(void);                                                                                      \
    } scenarios[] = {__VA_ARGS__};                                                                            \
    setvbuf(stdout, NULL, _IOLBF, 0);                                                                         \
    for (size_t i = 0; argc > 1 && i < COUNT(scenarios); i++)                                                 \
      if (!strcmp(argv[1], scenarios[i].name)) return arguments = argv + 2, open_cl(), scenarios[i].run(), 0; \
    FAIL("name a scenario");                                                                                  \
  }
