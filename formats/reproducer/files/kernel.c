// Sets arguments and launches kernels.
#include "internal.h"

// Of Intel's unified shared memory.
enum { INDIRECT_HOST_ACCESS = 0x4200, INDIRECT_DEVICE_ACCESS, INDIRECT_SHARED_ACCESS };
typedef cl_int SetPointer(cl_kernel, cl_uint, const void *);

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
