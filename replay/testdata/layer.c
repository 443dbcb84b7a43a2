// A loader layer that gives a real driver the limits and faults that none here has. The tests and the conformance
// sweep select one with QUIRK:
//   coarse     the device has only coarse-grained SVM, as NVIDIA's do
//   khr_queue  the device lists cl_khr_create_command_queue, which PoCL 7.1 has but lists only on the platform
//   refuse     the second launch fails, as on Beignet's second device
//   tire       the 500th launch fails
//   idle       no launch runs
//   flaky      one launch, which makes the file QUIRK_FILE, runs only half of its work-items
//   drowsy     the third launch does not run
//   one_row    launches run only their first row
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch next, own;

static int quirk(const char *name) { return getenv("QUIRK") && !strcmp(getenv("QUIRK"), name); }

static cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_ret) {
  if (value && size < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size_ret) *size_ret = length;
  return CL_SUCCESS;
}

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
  if (name == CL_DEVICE_SVM_CAPABILITIES && quirk("coarse")) {
    const cl_device_svm_capabilities coarse = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
    return answer(&coarse, sizeof coarse, size, value, size_ret);
  }
  if (name == CL_DEVICE_EXTENSIONS && quirk("khr_queue")) {
    char list[1 << 14] = "cl_khr_create_command_queue ";
    cl_int status = next.clGetDeviceInfo(device, name, sizeof list - strlen(list), list + strlen(list), NULL);
    return status ? status : answer(list, strlen(list) + 1, size, value, size_ret);
  }
  return next.clGetDeviceInfo(device, name, size, value, size_ret);
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t *offset, const size_t *global,
                     const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
  static int launches;
  size_t fewer[2];
  launches++;
  if ((quirk("refuse") && launches == 2) || (quirk("tire") && launches == 500)) return CL_INVALID_OPERATION;
  if (quirk("idle") || (quirk("drowsy") && launches == 3))
    return next.clEnqueueMarkerWithWaitList(queue, count, waits, event);
  if (quirk("one_row") && dims == 2) fewer[0] = *global, fewer[1] = 1, global = fewer;
  if (quirk("flaky") && open(getenv("QUIRK_FILE"), O_CREAT | O_EXCL, 0600) >= 0) fewer[0] = *global / 2, global = fewer;
  return next.clEnqueueNDRangeKernel(queue, kernel, dims, offset, global, local, count, waits, event);
}

static cl_int task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *waits, cl_event *event) {
  if (quirk("idle")) return next.clEnqueueMarkerWithWaitList(queue, count, waits, event);
  return next.clEnqueueTask(queue, kernel, count, waits, event);
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
  enum { LAYER_API_VERSION = 0x4240 };
  const cl_uint version = 100;
  return name == LAYER_API_VERSION ? answer(&version, sizeof version, size, value, size_ret) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *table, cl_uint *count_ret, const cl_icd_dispatch **table_ret) {
  *count_ret = count < sizeof next / sizeof(void *) ? count : sizeof next / sizeof(void *);
  memcpy(&next, table, *count_ret * sizeof(void *));
  own = next;
  own.clGetDeviceInfo = device_info;
  own.clEnqueueNDRangeKernel = launch;
  own.clEnqueueTask = task;
  *table_ret = &own;
  return CL_SUCCESS;
}

// The Khronos loader drops a layer that lacks these two.
cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *table, cl_uint *count_ret,
                                 const cl_icd_dispatch **table_ret, const cl_properties *properties) {
  (void)properties;
  return clInitLayer(count, table, count_ret, table_ret);
}

cl_int clDeinitLayer(void) { return CL_SUCCESS; }
