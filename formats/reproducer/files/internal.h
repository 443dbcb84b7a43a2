// What the files behind support.h share.
#pragma once
#define _GNU_SOURCE
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "support.h"

// start.c

extern cl_platform_id platform;
extern cl_device_id device;
extern cl_context context;
extern cl_command_queue queue;
extern const char *extra_options;
extern bool on_usual_device, has_usm, exact;
extern size_t checked_bytes, wrong_results;

__attribute__((noreturn, format(printf, 1, 2))) void fail(const char *format, ...);
void succeed(cl_int code, const char *call);
void *allocate(size_t size); // zeroed, with a further byte to end a string
unsigned char *read_file(const char *path, size_t *size);
const char *device_text(cl_device_id d, cl_device_info name); // valid until the next call

#define CALL(function, ...) succeed(function(__VA_ARGS__), #function)
#define MAKE(result, function, ...)          \
  do {                                       \
    cl_int status;                           \
    result = function(__VA_ARGS__, &status); \
    succeed(status, #function);              \
  } while (0)

// memory.c

struct Memory {
  const char *name;
  cl_mem object;
  size_t region[3]; // of an image
  // For an allocation.
  char *pointer;
  uint64_t recorded;
  size_t size;
  bool usm;
  Memory *next;
};

extern Memory *allocations;

// Turns recorded addresses into this run's. One just past an allocation counts, unless another begins there.
void relocate(unsigned char *data, size_t size, size_t offset);
void read_memory(Memory *m, size_t offset, unsigned char *data, size_t size);

// Finds a function of Intel's unified shared memory, which older headers lack.
#define USM(type, name) ((type *)clGetExtensionFunctionAddressForPlatform(platform, #name))
