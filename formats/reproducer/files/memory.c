// Makes, fills and reads buffers, images and allocations.
#include "internal.h"

Memory *allocations;

typedef void *HostAlloc(cl_context, const void *, size_t, cl_uint, cl_int *);
typedef void *DeviceAlloc(cl_context, cl_device_id, const void *, size_t, cl_uint, cl_int *);
typedef cl_int Free(cl_context, void *);
typedef cl_int Copy(cl_command_queue, cl_bool, void *, const void *, size_t, cl_uint, const cl_event *, cl_event *);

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

void relocate(unsigned char *data, size_t size, size_t offset) {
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

void read_memory(Memory *m, size_t offset, unsigned char *data, size_t size) {
  if (m->pointer) copy_shared(m, data, m->pointer + offset, size);
  else if (m->region[0])
    CALL(clEnqueueReadImage, queue, m->object, CL_TRUE, SIZES(0, 0, 0), m->region, 0, 0, data, 0, NULL, NULL);
  else CALL(clEnqueueReadBuffer, queue, m->object, CL_TRUE, offset, size, data, 0, NULL, NULL);
}
