// A layer that adds cl_khr_create_command_queue to each device's extensions. PoCL 7.1 has the function but lists it
// only on the platform, and the conformance suite's queue_properties then passes without running.
#include "layer.h"

static cl_int get_device_info(cl_device_id device, cl_device_info name, size_t size, void *value, size_t *size_ret) {
  static const char extension[] = " cl_khr_create_command_queue";
  size_t length;
  if (name != CL_DEVICE_EXTENSIONS || next.clGetDeviceInfo(device, name, 0, NULL, &length))
    return next.clGetDeviceInfo(device, name, size, value, size_ret);
  char *list = malloc(length + sizeof extension);
  cl_int status = list ? next.clGetDeviceInfo(device, name, length, list, NULL) : CL_OUT_OF_HOST_MEMORY;
  if (!status) {
    strcat(list, extension);
    status = answer(list, strlen(list) + 1, size, value, size_ret);
  }
  free(list);
  return status;
}

static void override(void) { table.clGetDeviceInfo = get_device_info; }
