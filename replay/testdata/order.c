// Threads, events, queues, devices and the lives of objects.
#include "scenario.h"

#include <signal.h>

static void *open_later(void *gate) {
  usleep(50000);
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  return NULL;
}

static void blocked_until_other_thread(void) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  for (int way = 0; way < 3; way++) {
    pthread_t opener;
    cl_event gate = NEW(clCreateUserEvent, cl.context), done = mix_after(cl.queue, buffer, way, gate);
    pthread_create(&opener, NULL, open_later, gate);
    if (way == 0) TRY(clFinish(cl.queue));
    if (way == 1) TRY(clWaitForEvents(1, &done));
    read_back(buffer);
    pthread_join(opener, NULL);
  }
}

static void *work_alone(void *seed) {
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  for (int i = 0; i < 50; i++) {
    cl_uint result[COUNT_OF];
    cl_mem buffer = counting_buffer(COUNT_OF, i);
    TRY(clReleaseEvent(mix_after(queue, buffer, (uintptr_t)seed, NULL)));
    TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, SIZE, result, 0, NULL, NULL));
    TRY(clReleaseMemObject(buffer));
  }
  TRY(clReleaseCommandQueue(queue));
  return NULL;
}

static void many_threads(void) {
  pthread_t threads[4];
  mixer("mix_in");
  for (size_t i = 0; i < COUNT(threads); i++) pthread_create(&threads[i], NULL, work_alone, (void *)i);
  for (size_t i = 0; i < COUNT(threads); i++) pthread_join(threads[i], NULL);
}

static void out_of_order_queue(void) {
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_event last = NULL;
  for (int i = 0; i < 30; i++) {
    cl_event before = last;
    last = mix_after(queue, buffer, i, before);
    if (before) TRY(clReleaseEvent(before));
  }
  TRY(clEnqueueBarrierWithWaitList(queue, 0, NULL, NULL));
  mix_after(queue, buffer, 1, NULL);
  TRY(clFinish(queue));
  read_back(buffer);
}

static void on_done(cl_event event, cl_int status, void *flag) {
  (void)event, (void)status;
  __atomic_store_n((int *)flag, 1, __ATOMIC_RELEASE);
}

// Only a poll or a callback orders the work of one queue before the other's.
static void retain_when_done(cl_event event, cl_int status, void *flag) {
  TRY(clRetainEvent(event));
  on_done(event, status, flag);
}

static void learnt_without_waiting(void) {
  cl_command_queue other = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_mem buffer = counting_buffer(1 << 20, 1);
  cl_event done = mix_after(other, buffer, 1, NULL);
  TRY(clFlush(other));
  for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(200))
    TRY(clGetEventInfo(done, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
  mix_and_read(buffer);
  int flag = 0;
  // The program gives the event up before it ends, and its callback takes it back.
  cl_event gate = NEW(clCreateUserEvent, cl.context);
  done = mix_after(other, buffer, 2, gate);
  TRY(clSetEventCallback(done, CL_COMPLETE, retain_when_done, &flag));
  TRY(clReleaseEvent(done));
  TRY(clSetUserEventStatus(gate, CL_COMPLETE));
  TRY(clFlush(other));
  while (!__atomic_load_n(&flag, __ATOMIC_ACQUIRE)) usleep(200);
  mix_and_read(buffer);
  TRY(clWaitForEvents(1, &done));
}

static cl_event all_done;

static void on_mixed(cl_event event, cl_int status, void *buffer) {
  (void)event, (void)status;
  static cl_uint result[COUNT_OF];
  mix(buffer, 2);
  TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_FALSE, 0, SIZE, result, 0, NULL, NULL));
  TRY(clFlush(cl.queue));
  TRY(clSetUserEventStatus(all_done, CL_COMPLETE));
}

static void on_built(cl_program program, void *buffer) {
  cl_kernel kernel = NEW(clCreateKernel, program, "mix_in");
  cl_event done;
  ARG(kernel, 0, (cl_mem)buffer);
  ARG(kernel, 1, (cl_ulong)1);
  TRY(clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, (size_t[]){COUNT_OF}, NULL, 0, NULL, &done));
  TRY(clSetEventCallback(done, CL_COMPLETE, on_mixed, buffer));
  TRY(clFlush(cl.queue));
}

// All the work is enqueued from callbacks, of a build and then of an event.
static void driven_by_callbacks(void) {
  const char *source = mix_source;
  mixer("mix_in");
  all_done = NEW(clCreateUserEvent, cl.context);
  TRY(clBuildProgram(NEW(clCreateProgramWithSource, cl.context, 1, &source, NULL), 0, NULL, "", on_built,
                     counting_buffer(COUNT_OF, 1)));
  TRY(clWaitForEvents(1, &all_done));
  TRY(clFinish(cl.queue));
}

static void second_device(void) {
  EXPECT(cl.device_count > 1);
  cl_command_queue other = NEW(clCreateCommandQueue, cl.context, cl.devices[1], 0);
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_event done = mix_after(other, buffer, 1, NULL);
  TRY(clFlush(other));
  mix_after(cl.queue, buffer, 2, done);
  read_back(buffer);
}

static void sub_device(void) {
  cl_device_id parts[256];
  TRY(clCreateSubDevices(cl.device, (cl_device_partition_property[]){CL_DEVICE_PARTITION_EQUALLY, 1, 0}, COUNT(parts),
                         parts, NULL));
  cl.context = NEW(clCreateContext, NULL, 1, parts, NULL, NULL);
  cl.queue = NEW(clCreateCommandQueue, cl.context, parts[0], 0);
  mix_and_read(counting_buffer(COUNT_OF, 1));
}

static void refused_calls(void) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_uint word = 0;
  cl_kernel unready = mixer("derive");
  EXPECT(clEnqueueWriteBuffer(cl.queue, buffer, CL_TRUE, 0, (size_t)1 << 40, &word, 0, NULL, NULL));
  EXPECT(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof word, &word, 2, NULL, NULL));
  EXPECT(clEnqueueCopyBuffer(cl.queue, buffer, buffer, 0, 4, 64, 0, NULL, NULL) == CL_MEM_COPY_OVERLAP);
  EXPECT(clEnqueueNDRangeKernel(cl.queue, unready, 1, NULL, (size_t[]){1}, NULL, 0, NULL, NULL) ==
         CL_INVALID_KERNEL_ARGS);
  EXPECT(clSetKernelArg(unready, 9, sizeof word, &word) && clFinish(NULL));
  EXPECT(!clCreateBuffer(cl.context, 0, 0, NULL, NULL));
  mix_and_read(buffer);
}

static void unordered_launches(void) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_command_queue other = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  mix_after(other, buffer, 1, NULL);
  mix(buffer, 1);
  TRY(clFinish(other));
  read_back(buffer);
}

static void long_series(void) {
  cl_mem buffers[] = {counting_buffer(COUNT_OF, 1), counting_buffer(COUNT_OF, 2)};
  cl_kernel kernel = mixer("mix_in");
  for (cl_ulong i = 0; i < 3000; i++) {
    ARG(kernel, 0, buffers[i % 3 == 0]);
    ARG(kernel, 1, i);
    run_kernel(cl.queue, kernel, COUNT_OF >> i / 1500);
    if (i % 700 == 0) read_back(buffers[0]);
  }
  read_back(buffers[0]), read_back(buffers[1]);
}

// Commands of every kind that a replay puts off, with events that are waited for and released meanwhile.
static void long_series_with_events(void) {
  enum { ROUNDS = 400 };
  static cl_uint inputs[ROUNDS], outputs[ROUNDS][2];
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_kernel kernel = mixer("mix_in");
  ARG(kernel, 0, buffer);
  count_from(inputs, ROUNDS, 9);
  cl_event events[3];
  TRY(clEnqueueMarkerWithWaitList(queue, 0, NULL, &events[0]));
  for (cl_ulong i = 0; i < ROUNDS; i++) {
    ARG(kernel, 1, i);
    TRY(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 4, 4, &inputs[i], 1, &events[0], &events[1]));
    TRY(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, (size_t[]){2}, NULL, 1, &events[1], &events[2]));
    TRY(clReleaseEvent(events[0]));
    cl_event read;
    TRY(clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, 8, outputs[i], i % 50 ? 1 : 2, &events[i % 50 ? 2 : 1], &read));
    TRY(clReleaseEvent(events[1]));
    TRY(clReleaseEvent(events[2]));
    events[0] = read;
    if (i % 170 == 169) TRY(clWaitForEvents(1, &read));
  }
  TRY(clFinish(queue));
}

static void launch_may_fail(void) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  cl_kernel kernel = mixer("mix_in");
  ARG(kernel, 0, buffer);
  ARG(kernel, 1, (cl_ulong)1);
  for (int i = 0; i < 3; i++)
    clEnqueueNDRangeKernel(cl.queue, kernel, 1, NULL, (size_t[]){COUNT_OF}, NULL, 0, NULL, NULL);
  read_back(buffer);
}

// The program lets go of a program, and gets it back from its kernel.
static void released_and_brought_back(void) {
  cl_kernel first = kernel_from(mix_source, "derive");
  cl_program program;
  TRY(clGetKernelInfo(first, CL_KERNEL_PROGRAM, sizeof program, &program, NULL));
  cl_kernel second = NEW(clCreateKernel, program, "mix_in");
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  ARG(second, 0, buffer);
  ARG(second, 1, (cl_ulong)(uintptr_t)buffer); // a number that looks like a handle
  run_kernel(cl.queue, second, COUNT_OF);
  read_back(buffer);
}

static void failed_user_event(void) {
  cl_command_queue other = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_event gate = NEW(clCreateUserEvent, cl.context), done = mix_after(other, counting_buffer(COUNT_OF, 1), 1, gate);
  TRY(clSetUserEventStatus(gate, -1));
  EXPECT(clWaitForEvents(1, &done));
  mix_and_read(counting_buffer(COUNT_OF, 2));
}

static void *wait_forever(void *event) { return clWaitForEvents(1, (cl_event *)event), NULL; }

static void killed_while_waiting(void) {
  cl_mem buffer = counting_buffer(COUNT_OF, 1);
  mix_and_read(buffer);
  cl_event never = mix_after(cl.queue, buffer, 1, NEW(clCreateUserEvent, cl.context));
  pthread_t waiter;
  pthread_create(&waiter, NULL, wait_forever, &never);
  usleep(50000);
  raise(SIGKILL);
}

SCENARIOS(SCENARIO(blocked_until_other_thread), SCENARIO(many_threads), SCENARIO(out_of_order_queue),
          SCENARIO(learnt_without_waiting), SCENARIO(driven_by_callbacks), SCENARIO(second_device),
          SCENARIO(sub_device), SCENARIO(refused_calls), SCENARIO(long_series), SCENARIO(long_series_with_events),
          SCENARIO(unordered_launches), SCENARIO(launch_may_fail), SCENARIO(released_and_brought_back),
          SCENARIO(failed_user_event), SCENARIO(killed_while_waiting))
