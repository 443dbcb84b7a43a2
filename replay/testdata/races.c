// Programs whose results depend on timing. With -DSKEW=1 only the kernels that have no race go wrong.
#include "scenario.h"

static const char source[] = SKEWED
    "#define I get_global_id(0)\n"
    "kernel void draw(global uint *a, global uint *next) { a[I] = atomic_inc(next) + (uint)(ulong)a; }\n"
    "kernel void slow(volatile global uint *a) { for (int i = 0; i < 50000000; i++) *a = *a * 3 + 1; }\n"
    "kernel void from(global uint *a, uint first) { a[first + I] *= 3; }\n"
    "kernel void tally(global uint *a, global uint *bins) { atomic_add(bins + a[I] % 4, 1 + SKEW); }\n";

static void run_on(const char *name, cl_mem first, cl_mem second) {
  cl_kernel kernel = kernel_from(source, name);
  ARG(kernel, 0, first);
  ARG(kernel, 1, second);
  run_kernel(cl.queue, kernel, COUNT_OF);
}

// A buffer's address differs in each process, as the order of the tickets does, but dependably.
static void tickets(void) {
  cl_mem drawn = empty_buffer(SIZE), copy = empty_buffer(SIZE), bins = counting_buffer(4, 0);
  run_on("draw", drawn, counting_buffer(1, 0));
  TRY(clEnqueueCopyBuffer(cl.queue, drawn, copy, 0, 0, SIZE, 0, NULL, NULL));
  mix(copy, 1), read_back(copy);
  run_on("tally", counting_buffer(COUNT_OF, 0), bins), read_back(bins);
}

// Only a wait that no replay makes lets the launch that was enqueued second end first, behind its slow one.
static void overtaken(void) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1), other = counting_buffer(COUNT_OF, 2);
  cl_command_queue second = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  cl_kernel slow = kernel_from(source, "slow");
  mix_and_read(other);
  mix_after(cl.queue, buffer, 1, gate);
  ARG(slow, 0, other);
  run_kernel(second, slow, 1);
  mix_after(second, buffer, 2, NULL);
  UNSEEN(clFinish, second);
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(second));
  read_back(buffer);
}

// Nothing orders the launches, but each keeps to its own half.
static void halves(void) {
  cl_command_queue queues[] = {cl.queue, NEW(clCreateCommandQueue, cl.context, cl.device, 0)};
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_kernel kernel = kernel_from(source, "from");
  ARG(kernel, 0, buffer);
  for (cl_uint i = 0; i < 2; i++) {
    ARG(kernel, 1, i * COUNT_OF / 2);
    run_kernel(queues[i], kernel, COUNT_OF / 2);
    UNSEEN(clFinish, queues[i]);
  }
  TRY(clFinish(queues[1]));
  read_back(buffer);
}

SCENARIOS(SCENARIO(halves), SCENARIO(tickets), SCENARIO(overtaken))
