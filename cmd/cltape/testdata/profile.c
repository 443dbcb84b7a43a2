// Loads for the tests of report and export.
#include "cltest.h"

static const char source[] =
    "#define SPIN(name) kernel void name(global uint *data, int rounds) {"
    "  uint v = data[get_global_id(0)];"
    "  for (int i = 0; i < rounds; i++) v = (v ^ v >> 15) * 2246822519u + 1;"
    "  data[get_global_id(0)] = v; }\n"
    "SPIN(brief) SPIN(lengthy) SPIN(erratic)";

enum { BRIEF, LENGTHY, ERRATIC, KERNELS };
static const char *const names[KERNELS] = {"brief", "lengthy", "erratic"};
static cl_kernel kernels[KERNELS];
static cl_mem buffer;

static void make_kernels(void) {
  cl_program program = program_from(source, "");
  buffer = counting_buffer(1, 1);
  for (int k = 0; k < KERNELS; k++) {
    kernels[k] = NEW(clCreateKernel, program, names[k]);
    ARG(kernels[k], 0, buffer);
  }
}

static void spin(cl_command_queue queue, int kernel, int rounds, cl_event *after, cl_event *event) {
  const size_t items = 1;
  ARG(kernels[kernel], 1, rounds);
  TRY(clEnqueueNDRangeKernel(queue, kernels[kernel], 1, NULL, &items, NULL, after != NULL, after, event));
}

// Uses two queues, wait lists and each way to wait, and prints each launch's kernel and nanoseconds.
static void measured(void) {
  enum { ROUNDS = 300 };
  static cl_event events[ROUNDS][KERNELS];
  make_kernels();
  cl_command_queue ordered = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE);
  cl_command_queue unordered = NEW(clCreateCommandQueue, cl.context, cl.device,
                                   CL_QUEUE_PROFILING_ENABLE | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  for (int round = 0; round < ROUNDS; round++) {
    cl_event *e = events[round];
    cl_uint value;
    spin(ordered, BRIEF, 10, NULL, &e[BRIEF]);
    TRY(clFlush(ordered));
    spin(unordered, LENGTHY, 50000, &e[BRIEF], &e[LENGTHY]);
    spin(unordered, ERRATIC, round % 7 * 5000, &e[BRIEF], &e[ERRATIC]);
    if (round % 5 == 1) TRY(clWaitForEvents(KERNELS, e));
    if (round % 5 == 2) TRY(clEnqueueReadBuffer(ordered, buffer, CL_TRUE, 0, sizeof value, &value, 0, NULL, NULL));
    if (round % 5 == 4) TRY(clFinish(ordered) | clFinish(unordered));
  }
  for (int round = 0; round < ROUNDS; round++) {
    for (int k = 0; k < KERNELS; k++) {
      cl_ulong start, end;
      TRY(clGetEventProfilingInfo(events[round][k], CL_PROFILING_COMMAND_START, sizeof start, &start, NULL));
      TRY(clGetEventProfilingInfo(events[round][k], CL_PROFILING_COMMAND_END, sizeof end, &end, NULL));
      printf("%s %lu\n", names[k], (unsigned long)(end - start));
    }
  }
}

// Launches a short kernel, a long one, and one that is short but for once in a few hundred times.
static void mix(void) {
  make_kernels();
  for (int i = 0, count = atoi(arguments[0]); i < count; i++) {
    spin(cl.queue, BRIEF, 2000, NULL, NULL);
    spin(cl.queue, ERRATIC, rand() % 300 ? 2000 : 500000, NULL, NULL);
    if (i % 200 == 0) spin(cl.queue, LENGTHY, 500000, NULL, NULL);
    if (i % 100 == 99) TRY(clFinish(cl.queue));
  }
  TRY(clFinish(cl.queue));
}

// Gives the last of four ranks many times the work of the others.
static void ranks(void) {
  make_kernels();
  for (int i = 0; i < 10; i++)
    spin(cl.queue, LENGTHY, atoi(getenv("OMPI_COMM_WORLD_RANK")) == 3 ? 10000000 : 10000, NULL, NULL);
  TRY(clFinish(cl.queue));
}

static void idle(void) {}

SCENARIOS(SCENARIO(measured), SCENARIO(mix), SCENARIO(ranks), SCENARIO(idle))
