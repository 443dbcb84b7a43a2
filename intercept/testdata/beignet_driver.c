// A driver with the habits of Beignet, Intel's old one, which no runtime that we can install has:
// it knows no CL_QUEUE_PROPERTIES_ARRAY, and binds a buffer to the first device that runs a kernel on it.
// It also refuses profiling on its second device, and exits if asked to do anything else.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// One shape serves every kind of object.
typedef struct Object {
  void **dispatch;
  struct Object *link; // a queue's or a buffer's device, a kernel's buffer
  cl_bitfield flags;
} Object;

static void *dispatch[sizeof(cl_icd_dispatch) / sizeof(void *)];
static Object platform = {dispatch, NULL, 0}, devices[2] = {{dispatch, NULL, 0}, {dispatch, NULL, 0}};

static Object *make(Object *link, cl_bitfield flags, cl_int *status) {
  Object *o = malloc(sizeof *o);
  *o = (Object){dispatch, link, flags};
  if (status) *status = CL_SUCCESS;
  return o;
}

static cl_int answer(const void *from, size_t needed, size_t size, void *value, size_t *size_ret) {
  if (value && size < needed) return CL_INVALID_VALUE;
  if (value) memcpy(value, from, needed);
  if (size_ret) *size_ret = needed;
  return CL_SUCCESS;
}

static cl_int get_platforms(cl_uint count, Object **list, cl_uint *count_ret) {
  if (list && count) *list = &platform;
  if (count_ret) *count_ret = 1;
  return CL_SUCCESS;
}

static cl_int platform_info(Object *o, cl_uint name, size_t size, void *value, size_t *size_ret) {
  const char *text = name == CL_PLATFORM_EXTENSIONS ? "cl_khr_icd"
                     : name == CL_PLATFORM_VERSION  ? "OpenCL 2.0 beignet"
                                                    : "Beignet";
  return o ? answer(text, strlen(text) + 1, size, value, size_ret) : CL_INVALID_PLATFORM;
}

static cl_int get_devices(Object *o, cl_device_type type, cl_uint count, Object **list, cl_uint *count_ret) {
  if (!o || !(type & CL_DEVICE_TYPE_GPU)) return CL_DEVICE_NOT_FOUND;
  for (cl_uint i = 0; list && i < count && i < 2; i++) list[i] = &devices[i];
  if (count_ret) *count_ret = 2;
  return CL_SUCCESS;
}

static cl_int queue_info(Object *queue, cl_uint name, size_t size, void *value, size_t *size_ret) {
  return name == CL_QUEUE_PROPERTIES ? answer(&queue->flags, sizeof queue->flags, size, value, size_ret)
                                     : CL_INVALID_VALUE;
}

static Object *create_queue(Object *context, Object *device, cl_bitfield flags, cl_int *status) {
  if (context && (device == &devices[0] || !(flags & CL_QUEUE_PROFILING_ENABLE))) return make(device, flags, status);
  return *status = CL_INVALID_QUEUE_PROPERTIES, NULL;
}

static Object *create_queue_from_list(Object *context, Object *device, const cl_bitfield *list, cl_int *status) {
  return create_queue(context, device, list && list[0] == CL_QUEUE_PROPERTIES ? list[1] : 0, status);
}

static cl_int set_queue_property(Object *queue, cl_bitfield flags, cl_bool enable, cl_bitfield *old) {
  if (old) *old = queue->flags;
  queue->flags = enable ? queue->flags | flags : queue->flags & ~flags;
  return CL_SUCCESS;
}

#define IGNORED(name) void *name __attribute__((unused))

static Object *create3(IGNORED(a), IGNORED(b), cl_int *status) { return make(NULL, 0, status); }
static Object *create5(IGNORED(a), IGNORED(b), IGNORED(c), IGNORED(d), cl_int *status) { return make(NULL, 0, status); }
static Object *create6(IGNORED(a), IGNORED(b), IGNORED(c), IGNORED(d), IGNORED(e), cl_int *status) {
  return make(NULL, 0, status);
}
static cl_int set_argument(Object *kernel, IGNORED(index), IGNORED(size), Object **value) {
  return kernel->link = *value, CL_SUCCESS;
}

static cl_int run_task(Object *queue, Object *kernel, IGNORED(count), IGNORED(list), Object **event) {
  Object *buffer = kernel->link;
  if (buffer->link && buffer->link != queue->link) return CL_INVALID_OPERATION;
  buffer->link = queue->link;
  if (event) *event = make(queue, 0, NULL);
  return CL_SUCCESS;
}

static cl_int event_info(IGNORED(event), IGNORED(name), size_t size, void *value, size_t *size_ret) {
  return answer(&(cl_int){CL_COMPLETE}, sizeof(cl_int), size, value, size_ret);
}

static cl_int succeed(void) { return CL_SUCCESS; }
static cl_int unknown_query(void) { return CL_INVALID_VALUE; }
static void unexpected(void) { fputs("the driver got a call that the program did not make\n", stderr), exit(9); }

void *clGetExtensionFunctionAddress(const char *name) {
  for (size_t i = 0; i < sizeof dispatch / sizeof *dispatch; i++) dispatch[i] = unexpected;
#define SET(name, function) dispatch[offsetof(cl_icd_dispatch, name) / sizeof(void *)] = function
  SET(clGetPlatformIDs, get_platforms), SET(clGetPlatformInfo, platform_info), SET(clGetDeviceIDs, get_devices);
  SET(clCreateContext, create6), SET(clCreateBuffer, create5), SET(clCreateProgramWithSource, create5),
      SET(clCreateKernel, create3);
  SET(clCreateCommandQueue, create_queue), SET(clCreateCommandQueueWithProperties, create_queue_from_list);
  SET(clGetCommandQueueInfo, queue_info), SET(clSetCommandQueueProperty, set_queue_property);
  SET(clSetKernelArg, set_argument), SET(clEnqueueTask, run_task), SET(clGetEventInfo, event_info);
  SET(clBuildProgram, succeed), SET(clFinish, succeed), SET(clReleaseProgram, succeed), SET(clReleaseEvent, succeed);
  SET(clGetDeviceInfo, unknown_query), SET(clGetContextInfo, unknown_query),
      SET(clGetKernelWorkGroupInfo, unknown_query);
  SET(clGetEventProfilingInfo, unknown_query);
  return !strcmp(name, "clIcdGetPlatformIDsKHR") ? (void *)get_platforms
         : !strcmp(name, "clGetPlatformInfo")    ? (void *)platform_info
                                                 : NULL;
}
