// Memory that changes with no call to carry it, or is gone soon after the program learns of a result.
#include "cltest.h"

#include <sys/mman.h>

enum { N = 1024 };

static void *fresh_page(void) { return mmap(NULL, 4 * N, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0); }

static volatile bool unmapped;
static void CL_CALLBACK unmap_page(cl_event event, cl_int status, void *page) {
  (void)event, (void)status;
  unmapped = !munmap(page, 4 * N);
}

// Read number i delivers the values from 1000 * i on, and its destination is unmapped at the first chance.
static void freed_destinations(void) {
  for (cl_uint way = 0; way < 6; way++) {
    cl_uint *page = fresh_page(), other;
    cl_event read;
    cl_int status;
    cl_mem buffer = counting_buffer(N, 1000 * way);
    TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, 4 * N, page, 0, NULL, &read));
    TRY(clFlush(cl.queue));
    if (way == 0) TRY(clFinish(cl.queue));
    if (way == 1) TRY(clWaitForEvents(1, &read));
    if (way == 2) TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, 4, &other, 0, NULL, NULL));
    if (way == 3) TRY(clEnqueueMarker(cl.queue, &read)), TRY(clFlush(cl.queue));
    if (way == 3 || way == 4) do
        TRY(clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
      while (status != CL_COMPLETE);
    if (way == 5) TRY(clSetEventCallback(read, CL_COMPLETE, unmap_page, page));
    else unmap_page(NULL, 0, page);
    while (!unmapped) usleep(100);
    unmapped = false;
  }
}

// Write number i gets the value 7 + i only just before its own gate opens.
static void late_sources(void) {
  cl_uint sources[50] = {0};
  cl_event gates[COUNT(sources)];
  cl_mem buffer = counting_buffer(N, 0);
  for (size_t i = 0; i < COUNT(sources); i++) {
    gates[i] = NEW(clCreateUserEvent, cl.context);
    TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 4 * i, 4, &sources[i], 1, &gates[i], NULL));
  }
  for (size_t i = 0; i < COUNT(sources); i++) {
    sources[i] = 7 + i;
    TRY(clSetUserEventStatus(gates[i], CL_COMPLETE));
    TRY(clFlush(cl.queue));
  }
  TRY(clFinish(cl.queue));
}

// Read number i delivers 1000 * i. The gates open last first, and each destination is unmapped at once.
static void unordered_gates(void) {
  enum { READS = 20 };
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_event gates[READS], reads[READS];
  void *pages[READS];
  for (int i = 0; i < READS; i++) {
    gates[i] = NEW(clCreateUserEvent, cl.context), pages[i] = fresh_page();
    TRY(clEnqueueReadBuffer(queue, counting_buffer(N, 1000 * i), CL_FALSE, 0, 4, pages[i], 1, &gates[i], &reads[i]));
  }
  for (int i = READS; i--;) {
    TRY(clSetUserEventStatus(gates[i], CL_COMPLETE));
    TRY(clWaitForEvents(1, &reads[i]));
    unmap_page(NULL, 0, pages[i]);
  }
}

// Each write's source is final only before the last of the user events that hold it back: two in its own list,
// two through another queue's marker, or one through a barrier. An unmap follows, behind two more.
static void several_gates(void) {
  cl_command_queue unordered = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = counting_buffer(N, 0);
  for (cl_uint way = 0; way < 4; way++) {
    cl_event gates[2] = {NEW(clCreateUserEvent, cl.context), NEW(clCreateUserEvent, cl.context)}, marker;
    cl_uint value = 0, *source = &value;
    if (way == 0) TRY(clEnqueueWriteBuffer(unordered, buffer, CL_FALSE, 0, 4, source, 2, gates, NULL));
    if (way == 1) {
      TRY(clEnqueueMarkerWithWaitList(cl.queue, 2, gates, &marker));
      TRY(clFlush(cl.queue));
      TRY(clEnqueueWriteBuffer(unordered, buffer, CL_FALSE, 4, 4, source, 1, &marker, NULL));
    }
    if (way == 2) {
      TRY(clEnqueueBarrierWithWaitList(unordered, 1, &gates[0], NULL));
      TRY(clEnqueueWriteBuffer(unordered, buffer, CL_FALSE, 8, 4, source, 1, &gates[1], NULL));
    }
    if (way == 3) {
      source = NEW(clEnqueueMapBuffer, unordered, buffer, CL_TRUE, CL_MAP_WRITE, 12, 4, 0, NULL, NULL);
      TRY(clEnqueueUnmapMemObject(unordered, buffer, source, 2, gates, NULL));
    }
    TRY(clSetUserEventStatus(gates[1], CL_COMPLETE));
    *source = 7 + way;
    TRY(clSetUserEventStatus(gates[0], CL_COMPLETE));
    TRY(clFinish(unordered));
  }
  cl_uint values[4];
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
  for (cl_uint i = 0; i < COUNT(values); i++) EXPECT(values[i] == 7 + i);
}

// A copy between two places on the host gets its source only just before its gate opens.
static void late_host_copy(void) {
  cl_uint source = 0, destination = 0;
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  TRY(clEnqueueSVMMemcpy(cl.queue, CL_FALSE, &destination, &source, sizeof source, 1, &gate, NULL));
  source = 7;
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFinish(cl.queue));
  EXPECT(destination == 7);
}

// The host writes 0x11111111 twice and the device 0x22222222 twice, far apart in a large allocation.
static void shared_memory(void) {
  enum { WORDS = 16 << 20 };
  cl_uint *shared = clSVMAlloc(cl.context, CL_MEM_READ_WRITE | CL_MEM_SVM_FINE_GRAIN_BUFFER, 4 * WORDS, 0);
  cl_kernel kernel = kernel_from("kernel void k(global uint *a) { *a = 0x22222222; }", "k");
  for (size_t round = 1; round <= 2; round++) {
    // Without its descriptors the shim must fall back on comparing everything.
    for (int fd = 3; round == 2 && fd < 1024; fd++) close(fd);
    shared[round * 1000000] = 0x11111111;
    TRY(clSetKernelArgSVMPointer(kernel, 0, shared + round * 5000000));
    run_kernel(cl.queue, kernel, 1);
    TRY(clFinish(cl.queue));
  }
  clSVMFree(cl.context, shared);
}

static void CL_CALLBACK nothing(void *unused) { (void)unused; }

static void native_kernel(void) {
  TRY(clEnqueueNativeKernel(cl.queue, nothing, NULL, 0, 0, NULL, NULL, 0, NULL, NULL));
  TRY(clFinish(cl.queue));
}

static void system_svm(void) {
  TRY(clSetKernelArgSVMPointer(kernel_from("kernel void k(global int *a) {}", "k"), 0, fresh_page()));
}

static void unknown_extension(void) {
  cl_int (*set)(cl_mem, cl_mem) = clGetExtensionFunctionAddressForPlatform(cl.platform, "clSetContentSizeBufferPoCL");
  EXPECT(set && set(NULL, NULL) == CL_INVALID_MEM_OBJECT);
}

SCENARIOS(SCENARIO(freed_destinations), SCENARIO(late_sources), SCENARIO(unordered_gates), SCENARIO(several_gates),
          SCENARIO(late_host_copy), SCENARIO(shared_memory), SCENARIO(native_kernel), SCENARIO(system_svm),
          SCENARIO(unknown_extension))
