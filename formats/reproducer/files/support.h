// What main.c is written in: thin wrappers of OpenCL calls, which end the program with status 2 if one fails.
#pragma once
#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdint.h>

// Reads the command line, picks a device, and calls build once and run as often as asked. Returns the exit status.
int reproduce(int argc, char **argv, const char *usual_device, void (*build)(void), void (*run)(void));

cl_program from_source(const char *file);
cl_program from_il(const char *file);
cl_program from_binary(const char *file); // for the usual device only
void specialize(cl_program program, cl_uint id, size_t size, const void *value);
void build(cl_program program, const char *options);
void compile(cl_program program, const char *options, cl_uint headers, const cl_program *sources, const char **names);
cl_program link_programs(const char *options, cl_uint count, const cl_program *parts);

// A buffer, an image, or an allocation of shared virtual or unified memory.
typedef struct Memory Memory;
typedef enum { COARSE_SVM, FINE_SVM, HOST_USM, DEVICE_USM, SHARED_USM } Sharing;

// A buffer or an image may lie in another memory, from an offset on.
Memory *new_buffer(const char *name, cl_mem_flags flags, size_t size, Memory *within, size_t offset);
Memory *new_image(const char *name, cl_mem_flags flags, cl_image_format format, cl_image_desc desc, Memory *within,
                  size_t offset);
// Words of data or of an argument that point to the recorded address are made to point to the new allocation.
Memory *new_allocation(const char *name, Sharing sharing, size_t size, uint64_t recorded_address);
void release(Memory *memory);

void write_memory(Memory *memory, size_t offset, const char *file);
// Compares memory with a file. The layout has a letter for each scalar of an element, one of which begins at base:
// h, f and d are half, float and double; c, s, i and l are the integers, in capitals if unsigned; x is padding.
void check_memory(Memory *memory, size_t offset, const char *file, const char *layout, size_t base);

cl_kernel new_kernel(cl_program program, const char *name);
void set_memory(cl_kernel kernel, cl_uint index, Memory *memory, size_t offset);
void set_local(cl_kernel kernel, cl_uint index, size_t size);
void set_sampler(cl_kernel kernel, cl_uint index, cl_bool normalized, cl_addressing_mode mode, cl_filter_mode filter);
void set_bytes(cl_kernel kernel, cl_uint index, size_t size, const void *value);
#define SET_VALUE(kernel, index, type, value) set_bytes(kernel, index, sizeof(type), &(type){value})
#define SIZES(...) ((const size_t[]){__VA_ARGS__})
// Runs the kernel, prints how long it took, and releases it.
void launch(const char *label, cl_kernel kernel, cl_uint dims, const size_t *offset, const size_t *global,
            const size_t *local);
