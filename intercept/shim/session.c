// The life of a recording: it begins at a process's first OpenCL call and ends at its exit.
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/futex.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

Control *control;
bool use_tsc;
pthread_mutex_t objects_lock = PTHREAD_MUTEX_INITIALIZER, memory_lock = PTHREAD_MUTEX_INITIALIZER;

static pthread_mutex_t start_lock = PTHREAD_MUTEX_INITIALIZER;
static bool tried, gone;
static pid_t recorded_pid;

void complain(const char *format, ...) {
  char text[PATH_MAX + 256];
  va_list args;
  va_start(args, format);
  vsnprintf(text, sizeof text, format, args);
  va_end(args);
  dprintf(STDERR_FILENO, "cltape: %s\n", text);
}

void out_of_memory(void) {
  complain("out of memory in the recorded program");
  abort();
}

// Returns zeroed memory.
void *allocate(size_t size) {
  void *memory = calloc(1, size);
  if (!memory) out_of_memory();
  return memory;
}

// Programs expect to get the lowest descriptors themselves.
int move_out_of_the_way(int fd) {
  int moved = fd < 0 ? fd : fcntl(fd, F_DUPFD_CLOEXEC, 900);
  if (moved < 0) return fd;
  close(fd);
  return moved;
}

void futex_wait_briefly(uint32_t *futex, uint32_t value) {
  syscall(SYS_futex, futex, FUTEX_WAIT, value, &(struct timespec){.tv_nsec = 50000000});
}

void wake_recorder(void) {
  if (__atomic_exchange_n(&control->sleeping, 0, __ATOMIC_SEQ_CST))
    syscall(SYS_futex, &control->sleeping, FUTEX_WAKE, 1);
}

// Once the recorder is gone the wrappers go on hiding what they changed, and their records are overwritten.
bool recorder_gone(void) {
  if (LOAD(gone)) return true;
  if (LOAD(control->state) != CLOSED && pthread_mutex_trylock(&control->alive) == EBUSY) return false;
  if (!__atomic_exchange_n(&gone, true, __ATOMIC_SEQ_CST) && LOAD(control->state) != CLOSED)
    complain("the recorder has died; the program goes on unrecorded, and its trace ends early");
  STORE(control->timing, TIMING_OFF);
  STORE(control->data, 0);
  STORE(control->stacks, 0);
  return true;
}

static void send_text(int fd, const char *text) {
  for (ssize_t left = strlen(text) + 1, n; left > 0; text += n, left -= n)
    if ((n = send(fd, text, left, MSG_NOSIGNAL)) < 0) n = errno == EINTR ? 0 : left;
}

// Sends the protocol's key and the environment, which holds the settings. The answer is the shared
// memory, or nothing from a recorder that has said what is wrong.
static Control *greet(int fd) {
  send_text(fd, SHIM_KEY);
  for (char **entry = environ; entry && *entry; entry++) send_text(fd, *entry);
  shutdown(fd, SHUT_WR);

  char byte;
  union {
    struct cmsghdr header;
    char space[CMSG_SPACE(sizeof(int))];
  } rights;
  struct msghdr message = {
      .msg_iov = &(struct iovec){&byte, 1}, .msg_iovlen = 1, .msg_control = &rights, .msg_controllen = sizeof rights};
  if (TEMP_FAILURE_RETRY(recvmsg(fd, &message, MSG_CMSG_CLOEXEC)) != 1 || !CMSG_FIRSTHDR(&message)) return NULL;
  int memory;
  memcpy(&memory, CMSG_DATA(&rights.header), sizeof memory);
  word size = ring_offset(0, MAX_RINGS);
  Control *mapped = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
  close(memory);
  if (mapped == MAP_FAILED) return complain("cannot map the recorder's memory: %m"), NULL;
  madvise(mapped, size, MADV_DONTFORK);
  madvise(mapped, size, MADV_DONTDUMP);
  return mapped;
}

bool session_start(void) {
  if (LOAD(tried)) return control;
  pthread_mutex_lock(&start_lock);
  if (!tried) {
    int fd = connect_recorder();
    if (fd >= 0) control = greet(fd), close(fd);
    if (control) use_tsc = control->use_tsc, recorded_pid = getpid();
    else complain("the program runs unrecorded");
    STORE(tried, true);
  }
  pthread_mutex_unlock(&start_lock);
  return control;
}

// A forked child is a new process with a trace of its own, should it ever call OpenCL. The locks may
// have been held by threads that it does not have.
static void after_fork(void) {
  start_lock = objects_lock = memory_lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
  control = NULL;
  tried = gone = false;
  threads_forget();
  queues_forget();
  commands_forget();
  transfers_forget();
  allocations_forget();
}

// CLTAPE_RUN tells the processes of one run from those of an earlier run with the same output, and
// remembers the folder that a relative output meant.
__attribute__((constructor)) static void loaded(void) {
  pthread_atfork(NULL, NULL, after_fork);
  if (getenv("CLTAPE_RUN") || !getenv("LD_PRELOAD")) return;
  char run[PATH_MAX + 64] = "";
  int n = sprintf(run, "%x-%lx:", getpid(), raw_nanoseconds());
  if (!getcwd(run + n, PATH_MAX)) run[n] = 0;
  setenv("CLTAPE_RUN", run, 0);
}

static void finish(int status UNUSED, void *unused UNUSED) {
  uint32_t state = RECORDING;
  if (!LOAD(tried) || !control || getpid() != recorded_pid) return;
  __atomic_compare_exchange_n(&control->state, &state, EXITING, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  while (!recorder_gone()) wake_recorder(), futex_wait_briefly(&control->state, EXITING);
}

// Other libraries' destructors may still call OpenCL. A handler registered now runs after all of them.
__attribute__((destructor)) static void exiting(void) {
  if (on_exit(finish, NULL)) finish(0, NULL);
}
