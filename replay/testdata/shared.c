// SVM and USM. With -DIDLE the kernels write nothing.
#include "scenario.h"

typedef struct {
  cl_uint *values, *end;
} View;

static cl_kernel kernel_named(const char *name) {
  static cl_program program;
  if (!program)
    program = program_from(
        SKEWED
        "#ifdef IDLE\n#define SET(place, value)\n#else\n#define SET(place, value) place = value + SKEW\n#endif\n"
        "typedef struct { global uint *values, *end; } View;\n"
        "kernel void bump(global uint *a) { SET(a[get_global_id(0)], a[get_global_id(0)] * 3 + 1); }\n"
        "kernel void via_memory(global View *v) { for (global uint *p = v->values; p < v->end; p++) SET(*p, *p + 5); "
        "v[1].values = v->end - 1; }\n"
        "kernel void via_value(ulong2 v) { for (ulong p = v.x; p < v.y; p += 4) SET(*(global uint *)p, p - v.x); }\n",
        "");
  return NEW(clCreateKernel, program, name);
}

static void bump(cl_uint *values, size_t count, cl_event after, cl_event *done) {
  cl_kernel kernel = kernel_named("bump");
  TRY(clSetKernelArgSVMPointer(kernel, 0, values));
  TRY(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, &count, NULL, !!after, after ? &after : NULL, done));
}

static void *svm(cl_svm_mem_flags flags, size_t size) {
  void *memory = clSVMAlloc(cl.context, CL_MEM_READ_WRITE | flags, size, 0);
  EXPECT(memory);
  return memory;
}

static cl_uint *fine_values(void) {
  cl_uint *values = svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE);
  count_from(values, COUNT_OF, 1);
  return values;
}

static void coarse_with_pointers(void) {
  cl_uint *values = svm(0, SIZE), host[COUNT_OF];
  View *views = svm(0, 2 * sizeof *views), first = {values + 8, values + COUNT_OF};
  TRY(clEnqueueSVMMemFill(cl.queue, values, &(cl_uint){6}, 4, SIZE, 0, NULL, NULL));
  TRY(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_WRITE, views, 2 * sizeof *views, 0, NULL, NULL));
  views[0] = views[1] = first;
  TRY(clEnqueueSVMUnmap(cl.queue, views, 0, NULL, NULL));
  cl_kernel kernel = kernel_named("via_memory");
  TRY(clSetKernelArgSVMPointer(kernel, 0, views));
  TRY(clSetKernelExecInfo(kernel, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof values, &values));
  run_kernel(cl.queue, kernel, 1);
  bump(values + 16, 16, NULL, NULL);
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, host, views, 2 * sizeof *views, 0, NULL, NULL));
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, host, values, SIZE, 0, NULL, NULL));
  TRY(clEnqueueSVMFree(cl.queue, 2, (void *[]){values, views}, NULL, NULL, 0, NULL, NULL));
  TRY(clFinish(cl.queue));
}

static void buffer_on_svm(void) {
  cl_uint *values = svm(0, SIZE), host[COUNT_OF];
  count_from(host, COUNT_OF, 2);
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, values, host, SIZE, 0, NULL, NULL));
  cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_USE_HOST_PTR, SIZE, values);
  bump(values, COUNT_OF, NULL, NULL);
  read_back(buffer);
}

static void host_writes_between_launches(void) {
  cl_uint *values = fine_values();
  for (int i = 0; i < 3; i++) {
    for (int j = 0; j < 20; j++) bump(values, COUNT_OF, NULL, NULL);
    TRY(clFinish(cl.queue));
    values[70 * i] += 1000;
  }
}

static void host_writes_before_gate_opens(void) {
  cl_uint *values = fine_values();
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  bump(values, COUNT_OF, gate, NULL);
  values[9] = 12345;
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(cl.queue));
}

static void freed_behind_gate(void) {
  cl_uint *values = fine_values(), *results = svm(0, SIZE), host[COUNT_OF];
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  bump(values, COUNT_OF, gate, NULL);
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, results, values, SIZE, 0, NULL, NULL));
  TRY(clEnqueueSVMFree(cl.queue, 1, &(void *){values}, NULL, NULL, 0, NULL, NULL));
  values[9] = 12345;
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, host, results, SIZE, 0, NULL, NULL));
}

// The host fills one half of an allocation while a kernel is at work on the other.
static void host_writes_beside_kernel(void) {
  cl_uint *values = fine_values();
  bump(values, COUNT_OF / 2, NULL, NULL);
  count_from(values + COUNT_OF / 2, COUNT_OF / 2, 900);
  bump(values + COUNT_OF / 2, COUNT_OF / 2, NULL, NULL);
  TRY(clFinish(cl.queue));
}

// The host and a kernel own alternate bytes.
static void host_writes_between_bytes(void) {
  cl_uchar *bytes = (cl_uchar *)fine_values();
  cl_kernel kernel =
      kernel_from(SKEWED "kernel void even(global uchar *a) { a[2 * get_global_id(0)] = 200 + SKEW; }", "even");
  TRY(clSetKernelArgSVMPointer(kernel, 0, bytes));
  run_kernel(cl.queue, kernel, SIZE / 2);
  for (size_t i = 1; i < SIZE; i += 2) bytes[i] = 100;
  TRY(clFinish(cl.queue));
}

// Each launch overwrites half of a word that points into another allocation, as what malloc leaves behind may.
static void half_overwritten_pointers(void) {
  cl_uint *other = fine_values(), *values = fine_values();
  cl_kernel kernel = kernel_from(SKEWED "kernel void set(global uint *a, uint i) { a[i] = 77 + SKEW; }", "set");
  TRY(clSetKernelArgSVMPointer(kernel, 0, values));
  for (int i = 0; i < 2; i++) memcpy(values + 2 * i, &other, sizeof other);
  for (cl_uint i = 0; i < 4; i += 3) {
    ARG(kernel, 1, i);
    run_kernel(cl.queue, kernel, 1);
    TRY(clFinish(cl.queue));
  }
}

// After some waits, only the pages that were written are compared. With -DSTRAY=N, launch N writes where no
// recorded one did. With -DLAZY=N, it does not write at all.
static void few_pages_of_many(void) {
  enum { WORDS = 1 << 20 };
  cl_uint *values = svm(CL_MEM_SVM_FINE_GRAIN_BUFFER, WORDS * sizeof *values);
  count_from(values, WORDS, 1);
  cl_kernel kernel = kernel_from(SKEWED
                                 "kernel void poke(global uint *a, uint i) {\n"
                                 "#ifdef STRAY\n if (i == STRAY) a[900000] = 5;\n#endif\n"
                                 "#ifdef LAZY\n if (i == LAZY) return;\n#endif\n"
                                 "a[i * 5000] += 1 + SKEW; }",
                                 "poke");
  TRY(clSetKernelArgSVMPointer(kernel, 0, values));
  for (cl_uint i = 0; i < 20; i++) {
    values[(i + 1) * 5000] = i;
    ARG(kernel, 1, i);
    run_kernel(cl.queue, kernel, 1);
    TRY(clFinish(cl.queue));
  }
}

static void refused_ranges(void) {
  char *coarse = clSVMAlloc(cl.context, CL_MEM_READ_WRITE, SIZE, 0);
  EXPECT(clEnqueueSVMMemcpy(cl.queue, CL_TRUE, coarse + 4, coarse, 64, 0, NULL, NULL) == CL_MEM_COPY_OVERLAP);
  EXPECT(!clCreateBuffer(cl.context, CL_MEM_USE_HOST_PTR, 2 * SIZE, coarse, NULL));
  mix_and_read(counting_buffer(COUNT_OF, 1));
}

// The host changes one allocation's results while a launch that could reach it is at work on another.
static void double_buffered(void) {
  cl_uint *halves[] = {fine_values(), fine_values()};
  cl_event done, gate = NEW(clCreateUserEvent, cl.context);
  bump(halves[0], 16, NULL, &done);
  memcpy(halves[1] + 64, &halves[0], sizeof halves[0]);
  bump(halves[1], 16, gate, NULL);
  TRY(clWaitForEvents(1, &done));
  halves[0][3] += 5;
  bump(halves[0], 16, NULL, NULL);
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(cl.queue));
}

// As a SYCL runtime works: pointers inside arguments, indirect access, and memory of all three kinds.
static void usm_inside_arguments(void) {
  cl_uint *kinds[] = {NEW(EXT(clHostMemAllocINTEL), cl.context, NULL, SIZE, 0),
                      NEW(EXT(clSharedMemAllocINTEL), cl.context, cl.device, NULL, SIZE, 0),
                      NEW(EXT(clDeviceMemAllocINTEL), cl.context, cl.device, NULL, SIZE, 0)};
  count_from(kinds[0], COUNT_OF, 1);
  TRY(EXT(clEnqueueMemFillINTEL)(cl.queue, kinds[1], &(cl_uint){4}, 4, SIZE, 0, NULL, NULL));
  TRY(EXT(clEnqueueMemcpyINTEL)(cl.queue, CL_FALSE, kinds[2], kinds[0], SIZE, 0, NULL, NULL));
  cl_kernel kernel = kernel_named("via_value");
  for (size_t i = 0; i < COUNT(kinds); i++) {
    for (cl_uint flag = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
         flag <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL; flag++)
      clSetKernelExecInfo(kernel, flag, sizeof(cl_bool), &(cl_bool){CL_TRUE});
    ARG(kernel, 0, ((View){kinds[i] + 1, kinds[i] + COUNT_OF}));
    run_kernel(cl.queue, kernel, 1);
  }
  cl_uint host[COUNT_OF];
  TRY(EXT(clEnqueueMemcpyINTEL)(cl.queue, CL_TRUE, host, kinds[2], SIZE, 0, NULL, NULL));
  for (size_t i = 0; i < COUNT(kinds); i++) TRY(EXT(clMemBlockingFreeINTEL)(cl.context, kinds[i]));
}

SCENARIOS(SCENARIO(coarse_with_pointers), SCENARIO(buffer_on_svm), SCENARIO(double_buffered),
          SCENARIO(host_writes_between_launches), SCENARIO(host_writes_before_gate_opens),
          SCENARIO(host_writes_beside_kernel), SCENARIO(host_writes_between_bytes), SCENARIO(refused_ranges),
          SCENARIO(usm_inside_arguments), SCENARIO(half_overwritten_pointers), SCENARIO(few_pages_of_many),
          SCENARIO(freed_behind_gate))
