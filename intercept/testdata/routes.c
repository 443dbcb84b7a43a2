// Reaches OpenCL in the ways named on the command line, and calls clGetPlatformIDs once through each.
// Built with -DLINKED it is also the library that two of those ways open.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef int GetPlatforms(unsigned count, void **platforms, unsigned *count_ret);

#ifdef LINKED
GetPlatforms clGetPlatformIDs;
int linked(unsigned count, void **platforms, unsigned *count_ret) {
  return clGetPlatformIDs(count, platforms, count_ret);
}
#endif

static GetPlatforms *find(const char *route) {
  const char *path = strchr(route, '=') + 1;
  if (!strncmp(route, "dlsym=", 6)) return dlsym(dlopen(path, RTLD_NOW), "clGetPlatformIDs");
  if (!strncmp(route, "module=", 7)) return dlsym(dlopen(path, RTLD_NOW), "linked");
  if (!strncmp(route, "deepbind=", 9)) return dlsym(dlopen(path, RTLD_NOW | RTLD_DEEPBIND), "linked");
#ifdef LINKED
  return clGetPlatformIDs;
#endif
  return NULL;
}

int main(int argc, char **argv) {
  // The next definition after this program's depends on who asks, which the shim's dlsym must not obscure.
  if (dlsym(RTLD_NEXT, "dlsym") != dlsym(RTLD_DEFAULT, "dlsym")) return 3;
  if (dlsym(dlopen("libc.so.6", RTLD_NOW), "clGetPlatformIDs") || !dlerror()) return 4;
  for (int i = 1; i < argc; i++) {
    void *platform;
    GetPlatforms *get = find(argv[i]);
    if (!get || get(1, &platform, NULL)) return fprintf(stderr, "%s failed\n", argv[i]), 1;
  }
  return 0;
}
