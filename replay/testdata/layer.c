// A loader layer that gives a real driver the limits and faults that none here has. QUIRK selects one:
//   coarse   the device has only coarse-grained SVM, as NVIDIA's do
//   refuse   the second launch fails, as on Beignet's second device
//   tire     the 500th launch fails
//   idle     no launch runs
//   flaky    one launch, which makes the file QUIRK_FILE, runs only half of its work-items
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch next, own;

static int quirk(const char *name) { return getenv("QUIRK") && !strcmp(getenv("QUIRK"), name); }

static cl_int device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
  cl_int status = next.clGetDeviceInfo(device, name, size, value, size_ret);
  if (!status && value && name == CL_DEVICE_SVM_CAPABILITIES && quirk("coarse"))
    *(cl_device_svm_capabilities *)value = CL_DEVICE_SVM_COARSE_GRAIN_BUFFER;
  return status;
}

static cl_int launch(cl_command_queue queue, cl_kernel kernel, cl_uint dims, const size_t *offset, const size_t *global,
                     const size_t *local, cl_uint count, const cl_event *waits, cl_event *event) {
  static int launches;
  launches++;
  if ((quirk("refuse") && launches == 2) || (quirk("tire") && launches == 500)) return CL_INVALID_OPERATION;
  if (quirk("idle")) return next.clEnqueueMarkerWithWaitList(queue, count, waits, event);
  size_t half = global[0] / 2;
  if (quirk("flaky") && open(getenv("QUIRK_FILE"), O_CREAT | O_EXCL, 0600) >= 0) global = &half;
  return next.clEnqueueNDRangeKernel(queue, kernel, dims, offset, global, local, count, waits, event);
}

cl_int clGetLayerInfo(cl_uint name, size_t size, cl_uint *value, size_t *size_ret) {
  enum { API_VERSION = 0x4240, VERSION_100 = 100 };
  if (name != API_VERSION || (value && size < sizeof *value)) return CL_INVALID_VALUE;
  if (value) *value = VERSION_100;
  if (size_ret) *size_ret = sizeof *value;
  return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *table, cl_uint *count_ret, const cl_icd_dispatch **table_ret) {
  *count_ret = count < sizeof next / sizeof(void *) ? count : sizeof next / sizeof(void *);
  memcpy(&next, table, *count_ret * sizeof(void *));
  own = next;
  own.clGetDeviceInfo = device_info;
  own.clEnqueueNDRangeKernel = launch;
  *table_ret = &own;
  return CL_SUCCESS;
}
