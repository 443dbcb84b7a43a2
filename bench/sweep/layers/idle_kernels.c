// A layer under which every launch succeeds and runs nothing: the sweep's control against false matches.
#include "layer.h"

static cl_int skip_task(cl_command_queue queue, cl_kernel kernel, cl_uint count, const cl_event *waits,
                        cl_event *event) {
  (void)kernel;
  return next.clEnqueueMarkerWithWaitList(queue, count, waits, event);
}

static cl_int skip_range(cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
                         const size_t *global, const size_t *local, cl_uint count, const cl_event *waits,
                         cl_event *event) {
  (void)dimensions, (void)offset, (void)global, (void)local;
  return skip_task(queue, kernel, count, waits, event);
}

static void override(void) {
  table.clEnqueueTask = skip_task;
  table.clEnqueueNDRangeKernel = skip_range;
}
