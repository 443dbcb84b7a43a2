// Makes and builds programs.
#include "internal.h"

cl_program from_source(const char *file) {
  size_t size;
  cl_program program;
  char *text = (char *)read_file(file, &size);
  MAKE(program, clCreateProgramWithSource, context, 1, (const char **)&text, &size);
  free(text);
  return program;
}

cl_program from_il(const char *file) {
  size_t size;
  cl_program program;
  if (!*device_text(device, CL_DEVICE_IL_VERSION)) fail("this device does not take SPIR-V");
  void *il = read_file(file, &size);
  MAKE(program, clCreateProgramWithIL, context, il, size);
  free(il);
  return program;
}

cl_program from_binary(const char *file) {
  size_t size;
  cl_program program;
  if (!on_usual_device) fail("%s is a binary for another device", file);
  unsigned char *binary = read_file(file, &size);
  MAKE(program, clCreateProgramWithBinary, context, 1, &device, &size, (const unsigned char **)&binary, NULL);
  free(binary);
  return program;
}

void specialize(cl_program program, cl_uint id, size_t size, const void *value) {
  CALL(clSetProgramSpecializationConstant, program, id, size, value);
}

static void built(cl_program program, cl_int code) {
  size_t size = 0;
  if (code == CL_SUCCESS) return;
  if (program) clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
  char *log = allocate(size);
  if (size) clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
  fail("the program does not build (OpenCL error %d)\n%s", code, log);
}

static char *with_extra(const char *options) {
  char *all = allocate(strlen(options) + 1 + strlen(extra_options));
  sprintf(all, "%s %s", options, extra_options);
  return all;
}

void build(cl_program program, const char *options) {
  char *all = with_extra(options);
  built(program, clBuildProgram(program, 1, &device, all, NULL, NULL));
  free(all);
}

void compile(cl_program program, const char *options, cl_uint headers, const cl_program *sources, const char **names) {
  char *all = with_extra(options);
  built(program, clCompileProgram(program, 1, &device, all, headers, sources, names, NULL, NULL));
  free(all);
}

cl_program link_programs(const char *options, cl_uint count, const cl_program *parts) {
  cl_int status;
  cl_program program = clLinkProgram(context, 1, &device, *options ? options : NULL, count, parts, NULL, NULL, &status);
  built(program, status);
  return program;
}
