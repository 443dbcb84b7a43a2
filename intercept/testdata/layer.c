// A loader layer that prints a line for each clGetPlatformIDs, which is the first function in a dispatch table.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int (*next)(unsigned count, void **platforms, unsigned *count_ret);

static int get_platforms(unsigned count, void **platforms, unsigned *count_ret) {
  puts("layer");
  return next(count, platforms, count_ret);
}

int clGetLayerInfo(unsigned name, size_t size, unsigned *version, size_t *size_ret) {
  if (name != 0x4240 || size < sizeof *version) return -30;
  *version = 100;
  if (size_ret) *size_ret = sizeof *version;
  return 0;
}

int clInitLayerWithProperties(unsigned count, void **target, unsigned *count_ret, void ***table_ret, void *properties) {
  (void)properties;
  *table_ret = memcpy(malloc(count * sizeof *target), target, count * sizeof *target);
  *count_ret = count;
  next = target[0];
  **table_ret = get_platforms;
  return 0;
}

// The shim exports the name that this calls.
int clInitLayer(unsigned count, void **target, unsigned *count_ret, void ***table_ret) {
  return clInitLayerWithProperties(count, target, count_ret, table_ret, NULL);
}
