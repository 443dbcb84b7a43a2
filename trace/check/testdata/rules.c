// Each scenario makes one mistake if its argument is "wrong", and is the correct twin otherwise.
#include "cltest.h"

enum { N = 4096, BYTES = N * sizeof(cl_uint) };

static const char source[] =
    "kernel void copy(global uint *in, global uint *out) { out[get_global_id(0)] = in[get_global_id(0)]; }";

static bool wrong;
static cl_uint host[2][N];
static cl_kernel copy;
static cl_mem a, b, c;
static cl_command_queue other;

static cl_mem new_buffer(void) { return NEW(clCreateBuffer, cl.context, 0, BYTES, NULL); }

static void launch(cl_command_queue queue, cl_mem in, cl_mem out, const cl_event *wait, cl_event *event) {
  ARG(copy, 0, in), ARG(copy, 1, out);
  TRY(clEnqueueNDRangeKernel(queue, copy, 1, NULL, (size_t[]){N / 2}, NULL, wait != NULL, wait, event));
}

static void upload(cl_command_queue queue, cl_mem to, const cl_event *wait, cl_event *event) {
  TRY(clEnqueueWriteBuffer(queue, to, CL_FALSE, 0, BYTES, host[0], wait != NULL, wait, event));
}

static void download(cl_command_queue queue, cl_mem from, const cl_event *wait) {
  TRY(clEnqueueReadBuffer(queue, from, CL_FALSE, 0, BYTES, host[1], wait != NULL, wait, NULL));
}

static void finish(void) { TRY(clFinish(cl.queue)), TRY(clFinish(other)); }

static void go_out_of_order(void) {
  TRY(clReleaseCommandQueue(other));
  other = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
}

static void set_up(void) {
  wrong = !strcmp(arguments[0], "wrong");
  copy = kernel_from(source, "copy");
  a = new_buffer(), b = new_buffer(), c = new_buffer();
  other = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
}

static void tear_down(void) {
  finish();
  TRY(clReleaseMemObject(a)), TRY(clReleaseMemObject(b)), TRY(clReleaseMemObject(c)), TRY(clReleaseKernel(copy));
  TRY(clReleaseCommandQueue(other)), TRY(clReleaseCommandQueue(cl.queue)), TRY(clReleaseContext(cl.context));
}

#define RULE(name)                                                 \
  static void name##_body(void);                                   \
  static void name(void) { set_up(), name##_body(), tear_down(); } \
  static void name##_body(void)

RULE(failed_call) { clEnqueueReadBuffer(cl.queue, a, CL_TRUE, wrong, BYTES, host, 0, NULL, NULL); }

RULE(failed_query) { clGetDeviceInfo(cl.device, wrong ? 0x4fff : CL_DEVICE_NAME, BYTES, host, NULL); }

RULE(failed_build) {
  const char *text = wrong ? "kernel void f(void) { undeclared_name++; }" : "kernel void f(void) {}";
  cl_program program = NEW(clCreateProgramWithSource, cl.context, 1, &text, NULL);
  clBuildProgram(program, 0, NULL, "", NULL, NULL);
  TRY(clReleaseProgram(program));
}

RULE(failed_command) {
  cl_event gate = NEW(clCreateUserEvent, cl.context), event;
  launch(cl.queue, a, b, &gate, &event);
  TRY(clSetUserEventStatus(gate, wrong ? CL_OUT_OF_RESOURCES : CL_COMPLETE));
  clFinish(cl.queue);
  TRY(clReleaseEvent(gate)), TRY(clReleaseEvent(event));
}

static void CL_CALLBACK after_build(cl_program program __attribute__((unused)), void *data __attribute__((unused))) {
  if (wrong) _exit(0);
}

RULE(unfinished_call) {
  cl_program program = NEW(clCreateProgramWithSource, cl.context, 1, (const char *[]){source}, NULL);
  TRY(clBuildProgram(program, 0, NULL, "-DOTHER", after_build, NULL));
  TRY(clReleaseProgram(program));
}

RULE(leaked_buffer) {
  for (int i = 0; i < 3; i++) {
    cl_mem buffer = new_buffer();
    TRY(clRetainMemObject(buffer)), TRY(clReleaseMemObject(buffer));
    if (!wrong) TRY(clReleaseMemObject(buffer));
  }
}

RULE(leaked_event) {
  cl_event event;
  launch(cl.queue, a, b, NULL, &event);
  if (!wrong) TRY(clReleaseEvent(event));
}

RULE(leaked_svm) {
  void *memory = clSVMAlloc(cl.context, 0, BYTES, 0);
  if (!wrong) clSVMFree(cl.context, memory);
}

// The gated launch keeps the buffer alive in the driver, so that the mistakes below do not crash.
static void use_released(bool as_argument) {
  cl_mem buffer = new_buffer();
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  launch(cl.queue, a, buffer, &gate, NULL);
  if (wrong) TRY(clReleaseMemObject(buffer));
  if (as_argument) run_kernel(cl.queue, copy, N);
  else download(cl.queue, buffer, NULL);
  if (!wrong) TRY(clReleaseMemObject(buffer));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE)), TRY(clReleaseEvent(gate));
}

RULE(released_buffer) { use_released(false); }

RULE(released_argument) { use_released(true); }

RULE(released_program) {
  cl_program program = program_from(source, "-DOTHER");
  cl_kernel kernel = NEW(clCreateKernel, program, "copy");
  TRY(clReleaseProgram(program));
  if (!wrong) TRY(clGetKernelInfo(kernel, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
  TRY(clGetProgramInfo(program, CL_PROGRAM_NUM_DEVICES, BYTES, host, NULL));
  TRY(clReleaseKernel(kernel));
}

RULE(race_event) {
  cl_event event;
  upload(cl.queue, a, NULL, &event);
  launch(other, a, b, wrong ? NULL : &event, NULL);
  TRY(clReleaseEvent(event));
}

RULE(race_host_wait) {
  launch(cl.queue, a, b, NULL, NULL);
  wrong ? TRY(clFlush(cl.queue)) : TRY(clFinish(cl.queue));
  download(other, b, NULL);
}

RULE(race_poll) {
  cl_event event;
  launch(cl.queue, a, b, NULL, &event);
  for (cl_int status = CL_QUEUED; !wrong && status != CL_COMPLETE; usleep(100))
    TRY(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  download(other, b, NULL);
  TRY(clReleaseEvent(event));
}

RULE(race_barrier) {
  go_out_of_order();
  launch(other, a, b, NULL, NULL);
  TRY((wrong ? clEnqueueMarkerWithWaitList : clEnqueueBarrierWithWaitList)(other, 0, NULL, NULL));
  download(other, b, NULL);
}

RULE(race_marker) {
  cl_event event;
  go_out_of_order();
  launch(other, a, b, NULL, NULL);
  TRY(clEnqueueMarkerWithWaitList(other, 0, NULL, &event));
  download(other, b, wrong ? NULL : &event);
  TRY(clReleaseEvent(event));
}

RULE(race_user_event) {
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  download(other, b, &gate);
  launch(cl.queue, a, b, NULL, NULL);
  if (!wrong) TRY(clFinish(cl.queue));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE)), TRY(clReleaseEvent(gate));
}

RULE(race_shared_input) {
  launch(cl.queue, a, b, NULL, NULL);
  launch(other, wrong ? b : a, c, NULL, NULL);
}

RULE(race_sub_buffer) {
  cl_buffer_region half = {wrong ? 0 : BYTES / 2, BYTES / 2};
  cl_mem part = NEW(clCreateSubBuffer, b, 0, CL_BUFFER_CREATE_TYPE_REGION, &half);
  launch(cl.queue, a, part, NULL, NULL);
  TRY(clEnqueueReadBuffer(other, b, CL_FALSE, 0, BYTES / 2, host[1], 0, NULL, NULL));
  TRY(clReleaseMemObject(part));
}

RULE(race_columns) {
  const size_t zero[3] = {0}, right[3] = {wrong ? 16 : 32}, size[3] = {32, 8, 1};
  TRY(clEnqueueWriteBufferRect(cl.queue, a, CL_FALSE, zero, zero, size, 64, 0, 0, 0, host[0], 0, NULL, NULL));
  TRY(clEnqueueWriteBufferRect(other, a, CL_FALSE, right, zero, size, 64, 0, 0, 0, host[0], 0, NULL, NULL));
}

RULE(race_unmap) {
  void *mapped =
      NEW(clEnqueueMapBuffer, cl.queue, a, CL_TRUE, wrong ? CL_MAP_WRITE : CL_MAP_READ, 0, BYTES, 0, NULL, NULL);
  TRY(clEnqueueUnmapMemObject(cl.queue, a, mapped, 0, NULL, NULL));
  launch(other, a, b, NULL, NULL);
}

RULE(race_svm) {
  cl_uint *memory = clSVMAlloc(cl.context, 0, BYTES, 0);
  TRY(clEnqueueSVMMemFill(cl.queue, memory, host, 4, BYTES / 2, 0, NULL, NULL));
  TRY(clEnqueueSVMMemcpy(other, CL_FALSE, host[1], memory + (wrong ? 0 : N / 2), BYTES / 2, 0, NULL, NULL));
  finish();
  clSVMFree(cl.context, memory);
}

// The twin's kernel overwrites the buffer, so it has to be sent again.
RULE(upload_in_place) {
  for (int i = 0; i < 3; i++) {
    upload(cl.queue, a, NULL, NULL);
    launch(cl.queue, wrong ? a : b, wrong ? b : a, NULL, NULL);
  }
}

RULE(upload_elsewhere) {
  for (cl_uint i = 0; i < 6; i++) TRY(clReleaseMemObject(counting_buffer(N, wrong ? 0 : i)));
}

RULE(rebuild) { TRY(clReleaseProgram(program_from(source, wrong ? "" : "-DOTHER"))); }

RULE(starving_wait) {
  for (int i = 0; i < 10; i++) {
    launch(cl.queue, a, b, NULL, NULL);
    if (wrong) finish();
    usleep(20000);
  }
}

SCENARIOS(SCENARIO(failed_call), SCENARIO(failed_query), SCENARIO(failed_build), SCENARIO(failed_command),
          SCENARIO(unfinished_call), SCENARIO(leaked_buffer), SCENARIO(leaked_event), SCENARIO(leaked_svm),
          SCENARIO(released_buffer), SCENARIO(released_argument), SCENARIO(released_program), SCENARIO(race_event),
          SCENARIO(race_host_wait), SCENARIO(race_poll), SCENARIO(race_barrier), SCENARIO(race_marker),
          SCENARIO(race_user_event), SCENARIO(race_shared_input), SCENARIO(race_sub_buffer), SCENARIO(race_columns),
          SCENARIO(race_unmap), SCENARIO(race_svm), SCENARIO(upload_in_place), SCENARIO(upload_elsewhere),
          SCENARIO(rebuild), SCENARIO(starving_wait))
