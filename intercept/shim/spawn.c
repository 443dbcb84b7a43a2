// Finds a recorder: the one that `cltape record` runs, or else a new one.
#include "shim.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

// The socket is abstract, so it leaves no file. Anyone could own it, hence the check.
static int dial(const char *name) {
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  struct ucred peer;
  size_t length = least(strlen(name), sizeof address.sun_path - 1);
  memcpy(address.sun_path + 1, name, length);
  int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
  if (TEMP_FAILURE_RETRY(
          connect(fd, (struct sockaddr *)&address, offsetof(struct sockaddr_un, sun_path) + 1 + length)) == 0 &&
      getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer}) == 0 &&
      (peer.uid == geteuid() || peer.uid == 0))
    return fd;
  close(fd);
  return -1;
}

void close_from(int first) {
  enum { SYS_CLOSE_RANGE = 436 };
  if (syscall(SYS_CLOSE_RANGE, first, ~0u, 0))
    for (int fd = least(getdtablesize(), 1 << 16); fd-- > first;) close(fd);
}

typedef struct {
  char path[PATH_MAX + 16];
  int socket;
  bool stay;
} Spawn;

// Runs in a child that sends no signal when it ends, which wait() therefore never reports. An exec would
// undo that, so the recorder is this child's child. It keeps only the socket, as its input, and stderr.
static int go_between(void *argument) {
  Spawn *s = argument;
  dup2(s->socket, STDIN_FILENO);
  fcntl(STDIN_FILENO, F_SETFD, 0);
  close(STDOUT_FILENO);
  close_from(STDERR_FILENO + 1);
  setsid();
  if (vfork() == 0) {
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &(word){0}, NULL, sizeof(word));
    execve(s->path, (char *[]){"cltape", "recorder", NULL}, (char *[]){NULL});
    _exit(127);
  }
  close(STDIN_FILENO);
  if (s->stay) syscall(SYS_wait4, -1, NULL, 0, NULL);
  _exit(0);
}

static int spawn(void) {
  static Spawn s;
  static char stack[64 << 10] __attribute__((aligned(16)));
  Dl_info shim;
  if (!dladdr(&s, &shim) || !realpath(shim.dli_fname, s.path)) return complain("cannot find the shim's own file"), -1;
  strcpy(strrchr(s.path, '/'), "/recorder");
  if (access(s.path, X_OK)) return complain("cannot run %s: %m; run `cltape shim` again", s.path), -1;
  int pair[2], reaper = 0;
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, pair)) return complain("cannot make a socket: %m"), -1;
  s.socket = pair[1];
  // An orphan would come back to a program that is a container's first process or a subreaper.
  prctl(PR_GET_CHILD_SUBREAPER, &reaper);
  s.stay = reaper || getpid() == 1;

  sigset_t all, saved;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &saved);
  pid_t child = clone(go_between, stack + sizeof stack, s.stay ? 0 : CLONE_VM | CLONE_VFORK, &s);
  if (child < 0) complain("cannot start the recorder: %m");
  else if (!s.stay) waitpid(child, NULL, __WCLONE);
  pthread_sigmask(SIG_SETMASK, &saved, NULL);
  close(pair[1]);
  return pair[0];
}

int connect_recorder(void) {
  const char *name = getenv("CLTAPE_SOCKET");
  int fd = name ? dial(name) : -1;
  return fd >= 0 ? fd : spawn();
}
