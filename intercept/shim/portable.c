// Under --portable, makes a program that keeps binaries build from source. There are two kinds of cache:
//
//  1. Some are keyed by the driver's version, so the program is told one that it has never seen.
//  2. Some are given up when the driver refuses the binary. To refuse would break a program that has
//     nothing else, so the refusal is tried first in a forked copy that can change nothing outside itself.
//     Only if that copy goes on to create a program from source is the real one refused.
#include "state.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
  TRIAL_SECONDS = 3,
  TOOK_SOURCE = 213, // the copy's exit status
};

bool in_trial;
static Table handed_out; // the hashes of binaries whose source is in the trace

word device_info(Call *c, word device, word name, word size, word value, word size_ret) {
  word (*driver)(word, word, word, word, word) = c->fn;
  static word mark;
  if (!control->portable || name != CL_DRIVER_VERSION) return driver(device, name, size, value, size_ret);
  char version[1024] = "";
  if ((int32_t)driver(device, name, sizeof version / 2, (word)version, 0))
    return driver(device, name, size, value, size_ret);
  // Some programs keep only the digits, and some put it in a file's name.
  __atomic_compare_exchange_n(&mark, &(word){0}, raw_nanoseconds(), false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
  word length = strlen(version);
  length += sprintf(version + length, "-cltape%09lu", LOAD(mark) % 1000000000) + 1;
  if (value && size < length) return driver(device, name, size, value, size_ret);
  if (value) memcpy((void *)value, version, length);
  if (size_ret) *(word *)size_ret = length;
  return CL_SUCCESS;
}

// Returns whether the binary was known before.
static bool know_binary(word address, word size, bool learn) {
  word hash = hash_bytes((const void *)address, size);
  pthread_mutex_lock(&objects_lock);
  bool known = table_get(&handed_out, hash | 1);
  if (learn) *table_slot(&handed_out, hash | 1) = true;
  pthread_mutex_unlock(&objects_lock);
  return known;
}

void binary_handed_out(word address, word size) {
  if (control->portable) know_binary(address, size, true);
}

static bool any_unknown(Call *c, word count, const word *lengths, const word *binaries) {
  if (array_span(c, (word)lengths, count, sizeof(word)).size == SPAN_UNREAD ||
      array_span(c, (word)binaries, count, sizeof(word)).size == SPAN_UNREAD)
    return false;
  for (word i = 0; i < count; i++)
    if (lengths[i] && probe(NULL, binaries[i], lengths[i]) && !know_binary(binaries[i], lengths[i], false)) return true;
  return false;
}

static bool unshare_memory(void) {
  FILE *maps = fopen("/proc/self/maps", "re");
  word start, end;
  char access[5];
  while (maps && fscanf(maps, "%lx-%lx %4s%*[^\n]", &start, &end, access) == 3)
    if (access[1] == 'w' && access[3] == 's' && mprotect((void *)start, end - start, PROT_READ)) return false;
  return maps && feof(maps) && !fclose(maps);
}

#define LOAD_FIELD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))
#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ON(call, action) BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_##call, 0, 1), RETURN(action)
#define ALLOW(call) ON(call, SECCOMP_RET_ALLOW)
#define PRETEND(call) ON(call, SECCOMP_RET_ERRNO) // succeeds, and does nothing

// From here on the process can read files and use its own memory, and little else.
static bool forbid_effects(void) {
  // clang-format off
  static struct sock_filter rules[] = {
      LOAD_FIELD(nr),
      ALLOW(read), ALLOW(pread64), ALLOW(readv), ALLOW(lseek), ALLOW(close), ALLOW(fstat), ALLOW(newfstatat),
      ALLOW(statx), ALLOW(faccessat), ALLOW(readlinkat), ALLOW(getdents64), ALLOW(getcwd), ALLOW(brk), ALLOW(mmap),
      ALLOW(munmap), ALLOW(mremap), ALLOW(mprotect), ALLOW(futex), ALLOW(rt_sigaction), ALLOW(rt_sigprocmask),
      ALLOW(rt_sigreturn), ALLOW(clock_gettime), ALLOW(getpid), ALLOW(gettid), ALLOW(getuid), ALLOW(geteuid),
      ALLOW(getrandom), ALLOW(uname), ALLOW(exit), ALLOW(exit_group),
      PRETEND(unlinkat), PRETEND(flock),
#ifdef SYS_unlink
      ALLOW(stat), ALLOW(lstat), ALLOW(access), ALLOW(readlink), PRETEND(unlink),
#endif
      // Nothing is open for writing but /dev/null.
      ALLOW(write), ALLOW(writev),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_openat, 0, 3),
      LOAD_FIELD(args[2]),
      BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, O_ACCMODE | O_CREAT | O_TRUNC, 1, 0),
      RETURN(SECCOMP_RET_ALLOW),
      RETURN(SECCOMP_RET_ERRNO | EACCES),
  };
  // clang-format on
  return !prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) &&
         !prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){COUNT(rules), rules});
}

// Exit handlers would wait for threads that the copy does not have.
static void give_up(void) { _exit(1); }

// The copy keeps none of the program's descriptors or shared memory, and prints to nowhere.
static void begin_trial(Call *c) {
  static Ring ring;
  static word records[64];
  static Thread unheard = {
      .base = (uint8_t *)records, .mask = sizeof records - 1, .limit = sizeof records, .ring = &ring};
  c->thread = &unheard, self.thread = NULL, in_trial = true;
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  close_from(0);
  if (atexit(give_up) || !unshare_memory()) give_up();
  for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) open("/dev/null", O_RDWR);
  if (prctl(PR_SET_DUMPABLE, 0) || !forbid_effects()) give_up();
}

// The copy's calls reach the driver unrecorded until one shows which way the program has gone.
void trial_call(int function) {
  static const char *const taking_source[] = {"clCreateProgramWithSource", "clCreateProgramWithIL"};
  static const char *const undecided[] = {"clGet", "clRetain", "clRelease", "clBuildProgram"};
  const char *name = functions[function].name;
  for (size_t i = 0; i < COUNT(taking_source); i++)
    if (strstr(name, taking_source[i])) _exit(TOOK_SOURCE);
  for (size_t i = 0; i < COUNT(undecided); i++)
    if (strstr(name, undecided[i]) && function != FN_clReleaseCommandQueue) return;
  give_up();
}

// Returns true in the copy too. That one sends no signal when it ends, so the program's wait() never sees it.
static bool survives_refusal(Call *c) {
  static bool too_slow;
  pid_t copy = LOAD(too_slow) ? -1 : syscall(SYS_clone, 0, 0, 0, 0, 0);
  if (copy == 0) return begin_trial(c), true;
  int status = 0;
  word deadline = raw_nanoseconds() + TRIAL_SECONDS * UINT64_C(1000000000);
  while (copy > 0 && waitpid(copy, &status, __WCLONE | WNOHANG) == 0) {
    if (raw_nanoseconds() > deadline) STORE(too_slow, true), kill(copy, SIGKILL);
    usleep(200);
  }
  return WIFEXITED(status) && WEXITSTATUS(status) == TOOK_SOURCE;
}

word create_from_binaries(Call *c, word context, word count, word devices, word lengths, word binaries, word statuses,
                          word errcode_ret) {
  word (*driver)(word, word, word, word, word, word, word) = c->fn;
  if (!control->portable || !any_unknown(c, count, (const word *)lengths, (const word *)binaries) ||
      !survives_refusal(c))
    return driver(context, count, devices, lengths, binaries, statuses, errcode_ret);
  for (word i = 0; statuses && i < count; i++) ((int32_t *)statuses)[i] = CL_INVALID_BINARY;
  *(int32_t *)errcode_ret = CL_INVALID_BINARY;
  emit_note(c->thread, NOTE_REMARK, "--portable refused a cached binary, and the program built from source instead");
  return 0;
}
