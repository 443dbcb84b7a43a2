// Programs whose runs differ in timing, addresses and leftovers, and in results only by the argument.
#include "cltest.h"

enum { N = 1024, BYTES = N * sizeof(cl_uint), WORKERS = 4 };

static const char source[] =
    "kernel void start(global uint *v) { v[get_global_id(0)] *= 3; }\n"
    "kernel void add(global uint *v, uint n) { if (get_global_id(0) >= 10) v[get_global_id(0)] += n + SKEW; }\n"
    "kernel void set(global uint *v, uint n) { v[get_global_id(0)] = get_global_id(0) + n + SKEW; }\n"
    "kernel void follow(global ulong *v, uint n) { *(global ulong *)v[0] = n + SKEW; }\n";

static cl_program program;

static cl_kernel kernel_named(const char *name) {
  if (!program) {
    char text[sizeof source + 64];
    snprintf(text, sizeof text, "#ifndef SKEW\n#define SKEW 0\n#endif\n%s", source);
    program = program_from(text, "");
  }
  return NEW(clCreateKernel, program, name);
}

static cl_uint amount(void) { return atoi(arguments[0]); }

static void *compute(void *first) {
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_kernel start = kernel_named("start"), add = kernel_named("add");
  cl_mem buffer = counting_buffer(N, (uintptr_t)first);
  cl_uint result[N];
  cl_event event;
  ARG(start, 0, buffer), ARG(add, 0, buffer), ARG(add, 1, amount());
  run_kernel(queue, start, N), run_kernel(queue, add, N);
  TRY(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, BYTES, result, 0, NULL, &event));
  TRY(clFlush(queue));
  for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(50))
    TRY(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  return NULL;
}

static void polls(void) { compute(0); }

// The second argument says which worker goes first.
static void threads(void) {
  kernel_named("add");
  for (uintptr_t i = 0; i < WORKERS; i++) {
    pthread_t thread;
    EXPECT(!pthread_create(&thread, NULL, compute, (void *)((i + atoi(arguments[1])) % WORKERS)));
    EXPECT(!pthread_join(thread, NULL));
  }
}

static void leftovers(void) {
  for (int i = 0; i < 2; i++) {
    cl_mem buffer = NEW(clCreateBuffer, cl.context, 0, BYTES, NULL);
    const cl_uint pattern = i ? amount() : (cl_uint)getpid();
    cl_uint result[N];
    TRY(clEnqueueFillBuffer(cl.queue, buffer, &pattern, sizeof pattern, 0, i ? BYTES / 2 : BYTES, 0, NULL, NULL));
    if (i) TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, BYTES, result, 0, NULL, NULL));
    TRY(clFinish(cl.queue)), TRY(clReleaseMemObject(buffer));
  }
}

// The kernel writes half of a new buffer, and the program reads it all.
static void half_written(void) {
  cl_kernel set = kernel_named("set");
  cl_mem buffer = NEW(clCreateBuffer, cl.context, 0, BYTES, NULL);
  cl_uint result[N];
  ARG(set, 0, buffer), ARG(set, 1, amount());
  run_kernel(cl.queue, set, N / 2);
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, BYTES, result, 0, NULL, NULL));
}

static void pointers_in(cl_svm_mem_flags flags) {
  cl_kernel follow = kernel_named("follow");
  cl_ulong *memory = clSVMAlloc(cl.context, flags, BYTES, 0);
  TRY(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_WRITE, memory, BYTES, 0, NULL, NULL));
  memset(memory, 0, BYTES);
  memory[0] = (uintptr_t)&memory[5];
  TRY(clEnqueueSVMUnmap(cl.queue, memory, 0, NULL, NULL));
  TRY(clSetKernelArgSVMPointer(follow, 0, memory)), ARG(follow, 1, amount());
  run_kernel(cl.queue, follow, 1);
  TRY(clEnqueueSVMMap(cl.queue, CL_TRUE, CL_MAP_READ, memory, BYTES, 0, NULL, NULL));
  EXPECT(memory[5] == amount());
}

static void coarse_pointers(void) { pointers_in(0); }

static void shared_pointers(void) { pointers_in(CL_MEM_SVM_FINE_GRAIN_BUFFER); }

SCENARIOS(SCENARIO(polls), SCENARIO(threads), SCENARIO(leftovers), SCENARIO(half_written), SCENARIO(coarse_pointers),
          SCENARIO(shared_pointers))
