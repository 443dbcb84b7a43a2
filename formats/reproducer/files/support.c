// See support.h.
#define _GNU_SOURCE
#include "support.h"

#include <libgen.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static cl_platform_id platform;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int status;
static const char *extra_options = "";
static bool on_usual_device, has_usm, exact;
static size_t checked_bytes, wrong_results;

__attribute__((noreturn, format(printf, 1, 2))) static void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(2);
}

static void succeed(cl_int code, const char *call) {
  if (code != CL_SUCCESS) fail("%s failed with OpenCL error %d", call, code);
}

#define CALL(function, ...) succeed(function(__VA_ARGS__), #function)
#define MAKE(result, function, ...) (result = function(__VA_ARGS__, &status), succeed(status, #function))

static void *allocate(size_t size) {
  void *memory = calloc(size + 1, 1);
  if (!memory) fail("cannot get %zu bytes of memory", size);
  return memory;
}

static unsigned char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) fail("cannot read %s; keep the program in its folder", path);
  unsigned char *data = allocate(*size = ftell(file));
  rewind(file);
  if (fread(data, 1, *size, file) != *size) fail("cannot read %s", path);
  fclose(file);
  return data;
}

// Devices

static const char *device_text(cl_device_id d, cl_device_info name) {
  static char text[1 << 16];
  return clGetDeviceInfo(d, name, sizeof text, text, NULL) ? "" : text;
}

// Returns how well a device suits, or 0 if the user's word rules it out.
static int suitability(cl_device_id d, const char *id, const char *word, const char *usual) {
  cl_device_type type = 0;
  clGetDeviceInfo(d, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  const char *name = device_text(d, CL_DEVICE_NAME);
  const char *kind = type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
  if (word && strcmp(word, id) && strcasecmp(word, kind) && !strcasestr(name, word)) return 0;
  return !strcmp(name, usual) ? 3 : type & CL_DEVICE_TYPE_GPU ? 2 : 1;
}

static void open_device(const char *word, const char *usual) {
  enum { MOST = 64 };
  cl_platform_id platforms[MOST];
  cl_device_id devices[MOST];
  cl_uint platform_count = 0;
  int best = 0;
  clGetPlatformIDs(MOST, platforms, &platform_count);
  for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
    cl_uint count = 0;
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count);
    for (cl_uint d = 0; d < count && d < MOST; d++) {
      char id[32];
      snprintf(id, sizeof id, "%u:%u", p, d);
      int score = suitability(devices[d], id, word, usual);
      if (score > best) best = score, platform = platforms[p], device = devices[d];
    }
  }
  if (!best && word) fail("no OpenCL device fits \"%s\"; clinfo -l lists them", word);
  if (!best) fail("this machine has no OpenCL device");
  on_usual_device = !strcmp(device_text(device, CL_DEVICE_NAME), usual);
  has_usm = strstr(device_text(device, CL_DEVICE_EXTENSIONS), "cl_intel_unified_shared_memory");
  printf("Device: %s", device_text(device, CL_DEVICE_NAME));
  printf(", driver %s\n", device_text(device, CL_DRIVER_VERSION));
  MAKE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
  MAKE(queue, clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
}

int reproduce(int argc, char **argv, const char *usual_device, void (*build)(void), void (*run)(void)) {
  const char *word = NULL;
  int runs = 1, option;
  while ((option = getopt(argc, argv, "d:b:r:eh")) != -1 && option != '?' && option != 'h') {
    if (option == 'd') word = optarg;
    if (option == 'b') extra_options = optarg;
    if (option == 'r') runs = atoi(optarg);
    if (option == 'e') exact = true;
  }
  if (option != -1 || optind < argc || runs < 1)
    fail(
        "usage: %s [-d DEVICE] [-b OPTIONS] [-r RUNS] [-e]\n"
        "  -d  PLATFORM:DEVICE by index, cpu, gpu, or part of a name\n"
        "  -b  options to append to every build\n"
        "  -r  how often to run the launches\n"
        "  -e  compare floating-point values bit by bit\n"
        "The exit status is 0 if the outputs are right, 1 if not, and 2 if the launches cannot be run.",
        argv[0]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (chdir(dirname(argv[0]))) fail("cannot enter the program's folder");
  open_device(word, usual_device);
  build();
  while (runs--) run();
  if (wrong_results) printf("FAILED: %zu of the results differ\n", wrong_results);
  else if (checked_bytes) printf("PASSED: %zu bytes checked\n", checked_bytes);
  else puts("UNCHECKED: there are no outputs to compare");
  return wrong_results > 0;
}

// Programs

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
  cl_program program = clLinkProgram(context, 1, &device, *options ? options : NULL, count, parts, NULL, NULL, &status);
  built(program, status);
  return program;
}

// Memory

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

static Memory *allocations;

// Intel's unified shared memory, which older headers lack.
enum { INDIRECT_HOST_ACCESS = 0x4200, INDIRECT_DEVICE_ACCESS, INDIRECT_SHARED_ACCESS };
typedef void *HostAlloc(cl_context, const void *, size_t, cl_uint, cl_int *);
typedef void *DeviceAlloc(cl_context, cl_device_id, const void *, size_t, cl_uint, cl_int *);
typedef cl_int Free(cl_context, void *);
typedef cl_int Copy(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint, const cl_event *, cl_event *);
typedef cl_int SetPointer(cl_kernel, cl_uint, const void *);
#define USM(type, name) ((type *)clGetExtensionFunctionAddressForPlatform(platform, #name))

static Memory *new_memory(const char *name) {
  Memory *m = allocate(sizeof *m);
  m->name = name;
  return m;
}

static void *host_pointer(Memory *within, size_t offset) {
  return within && within->pointer ? within->pointer + offset : NULL;
}

Memory *new_buffer(const char *name, cl_mem_flags flags, size_t size, Memory *within, size_t offset) {
  Memory *m = new_memory(name);
  cl_buffer_region region = {offset, size};
  if (within && within->object)
    MAKE(m->object, clCreateSubBuffer, within->object, flags, CL_BUFFER_CREATE_TYPE_REGION, &region);
  else MAKE(m->object, clCreateBuffer, context, flags, size, host_pointer(within, offset));
  return m;
}

Memory *new_image(const char *name, cl_mem_flags flags, cl_image_format format, cl_image_desc desc, Memory *within,
                  size_t offset) {
  Memory *m = new_memory(name);
  size_t extents[] = {desc.image_width, desc.image_height, desc.image_depth, desc.image_array_size}, dims = 0;
  for (int i = 0; i < 4; i++)
    if (extents[i]) m->region[dims++] = extents[i];
  while (dims < 3) m->region[dims++] = 1;
  desc.buffer = within ? within->object : NULL;
  MAKE(m->object, clCreateImage, context, flags, &format, &desc, host_pointer(within, offset));
  return m;
}

// Only copies touch an allocation here, so coarse-grained SVM can stand in for any kind that the device lacks.
Memory *new_allocation(const char *name, Sharing sharing, size_t size, uint64_t recorded_address) {
  Memory *m = new_memory(name);
  cl_device_svm_capabilities svm = 0;
  clGetDeviceInfo(device, CL_DEVICE_SVM_CAPABILITIES, sizeof svm, &svm, NULL);
  bool fine = sharing == FINE_SVM && svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER;
  m->usm = has_usm && sharing >= HOST_USM;
  if (!m->usm && !svm) fail("this device has no shared virtual memory");
  if (!m->usm) m->pointer = clSVMAlloc(context, CL_MEM_READ_WRITE | (fine ? CL_MEM_SVM_FINE_GRAIN_BUFFER : 0), size, 0);
  else if (sharing == HOST_USM) m->pointer = USM(HostAlloc, clHostMemAllocINTEL)(context, NULL, size, 0, NULL);
  else if (sharing == DEVICE_USM)
    m->pointer = USM(DeviceAlloc, clDeviceMemAllocINTEL)(context, device, NULL, size, 0, NULL);
  else m->pointer = USM(DeviceAlloc, clSharedMemAllocINTEL)(context, device, NULL, size, 0, NULL);
  if (!m->pointer) fail("cannot allocate %zu bytes for %s", size, name);
  m->size = size, m->recorded = recorded_address, m->next = allocations;
  return allocations = m;
}

void release(Memory *m) {
  if (m->object) CALL(clReleaseMemObject, m->object);
  else if (m->usm) USM(Free, clMemFreeINTEL)(context, m->pointer);
  else clSVMFree(context, m->pointer);
  Memory **link = &allocations;
  while (*link && *link != m) link = &(*link)->next;
  if (*link) *link = m->next;
  free(m);
}

// Turns recorded addresses into this run's. One just past an allocation counts, unless another begins there.
static void relocate(unsigned char *data, size_t size, size_t offset) {
  for (size_t at = -offset % 8; allocations && at + 8 <= size; at += 8) {
    uint64_t word;
    Memory *target = NULL;
    memcpy(&word, data + at, 8);
    for (Memory *m = allocations; m; m = m->next)
      if (word - m->recorded < m->size || (word - m->recorded == m->size && !target)) target = m;
    if (target) word += (uintptr_t)target->pointer - target->recorded;
    memcpy(data + at, &word, 8);
  }
}

static void copy_shared(Memory *m, void *to, const void *from, size_t size) {
  Copy *copy = m->usm ? USM(Copy, clEnqueueMemcpyINTEL) : clEnqueueSVMMemcpy;
  succeed(copy(queue, CL_TRUE, to, from, size, 0, NULL, NULL), "a copy of shared memory");
}

void write_memory(Memory *m, size_t offset, const char *file) {
  size_t size;
  unsigned char *data = read_file(file, &size);
  relocate(data, size, offset);
  if (m->pointer) copy_shared(m, m->pointer + offset, data, size);
  else if (m->region[0])
    CALL(clEnqueueWriteImage, queue, m->object, CL_TRUE, SIZES(0, 0, 0), m->region, 0, 0, data, 0, NULL, NULL);
  else CALL(clEnqueueWriteBuffer, queue, m->object, CL_TRUE, offset, size, data, 0, NULL, NULL);
  free(data);
}

// Comparison. Integers must be equal. Floating-point values may differ by a share of the expected one.

static size_t size_of(char kind) {
  return strchr("lLd", kind) ? 8 : strchr("iIf", kind) ? 4 : strchr("sSh", kind) ? 2 : 1;
}

static double tolerance_of(char kind) { return kind == 'h' ? 1e-2 : kind == 'f' ? 1e-4 : kind == 'd' ? 1e-10 : 0; }

static long double value_of(char kind, const unsigned char *data) {
  union {
    uint64_t bits;
    float f;
    double d;
  } v = {0};
  int unused = 64 - 8 * size_of(kind);
  memcpy(&v, data, size_of(kind));
  if (kind == 'f') return v.f;
  if (kind == 'd') return v.d;
  if (strchr("csil", kind)) return (int64_t)(v.bits << unused) >> unused;
  if (kind != 'h') return v.bits;
  int exponent = v.bits >> 10 & 31, fraction = v.bits & 1023;
  double size = exponent == 0 ? ldexp(fraction, -24) : ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction ? NAN : INFINITY;
  return v.bits >> 15 ? -size : size;
}

// A walk over the scalars of an array. What an end cuts off counts as bytes.
typedef struct {
  const char *layout;
  size_t size, index, within; // of the array; the next scalar, and how much of it is behind
  size_t at, next;
  char kind;
} Scalars;

static Scalars scalars(const char *layout, size_t size, size_t offset, size_t base) {
  Scalars s = {.layout = layout, .size = size};
  size_t element = 0;
  for (const char *kind = layout; *kind; kind++) element += size_of(*kind);
  s.within = (offset + element - base % element) % element;
  while (s.within >= size_of(layout[s.index])) s.within -= size_of(layout[s.index++]);
  return s;
}

static bool next_scalar(Scalars *s) {
  size_t whole = size_of(s->kind = s->layout[s->index]);
  s->at = s->next;
  if (s->within || s->at + whole > s->size) s->kind = 'C';
  s->next += size_of(s->kind), s->within += size_of(s->kind);
  if (s->within == whole) s->within = 0, s->index = s->layout[s->index + 1] ? s->index + 1 : 0;
  return s->at < s->size;
}

// Returns the power of two below which a tenth of the nonzero floating-point values lie. A sum that cancels keeps
// the absolute error of its terms, so a smaller value is judged as if it were that large.
static double floor_of(Scalars s, const unsigned char *expected) {
  enum { BIAS = 1100 };
  size_t exponents[2 * BIAS] = {0}, count = 0, below = 0;
  while (next_scalar(&s)) {
    double v = tolerance_of(s.kind) ? value_of(s.kind, expected + s.at) : 0;
    if (v != 0 && isfinite(v)) exponents[ilogb(v) + BIAS]++, count++;
  }
  for (int i = 0; i < 2 * BIAS; i++)
    if ((below += exponents[i]) > count / 10) return ldexp(1, i - BIAS);
  return 0;
}

static bool tolerated(char kind, double want, double got, double floor) {
  if (exact || !tolerance_of(kind)) return false;
  if (!isfinite(want - got)) return isnan(want) && isnan(got);
  return fabs(want - got) <= tolerance_of(kind) * fmax(fabs(want), floor);
}

static void compare(Memory *m, size_t offset, Scalars s, const unsigned char *expected, const unsigned char *actual) {
  double floor = floor_of(s, expected);
  size_t count = 0, wrong = 0;
  for (; next_scalar(&s); count++) {
    if (s.kind == 'x' || !memcmp(expected + s.at, actual + s.at, size_of(s.kind))) continue;
    long double want = value_of(s.kind, expected + s.at), got = value_of(s.kind, actual + s.at);
    if (tolerated(s.kind, want, got, floor) || wrong++) continue;
    int digits = s.kind == 'h' || s.kind == 'f' ? 9 : s.kind == 'd' ? 17 : 20;
    printf("%s: at index %zu, got %.*Lg and expected %.*Lg\n", m->name, (offset + s.at) / size_of(s.kind), digits, got,
           digits, want);
  }
  if (wrong) printf("%s: %zu of %zu values differ\n", m->name, wrong, count), wrong_results++;
}

void check_memory(Memory *m, size_t offset, const char *file, const char *layout, size_t base) {
  size_t size;
  unsigned char *expected = read_file(file, &size), *actual = allocate(size);
  relocate(expected, size, offset);
  if (m->pointer) copy_shared(m, actual, m->pointer + offset, size);
  else if (m->region[0])
    CALL(clEnqueueReadImage, queue, m->object, CL_TRUE, SIZES(0, 0, 0), m->region, 0, 0, actual, 0, NULL, NULL);
  else CALL(clEnqueueReadBuffer, queue, m->object, CL_TRUE, offset, size, actual, 0, NULL, NULL);
  if (memcmp(expected, actual, size)) compare(m, offset, scalars(layout, size, offset, base), expected, actual);
  checked_bytes += size;
  free(expected);
  free(actual);
}

// Kernels

cl_kernel new_kernel(cl_program program, const char *name) {
  cl_kernel kernel;
  MAKE(kernel, clCreateKernel, program, name);
  return kernel;
}

void set_memory(cl_kernel kernel, cl_uint index, Memory *m, size_t offset) {
  if (m->object) {
    CALL(clSetKernelArg, kernel, index, sizeof m->object, &m->object);
    return;
  }
  SetPointer *set = m->usm ? USM(SetPointer, clSetKernelArgMemPointerINTEL) : clSetKernelArgSVMPointer;
  succeed(set(kernel, index, m->pointer + offset), "setting a pointer as an argument");
}

void set_local(cl_kernel kernel, cl_uint index, size_t size) { CALL(clSetKernelArg, kernel, index, size, NULL); }

void set_sampler(cl_kernel kernel, cl_uint index, cl_bool normalized, cl_addressing_mode mode, cl_filter_mode filter) {
  cl_sampler sampler;
  MAKE(sampler, clCreateSampler, context, normalized, mode, filter);
  CALL(clSetKernelArg, kernel, index, sizeof sampler, &sampler);
}

void set_bytes(cl_kernel kernel, cl_uint index, size_t size, const void *value) {
  unsigned char *copy = memcpy(allocate(size), value, size);
  relocate(copy, size, 0);
  CALL(clSetKernelArg, kernel, index, size, copy);
  free(copy);
}

// Lets the kernel follow pointers to any allocation. A driver that needs no telling may refuse.
static void allow_indirect(cl_kernel kernel) {
  size_t count = 0, svm = 0;
  for (Memory *m = allocations; m; m = m->next) count++;
  void **pointers = allocate(count * sizeof *pointers);
  for (Memory *m = allocations; m; m = m->next)
    if (!m->usm) pointers[svm++] = m->pointer;
  if (svm) clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, svm * sizeof *pointers, pointers);
  for (cl_uint flag = INDIRECT_HOST_ACCESS; svm < count && flag <= INDIRECT_SHARED_ACCESS; flag++)
    clSetKernelExecInfo(kernel, flag, sizeof(cl_bool), &(cl_bool){CL_TRUE});
  free(pointers);
}

void launch(const char *label, cl_kernel kernel, cl_uint dims, const size_t *offset, const size_t *global,
            const size_t *local) {
  cl_event done;
  cl_ulong start = 0, end = 0;
  allow_indirect(kernel);
  CALL(clEnqueueNDRangeKernel, queue, kernel, dims, offset, global, local, 0, NULL, &done);
  CALL(clWaitForEvents, 1, &done);
  clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_START, sizeof start, &start, NULL);
  clGetEventProfilingInfo(done, CL_PROFILING_COMMAND_END, sizeof end, &end, NULL);
  // Some drivers answer with small constants.
  if (end > 16 && end >= start) printf("%s: %.3f ms\n", label, (end - start) / 1e6);
  else printf("%s: the driver gives no time\n", label);
  CALL(clReleaseEvent, done);
  CALL(clReleaseKernel, kernel);
}
