// Reads the command line, picks a device, and gives the verdict.
#include "internal.h"

#include <libgen.h>
#include <stdarg.h>
#include <unistd.h>

cl_platform_id platform;
cl_device_id device;
cl_context context;
cl_command_queue queue;
const char *extra_options = "";
bool on_usual_device, has_usm, exact;
size_t checked_bytes, wrong_results;

void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vfprintf(stderr, format, arguments);
  va_end(arguments);
  fputc('\n', stderr);
  exit(2);
}

void succeed(cl_int code, const char *call) {
  if (code != CL_SUCCESS) fail("%s failed with OpenCL error %d", call, code);
}

void *allocate(size_t size) {
  void *memory = calloc(size + 1, 1);
  if (!memory) fail("cannot get %zu bytes of memory", size);
  return memory;
}

unsigned char *read_file(const char *path, size_t *size) {
  FILE *file = fopen(path, "rb");
  if (!file || fseek(file, 0, SEEK_END)) fail("cannot read %s; keep the program in its folder", path);
  unsigned char *data = allocate(*size = ftell(file));
  rewind(file);
  if (fread(data, 1, *size, file) != *size) fail("cannot read %s", path);
  fclose(file);
  return data;
}

const char *device_text(cl_device_id d, cl_device_info name) {
  static char text[1 << 16];
  return clGetDeviceInfo(d, name, sizeof text, text, NULL) ? "" : text;
}

// Returns how well a device suits, or 0 if the user's word rules it out.
static int suitability(cl_device_id d, const char *id, const char *word, const char *usual) {
  cl_device_type type = 0;
  clGetDeviceInfo(d, CL_DEVICE_TYPE, sizeof type, &type, NULL);
  const char *name = device_text(d, CL_DEVICE_NAME);
  const char *kind = type & CL_DEVICE_TYPE_GPU ? "gpu" : type & CL_DEVICE_TYPE_CPU ? "cpu" : "accelerator";
  if (word && strcmp(word, id) && strcasecmp(word, kind) && !strcasestr(name, word)) return 0;
  return !strcmp(name, usual) ? 3 : type & CL_DEVICE_TYPE_GPU ? 2 : 1;
}

static void open_device(const char *word, const char *usual) {
  enum { MOST = 64 };
  cl_platform_id platforms[MOST];
  cl_device_id devices[MOST];
  cl_uint platform_count = 0;
  int best = 0;
  clGetPlatformIDs(MOST, platforms, &platform_count);
  for (cl_uint p = 0; p < platform_count && p < MOST; p++) {
    cl_uint count = 0;
    clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MOST, devices, &count);
    for (cl_uint d = 0; d < count && d < MOST; d++) {
      char id[32];
      snprintf(id, sizeof id, "%u:%u", p, d);
      int score = suitability(devices[d], id, word, usual);
      if (score > best) best = score, platform = platforms[p], device = devices[d];
    }
  }
  if (!best && word) fail("no OpenCL device fits \"%s\"; clinfo -l lists them", word);
  if (!best) fail("this machine has no OpenCL device");
  on_usual_device = !strcmp(device_text(device, CL_DEVICE_NAME), usual);
  has_usm = strstr(device_text(device, CL_DEVICE_EXTENSIONS), "cl_intel_unified_shared_memory");
  printf("Device: %s", device_text(device, CL_DEVICE_NAME));
  printf(", driver %s\n", device_text(device, CL_DRIVER_VERSION));
  MAKE(context, clCreateContext, NULL, 1, &device, NULL, NULL);
  MAKE(queue, clCreateCommandQueue, context, device, CL_QUEUE_PROFILING_ENABLE);
}

int reproduce(int argc, char **argv, const char *usual_device, void (*build)(void), void (*run)(void)) {
  const char *word = NULL;
  int runs = 1, option;
  while ((option = getopt(argc, argv, "d:b:r:eh")) != -1 && option != '?' && option != 'h') {
    if (option == 'd') word = optarg;
    if (option == 'b') extra_options = optarg;
    if (option == 'r') runs = atoi(optarg);
    if (option == 'e') exact = true;
  }
  if (option != -1 || optind < argc || runs < 1)
    fail(
        "usage: %s [-d DEVICE] [-b OPTIONS] [-r RUNS] [-e]\n"
        "  -d  PLATFORM:DEVICE by index, cpu, gpu, or part of a name\n"
        "  -b  options to append to every build\n"
        "  -r  how often to run the launches\n"
        "  -e  compare floating-point values bit by bit\n"
        "The exit status is 0 if the outputs are right, 1 if not, and 2 if the launches cannot be run.",
        argv[0]);
  setvbuf(stdout, NULL, _IOLBF, 0);
  if (chdir(dirname(argv[0]))) fail("cannot enter the program's folder");
  open_device(word, usual_device);
  build();
  while (runs--) run();
  if (wrong_results) printf("FAILED: %zu of the results differ\n", wrong_results);
  else if (checked_bytes) printf("PASSED: %zu bytes checked\n", checked_bytes);
  else puts("UNCHECKED: there are no outputs to compare");
  return wrong_results > 0;
}
