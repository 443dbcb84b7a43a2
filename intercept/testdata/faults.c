// Programs for the tests of signals and faults. They say "ready PID" once they have called OpenCL.
#include "cltest.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>

static void ready(void) { printf("ready %d\n", getpid()); }

static void await_line(void) {
  char c;
  while (TEMP_FAILURE_RETRY(read(STDIN_FILENO, &c, 1)) == 1 && c != '\n') {
  }
}

static void brief(void) { TRY(clFinish(cl.queue)); }

// Each round sends new bytes that do not compress, and reads them back.
static void transfer(int rounds) {
  static cl_uint sent[1 << 16], back[COUNT(sent)];
  cl_mem buffer = counting_buffer(COUNT(sent), 0);
  while (rounds--) {
    for (size_t i = 0; i < COUNT(sent); i++) sent[i] = mrand48();
    TRY(clEnqueueWriteBuffer(cl.queue, buffer, CL_FALSE, 0, sizeof sent, sent, 0, NULL, NULL));
    TRY(clEnqueueReadBuffer(cl.queue, buffer, CL_TRUE, 0, sizeof back, back, 0, NULL, NULL));
    EXPECT(!memcmp(sent, back, sizeof sent));
  }
}

// Works, waits for a line, and then moves more than the rings hold.
static void two_parts(void) {
  transfer(1);
  ready();
  await_line();
  transfer(100);
  // The queue was made without profiling, and must seem so whatever became of the recorder.
  cl_command_queue_properties properties;
  TRY(clGetCommandQueueInfo(cl.queue, CL_QUEUE_PROPERTIES, sizeof properties, &properties, NULL));
  EXPECT(properties == 0);
  puts("done");
}

static void announce(int number __attribute__((unused))) { (void)!write(STDOUT_FILENO, "signal\n", 7); }

// Prints a line for each signal, until it reads one.
static void count_signals(void) {
  const int numbers[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGUSR1};
  for (size_t i = 0; i < COUNT(numbers); i++) signal(numbers[i], announce);
  ready();
  await_line();
  puts("done");
}

// Counts each call that has returned.
static void *work(void *counter) {
  cl_uint *returned = counter, values[1024] = {0};
  cl_command_queue queue = NEW(clCreateCommandQueue, cl.context, cl.device, 0);
  cl_mem buffer = counting_buffer(COUNT(values), 0);
  for (;;) {
    cl_uint n = values[0] = *returned;
    if (n % 64 == 0) TRY(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    else if (n % 64 == 1) TRY(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    else TRY(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof values, values, NULL));
    __atomic_store_n(returned, n + 1, __ATOMIC_SEQ_CST);
  }
  return NULL;
}

// die FILE MICROSECONDS HOW: two threads count their calls in FILE until the end.
static void die(void) {
  int fd = open(arguments[0], O_RDWR | O_CREAT, 0600);
  EXPECT(fd >= 0 && ftruncate(fd, 2 * sizeof(cl_uint)) == 0);
  cl_uint *returned = mmap(NULL, 2 * sizeof *returned, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
  EXPECT(returned != MAP_FAILED);
  pthread_t thread;
  pthread_create(&thread, NULL, work, &returned[0]);
  pthread_create(&thread, NULL, work, &returned[1]);
  while (!__atomic_load_n(&returned[0], __ATOMIC_SEQ_CST)) usleep(100);
  usleep(atoi(arguments[1]));
  if (!strcmp(arguments[2], "_exit")) _exit(3);
  setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
  signal(atoi(arguments[2]), SIG_DFL);
  raise(atoi(arguments[2]));
}

// With an argument, it first leaves its process group.
static void stuck(void) {
  if (arguments[0]) EXPECT(setpgid(0, 0) == 0);
  cl_event never = NEW(clCreateUserEvent, cl.context);
  ready();
  clWaitForEvents(1, &never);
}

SCENARIOS(SCENARIO(brief), SCENARIO(two_parts), SCENARIO(count_signals), SCENARIO(die), SCENARIO(stuck))
