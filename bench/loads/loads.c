// The loads that bench times. Each takes a number of operations, and prints how many nanoseconds they
// took and the process's peak memory in KiB.
#include "cltest.h"

#include <time.h>

static const char source[] = "kernel void tiny(global uint *a, uint i, uint v) { a[i & 63] = v; }";

static uint64_t count, began;

static uint64_t nanoseconds(void) {
  struct timespec t;
  clock_gettime(CLOCK_MONOTONIC, &t);
  return t.tv_sec * UINT64_C(1000000000) + t.tv_nsec;
}

static void begin(void) {
  count = strtoull(arguments[0], NULL, 10);
  began = nanoseconds();
}

static void end(void) {
  uint64_t took = nanoseconds() - began;
  long peak = 0;
  char line[256];
  FILE *status = fopen("/proc/self/status", "r");
  while (fgets(line, sizeof line, status)) sscanf(line, "VmHWM: %ld", &peak);
  printf("result %lu %ld\n", took, peak);
}

typedef struct {
  cl_kernel kernel;
  cl_mem buffer;
} Tiny;

static void set_all(Tiny t, cl_uint i) {
  ARG(t.kernel, 0, t.buffer);
  ARG(t.kernel, 1, i);
  ARG(t.kernel, 2, i * 3);
}

// The first launch compiles, so it is not timed.
static Tiny warm_kernel(void) {
  Tiny t = {kernel_from(source, "tiny"), counting_buffer(64, 0)};
  set_all(t, 0);
  run_kernel(cl.queue, t.kernel, 1);
  TRY(clFinish(cl.queue));
  return t;
}

static void *set_many(void *tiny) {
  for (uint64_t i = 0; i < count / 3; i++) set_all(*(Tiny *)tiny, i);
  return NULL;
}

static void setarg(void) {
  Tiny t = warm_kernel();
  begin();
  set_many(&t);
  end();
}

// Each thread makes the given number of calls.
static void setarg_threads(void) {
  Tiny tiny[8];
  pthread_t threads[COUNT(tiny)];
  for (size_t i = 0; i < COUNT(tiny); i++) tiny[i] = warm_kernel();
  begin();
  for (size_t i = 0; i < COUNT(tiny); i++) pthread_create(&threads[i], NULL, set_many, &tiny[i]);
  for (size_t i = 0; i < COUNT(tiny); i++) pthread_join(threads[i], NULL);
  end();
}

// Calls of five kinds that cost the driver as little, of which only one has a short cut in the recorder.
static void cheap_calls(void) {
  Tiny t = warm_kernel();
  cl_kernel scratch = kernel_from("kernel void scratch(local int *a) {}", "scratch");
  size_t answer;
  begin();
  for (uint64_t i = 0; i < count / 5; i++) {
    TRY(clRetainMemObject(t.buffer));
    TRY(clGetMemObjectInfo(t.buffer, CL_MEM_SIZE, sizeof answer, &answer, NULL));
    TRY(clSetKernelArg(scratch, 0, 4 + i % 256 * 4, NULL));
    TRY(clGetDeviceInfo(cl.device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof answer, &answer, NULL));
    TRY(clReleaseMemObject(t.buffer));
  }
  end();
}

enum { BATCH = 1000 };

// With events, it does by itself what a profiler must: the floor for timing every launch.
static void launch_many(Tiny t, cl_command_queue queue, cl_event *events) {
  const size_t one = 1;
  for (uint64_t done = 0, batch; done < count; done += batch) {
    batch = count - done < BATCH ? count - done : BATCH;
    for (uint64_t i = 0; i < batch; i++) {
      set_all(t, done + i);
      TRY(clEnqueueNDRangeKernel(queue, t.kernel, 1, NULL, &one, NULL, 0, NULL, events ? &events[i] : NULL));
    }
    TRY(clFinish(queue));
    for (uint64_t i = 0, time; events && i < batch; i++) {
      for (int stage = CL_PROFILING_COMMAND_QUEUED; stage <= CL_PROFILING_COMMAND_END; stage++)
        TRY(clGetEventProfilingInfo(events[i], stage, sizeof time, &time, NULL));
      TRY(clReleaseEvent(events[i]));
    }
  }
}

// Launches from under this many frames.
__attribute__((noinline)) static void descend(int frames, Tiny t) {
  volatile char used[200];
  used[0] = frames;
  if (frames) descend(frames - 1, t);
  else launch_many(t, cl.queue, NULL);
  used[1] = used[0];
}

static void launch(void) {
  Tiny t = warm_kernel();
  begin();
  descend(15, t); // with main and the C library, 20 frames
  end();
}

static void launch_timed(void) {
  static cl_event events[BATCH];
  Tiny t = warm_kernel();
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_PROFILING_ENABLE);
  begin();
  launch_many(t, queue, events);
  end();
}

// A write, a launch and a read, each waiting for the event of the one before, as array libraries make them.
static void round_trip(void) {
  static cl_uint sent[BATCH][64], received[BATCH][64];
  const size_t one = 1;
  Tiny t = warm_kernel();
  begin();
  for (uint64_t i = 0; i < count; i++) {
    cl_event done[3];
    sent[i % BATCH][0] = i;
    TRY(clEnqueueWriteBuffer(cl.queue, t.buffer, CL_FALSE, 0, sizeof *sent, sent[i % BATCH], 0, NULL, &done[0]));
    set_all(t, i);
    TRY(clEnqueueNDRangeKernel(cl.queue, t.kernel, 1, NULL, &one, NULL, 1, &done[0], &done[1]));
    TRY(clEnqueueReadBuffer(cl.queue, t.buffer, CL_FALSE, 0, sizeof *sent, received[i % BATCH], 1, &done[1], &done[2]));
    if (i % BATCH == BATCH - 1 || i == count - 1) TRY(clWaitForEvents(1, &done[2]));
    for (size_t e = 0; e < COUNT(done); e++) TRY(clReleaseEvent(done[e]));
  }
  end();
}

enum { UPLOAD = 32 << 20 };

static uint64_t *noise(void) {
  uint64_t *data = malloc(UPLOAD), state = 88172645463325252;
  for (size_t i = 0; i < UPLOAD / 8; i++) state ^= state << 13, state ^= state >> 7, data[i] = state ^= state << 17;
  return data;
}

// One word in every 4 KiB makes each upload new to a recorder, at no cost to the load.
static void renew(uint64_t *data) {
  for (size_t i = 0; i < UPLOAD / 8; i += 512) data[i]++;
}

static void upload(bool fresh) {
  uint64_t *data = noise();
  cl_mem buffer = NEW(clCreateBuffer, cl.context, CL_MEM_COPY_HOST_PTR, UPLOAD, data);
  begin();
  for (uint64_t i = 0; i < count; i++) {
    if (fresh) renew(data);
    TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, UPLOAD, data, 0, NULL, NULL));
  }
  end();
}

static void upload_new(void) { upload(true); }
static void upload_same(void) { upload(false); }

// The same bytes as upload_new, written straight to a file in the working folder.
static void plain_write(void) {
  uint64_t *data = noise();
  FILE *file = fopen("plain", "w");
  begin();
  for (uint64_t i = 0; i < count; i++) renew(data), EXPECT(fwrite(data, UPLOAD, 1, file) == 1);
  EXPECT(!fclose(file));
  end();
  unlink("plain");
}

// Each launch is waited for, while 1 GiB of memory that the host wrote long ago is shared with the device.
static void shared_memory(void) {
  enum { SIZE = 1 << 30 };
  clSharedMemAllocINTEL_fn usm = clGetExtensionFunctionAddressForPlatform(cl.platform, "clSharedMemAllocINTEL");
  void *memory = usm ? NEW(usm, cl.context, cl.device, NULL, SIZE, 0)
                     : clSVMAlloc(cl.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, SIZE, 0);
  if (!memory) FAIL("this device shares no memory with the host");
  memset(memory, 1, SIZE);
  Tiny t = warm_kernel();
  TRY((usm ? EXT(clSetKernelArgMemPointerINTEL) : clSetKernelArgSVMPointer)(t.kernel, 0, memory));
  begin();
  for (cl_uint i = 0; i < count; i++) {
    ARG(t.kernel, 2, i);
    run_kernel(cl.queue, t.kernel, 1);
    TRY(clFinish(cl.queue));
  }
  end();
}

static void nothing(void) { begin(), end(); }

SCENARIOS(SCENARIO(setarg), SCENARIO(setarg_threads), SCENARIO(cheap_calls), SCENARIO(round_trip), SCENARIO(launch),
          SCENARIO(launch_timed), SCENARIO(upload_new), SCENARIO(upload_same), SCENARIO(plain_write),
          SCENARIO(shared_memory), SCENARIO(nothing))
