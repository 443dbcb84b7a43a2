// Threads, processes and sizes that test how records are carried and put in order.
#include "cltest.h"

#include <sys/wait.h>

enum { THREADS = 16, ROUNDS = 300 };

static cl_program program;

// Every buffer has a size of its own, and is soon released so that its address goes to another thread.
static void *churn(void *number) {
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_kernel kernel = NEW(clCreateKernel, program, "mark");
  for (size_t round = 0; round < ROUNDS; round++) {
    cl_uint size = 4 * (1 + (size_t)number * ROUNDS + round), result = 0;
    cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_READ_WRITE, size, NULL);
    cl_event read;
    ARG(kernel, 0, buffer);
    ARG(kernel, 1, size);
    run_kernel(queue, kernel, 1);
    TRY(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof result, &result, 0, NULL, &read));
    TRY(round % 2 ? clFinish(queue) : clWaitForEvents(1, &read));
    EXPECT(result == size);
    result = 0;
    TRY(clReleaseEvent(read));
    TRY(clReleaseMemObject(buffer));
  }
  TRY(clReleaseKernel(kernel));
  TRY(clReleaseCommandQueue(queue));
  return NULL;
}

static void threads(void) {
  pthread_t all[THREADS];
  program = program_from("kernel void mark(global uint *a, uint v) { *a = v; }", "");
  churn((void *)THREADS); // the first launch compiles, which some drivers cannot do from many threads
  for (size_t i = 0; i < THREADS; i++) pthread_create(&all[i], NULL, churn, (void *)i);
  for (size_t i = 0; i < THREADS; i++) pthread_join(all[i], NULL);
}

enum { SETTERS = 4, SETS = 150000 };
static cl_kernel common;
static cl_ulong turn;
static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;

// Counts up in a kernel of its own, and now and then in one that all the threads share.
static void *count_up(void *unused) {
  cl_kernel own = NEW(clCreateKernel, program, "k");
  for (cl_ulong i = 0; i < SETS; i++) {
    ARG(own, 0, i);
    if (i < SETS * 3 / 4 || i % 16) continue;
    pthread_mutex_lock(&turn_lock);
    ARG(common, 0, turn++);
    pthread_mutex_unlock(&turn_lock);
  }
  return unused;
}

static void crowd(void) {
  pthread_t all[SETTERS];
  program = program_from("kernel void k(ulong n) {}", "");
  common = NEW(clCreateKernel, program, "k");
  for (size_t i = 0; i < SETTERS; i++) pthread_create(&all[i], NULL, count_up, NULL);
  for (size_t i = 0; i < SETTERS; i++) pthread_join(all[i], NULL);
}

// Arguments on either side of the limits of the shim's short record. The driver refuses the second of each pair.
static void argument_sizes(void) {
  cl_kernel kernel = kernel_from(
      "typedef struct { char c[255]; } A; typedef struct { char c[256]; } B;"
      "kernel void k(char one, A a, B b, local int *none) {}",
      "k");
  const size_t sizes[] = {1, 255, 256, 1024};
  char bytes[256];
  for (size_t i = 0; i < sizeof bytes; i++) bytes[i] = i;
  for (cl_uint i = 0; i < COUNT(sizes); i++) {
    TRY(clSetKernelArg(kernel, i, sizes[i], i < 3 ? bytes : NULL));
    EXPECT(clSetKernelArg(kernel, 100 + i, sizes[i], i < 3 ? bytes : NULL));
  }
  EXPECT(clSetKernelArg(kernel, 1 << 16, 1, bytes) && clSetKernelArg(kernel, 0, 0, bytes));
}

static void *flush_once(void *unused) { return TRY(clFlush(cl.queue)), unused; }

// More threads than there are rings, but one after another.
static void short_threads(void) {
  for (int i = 0; i < 5000; i++) {
    pthread_t thread;
    pthread_create(&thread, NULL, flush_once, NULL);
    pthread_join(thread, NULL);
  }
}

// One argument that is larger than a ring can take at once, between calls that fill the ring many times.
static void large_records(void) {
  enum { EVENTS = 300000 };
  cl_kernel kernel = kernel_from("kernel void k(ulong n) {}", "k");
  cl_event done = NEW(clCreateUserEvent, cl.context), *list = malloc(EVENTS * sizeof *list);
  TRY(clSetUserEventStatus(done, CL_COMPLETE));
  for (int i = 0; i < EVENTS; i++) list[i] = done;
  for (cl_ulong i = 0; i < 2 * EVENTS; i++) {
    ARG(kernel, 0, i);
    if (i == EVENTS) TRY(clWaitForEvents(EVENTS, list));
  }
}

static void forks(void) {
  for (int uses_opencl = 0; uses_opencl < 2; uses_opencl++) {
    pid_t child = fork();
    if (!child) exit(uses_opencl ? clRetainContext(cl.context) : 0);
    int status;
    EXPECT(waitpid(child, &status, 0) == child && status == 0);
  }
  TRY(clFinish(cl.queue));
}

static void execs(void) { execl("/proc/self/exe", "order", "at_exit", NULL); }

static void flush(void) { TRY(clFlush(cl.queue)); }
static bool leaving;
__attribute__((destructor)) static void destroy(void) {
  if (leaving) flush();
}

static void at_exit(void) { leaving = true, atexit(flush); }

static void *finish(void *unused) { return clFinish(cl.queue), unused; }

static void blocked_for_ever(void) {
  cl_event never = NEW(clCreateUserEvent, cl.context);
  pthread_t thread;
  TRY(clEnqueueMarkerWithWaitList(cl.queue, 1, &never, NULL));
  pthread_create(&thread, NULL, finish, NULL);
  usleep(500000);
  _exit(0);
}

SCENARIOS(SCENARIO(threads), SCENARIO(crowd), SCENARIO(argument_sizes), SCENARIO(short_threads),
          SCENARIO(large_records), SCENARIO(forks), SCENARIO(execs), SCENARIO(at_exit), SCENARIO(blocked_for_ever))
