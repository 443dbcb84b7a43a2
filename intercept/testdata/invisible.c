// Each scenario prints what a program can observe. The output must be the same with and without cltape.
#include "cltest.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

static cl_event marker(cl_command_queue queue, cl_event after) {
  cl_event event;
  TRY(clEnqueueMarkerWithWaitList(queue, after != NULL, after ? &after : NULL, &event));
  return event;
}

// Prints the status, the size and every byte of a buffer that starts out as a pattern.
static void show_query(cl_command_queue queue, cl_command_queue_info name, size_t size) {
  unsigned char value[64];
  size_t needed = 777;
  memset(value, 0xee, sizeof value);
  printf("%#x in %zu: %d,", name, size, clGetCommandQueueInfo(queue, name, size, size ? value : NULL, &needed));
  for (size_t i = 0; i < sizeof value; i++) printf("%02x", value[i]);
  printf(" needs %zu\n", needed);
}

static void queue_properties(void) {
  const cl_queue_properties none[] = {0}, zero[] = {CL_QUEUE_PROPERTIES, 0, 0},
                            timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0},
                            unordered[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0},
                            invalid[] = {0x7777, 1, 0}, *lists[] = {NULL, none, zero, timed, unordered, invalid};
  for (size_t i = 0; i <= COUNT(lists); i++) {
    cl_int status = 0;
    cl_command_queue queue =
        i < COUNT(lists) ? clCreateCommandQueueWithProperties(cl.context, cl.device, lists[i], &status) : cl.queue;
    printf("queue %zu: %d\n", i, status);
    if (status) continue;
    for (size_t size = 0; size <= 64; size = size ? size * 4 : 1) {
      show_query(queue, CL_QUEUE_PROPERTIES, size);
      show_query(queue, CL_QUEUE_PROPERTIES_ARRAY, size);
    }
    cl_event event = marker(queue, NULL);
    TRY(clWaitForEvents(1, &event));
    TRY(clReleaseCommandQueue(queue));
    cl_ulong time = 5;
    status = clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL);
    printf("profiling: %d, %s\n", status, status && time == 5 ? "untouched" : "written");
    TRY(clReleaseEvent(event));
  }
}

static void show_counts(const char *when, cl_event event) {
  cl_uint of_event = 0, of_queue, of_context;
  usleep(100000); // for the driver's threads to drop their own references
  if (event) TRY(clGetEventInfo(event, CL_EVENT_REFERENCE_COUNT, sizeof of_event, &of_event, NULL));
  TRY(clGetCommandQueueInfo(cl.queue, CL_QUEUE_REFERENCE_COUNT, sizeof of_queue, &of_queue, NULL));
  TRY(clGetContextInfo(cl.context, CL_CONTEXT_REFERENCE_COUNT, sizeof of_context, &of_context, NULL));
  printf("%s: event %u, queue %u, context %u\n", when, of_event, of_queue, of_context);
}

static void reference_counts(void) {
  cl_uint values[16];
  cl_mem buffer = counting_buffer(COUNT(values), 0);
  cl_event gate = NEW(clCreateUserEvent, cl.context), read;
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, sizeof values, values, 1, &gate, &read));
  for (int i = 0; i < 5; i++) TRY(clEnqueueCopyBuffer(cl.queue, buffer, buffer, 0, 32, 16, 0, NULL, NULL));
  show_counts("held back", read);
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(cl.queue));
  show_counts("finished", read);
  TRY(clReleaseEvent(read));
  show_counts("released", NULL);
}

static void invalid_arguments(void) {
  char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void *forbidden = pages + 4096, *last_word = pages + 4088;
  mprotect(forbidden, 4096, PROT_NONE);
  memset(last_word, 'x', 8);
  cl_kernel kernel = kernel_from("kernel void k(int n) {}", "k");
  cl_mem buffer = counting_buffer(4, 0);
  cl_int status;
  printf("%d\n", clSetKernelArg(kernel, 9, 4, forbidden));
  printf("%d\n", clSetKernelArg(kernel, 0, (size_t)1 << 50, last_word));
  printf("%d\n", clSetKernelArg(NULL, 0, 64, last_word));
  printf("%d\n", clEnqueueNDRangeKernel(NULL, kernel, 3, last_word, forbidden, NULL, 7, NULL, NULL));
  printf("%d\n", clEnqueueNDRangeKernel(NULL, NULL, -1, NULL, last_word, NULL, -1, forbidden, NULL));
  printf("%d\n", clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, -1, last_word, 0, NULL, NULL));
  printf("%d\n",
         clEnqueueReadBufferRect(cl.queue, buffer, CL_TRUE, NULL, NULL, NULL, 0, 0, 0, 0, pages, 0, NULL, NULL));
  printf("%d\n", clEnqueueFillImage(cl.queue, NULL, forbidden, NULL, NULL, 0, NULL, NULL));
  printf("%d\n", clEnqueueUnmapMemObject(cl.queue, buffer, forbidden, 0, NULL, NULL));
  printf("%d\n", clEnqueueMarker(cl.queue, NULL));
  printf("%d\n", clBuildProgram(NULL, 0, NULL, last_word, NULL, NULL));
  printf("%d\n", clCompileProgram(NULL, 0, NULL, NULL, 2, NULL, last_word, NULL, NULL));
  printf("%p\n", (void *)clCreateKernel(NULL, NULL, NULL));
  clCreateProgramWithSource(cl.context, 1, &(const char *){NULL}, NULL, &status), printf("%d\n", status);
  clCreateBuffer(cl.context, CL_MEM_COPY_HOST_PTR, (size_t)1 << 60, last_word, &status), printf("%d\n", status);
  clCreateCommandQueueWithProperties(NULL, NULL, last_word, &status), printf("%d\n", status);
}

static int called;

static void CL_CALLBACK on_event(cl_event event, cl_int status, void *data) {
  if (status == CL_COMPLETE && data == &called && !clRetainEvent(event))
    __atomic_add_fetch(&called, 1, __ATOMIC_SEQ_CST);
}

static void CL_CALLBACK on_build(cl_program program, void *data) {
  if (data == &called && !clRetainProgram(program)) __atomic_add_fetch(&called, 1, __ATOMIC_SEQ_CST);
}

static void CL_CALLBACK on_destroy(cl_mem gone, void *data) {
  if (gone && data == &called && !clRetainContext(cl.context)) __atomic_add_fetch(&called, 1, __ATOMIC_SEQ_CST);
}

// Each callback makes one clRetain call, inline or on a thread of the driver's.
static void callbacks(void) {
  const char *source = "kernel void k() {}";
  cl_uint values[4];
  TRY(clBuildProgram(NEW(clCreateProgramWithSource, cl.context, 1, &source, NULL), 0, NULL, "", on_build, &called));
  cl_mem buffer = counting_buffer(COUNT(values), 0);
  cl_event gate = NEW(clCreateUserEvent, cl.context), read;
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, sizeof values, values, 1, &gate, &read));
  TRY(clSetMemObjectDestructorCallback(buffer, on_destroy, &called));
  TRY(clReleaseMemObject(buffer));
  TRY(clSetEventCallback(gate, CL_COMPLETE, on_event, &called));
  TRY(clSetEventCallback(read, CL_COMPLETE, on_event, &called));
  TRY(clFlush(cl.queue));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  for (int tries = 0; tries < 10000 && __atomic_load_n(&called, __ATOMIC_SEQ_CST) < 4; tries++) usleep(1000);
  printf("%d callbacks\n", called);
}

static void process_state(void) {
  printf("wait: %d\n", waitpid(-1, NULL, WNOHANG) < 0 ? errno : 0);
  printf("descriptor: %d\n", open("/dev/null", O_RDONLY));
  sigset_t blocked;
  sigprocmask(SIG_BLOCK, NULL, &blocked);
  for (int s = 1; s < 32; s++) {
    struct sigaction action;
    sigaction(s, NULL, &action);
    printf("%d%d", action.sa_handler == SIG_DFL, sigismember(&blocked, s));
  }
  for (int fd = 3; fd < 1024; fd++) close(fd);
  printf("\nafter closing everything: %d\n", clFinish(cl.queue));
}

// This one is for beignet_driver.c.
static void old_driver(void) {
  cl_command_queue other = NEW(clCreateCommandQueueWithProperties, cl.context, cl.devices[1], NULL),
                   listed = NEW(clCreateCommandQueueWithProperties, cl.context, cl.device, NULL);
  show_query(listed, CL_QUEUE_PROPERTIES, 4);
  show_query(listed, CL_QUEUE_PROPERTIES, 16);
  show_query(listed, CL_QUEUE_PROPERTIES_ARRAY, 64);
  for (int step = 0; step < 3; step++) {
    cl_command_queue_properties old;
    TRY(clSetCommandQueueProperty(listed, CL_QUEUE_PROFILING_ENABLE, step == 1, &old));
    printf("was %lu\n", old);
    show_query(listed, CL_QUEUE_PROPERTIES, 8);
  }
  cl_kernel kernel = kernel_from("", "k");
  ARG(kernel, 0, counting_buffer(4, 0));
  printf("first device: %d\n", clEnqueueTask(cl.queue, kernel, 0, NULL, NULL));
  printf("second device: %d\n", clEnqueueTask(other, kernel, 0, NULL, NULL));
  TRY(clFinish(cl.queue));
}

static volatile bool context_gone;
static void CL_CALLBACK on_context_gone(cl_context context, void *unused) {
  (void)context, (void)unused, context_gone = true;
}

// The program lets go of everything while a command runs, and then waits with no further call.
static void context_destructor(void) {
  enum { SIZE = 64 << 20 };
  cl_mem buffer = NEW(clCreateBuffer, cl.context, 0, SIZE, NULL);
  TRY(clSetContextDestructorCallback(cl.context, on_context_gone, NULL));
  for (int i = 0; i < 3; i++) TRY(clEnqueueFillBuffer(cl.queue, buffer, &i, sizeof i, 0, SIZE, 0, NULL, NULL));
  TRY(clReleaseMemObject(buffer));
  TRY(clReleaseCommandQueue(cl.queue));
  TRY(clReleaseContext(cl.context));
  for (int naps = 0; naps < 10000 && !context_gone; naps++) usleep(1000);
  printf("the context is gone: %d\n", context_gone);
}

static volatile bool buffer_gone;
static void CL_CALLBACK on_buffer_gone(cl_mem buffer, void *unused) { (void)buffer, (void)unused, buffer_gone = true; }

static void buffer_destructor(void) {
  static cl_uint values[4];
  cl_mem buffer = counting_buffer(COUNT(values), 0);
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  TRY(clSetMemObjectDestructorCallback(buffer, on_buffer_gone, NULL));
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, sizeof values, values, 1, &gate, NULL));
  TRY(clReleaseMemObject(buffer));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFlush(cl.queue));
  for (int naps = 0; naps < 3000 && !buffer_gone; naps++) usleep(1000);
  printf("the buffer is gone: %d\n", buffer_gone);
}

static void CL_CALLBACK on_any_status(cl_event event, cl_int status, void *unused) {
  (void)event, (void)status, (void)unused;
}

static void early_callbacks(void) {
  cl_uint values[4];
  cl_event gate = NEW(clCreateUserEvent, cl.context), read;
  TRY(clEnqueueReadBuffer(cl.queue, counting_buffer(4, 0), CL_FALSE, 0, sizeof values, values, 1, &gate, &read));
  for (cl_int status = CL_COMPLETE; status <= CL_SUBMITTED; status++)
    TRY(clSetEventCallback(read, status, on_any_status, NULL));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(cl.queue));
  printf("%u\n", values[3]);
}

SCENARIOS(SCENARIO(old_driver), SCENARIO(queue_properties), SCENARIO(reference_counts), SCENARIO(invalid_arguments),
          SCENARIO(callbacks), SCENARIO(process_state), SCENARIO(context_destructor), SCENARIO(buffer_destructor),
          SCENARIO(early_callbacks))
