// What the sweep's loader layers share. Each includes this once, and defines override.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_icd.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch next, table;

// Replaces entries of table, which starts as a copy of next.
static void override(void);

static cl_int answer(const void *data, size_t length, size_t size, void *value, size_t *size_ret) {
  if (value && size < length) return CL_INVALID_VALUE;
  if (value) memcpy(value, data, length);
  if (size_ret) *size_ret = length;
  return CL_SUCCESS;
}

cl_int clGetLayerInfo(cl_uint name, size_t size, void *value, size_t *size_ret) {
  enum { LAYER_API_VERSION = 0x4240 };
  const cl_uint version = 100;
  return name == LAYER_API_VERSION ? answer(&version, sizeof version, size, value, size_ret) : CL_INVALID_VALUE;
}

cl_int clInitLayer(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_ret,
                   const cl_icd_dispatch **table_ret) {
  const cl_uint known = sizeof table / sizeof(void *);
  *count_ret = count < known ? count : known;
  memcpy(&next, target, *count_ret * sizeof(void *));
  table = next;
  override();
  *table_ret = &table;
  return CL_SUCCESS;
}

cl_int clInitLayerWithProperties(cl_uint count, const cl_icd_dispatch *target, cl_uint *count_ret,
                                 const cl_icd_dispatch **table_ret, const cl_properties *properties) {
  (void)properties;
  return clInitLayer(count, target, count_ret, table_ret);
}

cl_int clDeinitLayer(void) { return CL_SUCCESS; }
