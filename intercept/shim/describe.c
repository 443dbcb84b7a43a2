// Facts about objects that a reader needs and the program may never ask for. Only queries of OpenCL 1.2
// functions are made: some drivers hang or exit in newer ones.
#include "state.h"

enum { MAX_DEVICES = 256 };

bool only_cpus = true;

// A device's or platform's value is 1 once described. A kernel's is its name's hash, with this bit
// set until its first launch.
enum { NOT_LAUNCHED = 1 };
static Table known;

static word exchange(word object, word keep_bits, word set_bits) {
  pthread_mutex_lock(&objects_lock);
  word *slot = table_slot(&known, object), old = *slot;
  STORE(*slot, (old & keep_bits) | set_bits);
  pthread_mutex_unlock(&objects_lock);
  return old;
}

static int32_t query(int function, word object, word device, word name, word size, void *value, word *size_ret) {
  const word with[] = {object, device, name, size, (word)value, (word)size_ret};
  const word without[] = {object, name, size, (word)value, (word)size_ret, 0};
  return call_driver(function, device ? with : without);
}

// Records the answer to a query, and returns its hash.
static word describe(Call *c, int function, word object, word device, word name) {
  uint8_t small[256], *value = small;
  word size = 0, hash = 0;
  if (query(function, object, device, name, 0, NULL, &size) || size > MAX_SPAN) return 0;
  if (size > sizeof small) value = allocate(size);
  if (!query(function, object, device, name, size, value, NULL)) {
    emit_fact(c->thread, object, device, name, (Span){(word)value, size});
    hash = hash_bytes(value, strnlen((const char *)value, size));
  }
  if (value != small) free(value);
  return hash;
}

static void describe_device(Call *c, word device) {
  static const word names[] = {CL_DEVICE_NAME,
                               CL_DEVICE_TYPE,
                               CL_DEVICE_VENDOR,
                               CL_DEVICE_VERSION,
                               CL_DRIVER_VERSION,
                               CL_DEVICE_PLATFORM,
                               CL_DEVICE_MAX_COMPUTE_UNITS,
                               CL_DEVICE_MAX_WORK_GROUP_SIZE,
                               CL_DEVICE_GLOBAL_MEM_SIZE,
                               CL_DEVICE_LOCAL_MEM_SIZE,
                               CL_DEVICE_MEM_BASE_ADDR_ALIGN,
                               CL_DEVICE_PROFILING_TIMER_RESOLUTION,
                               CL_DEVICE_EXTENSIONS};
  if (exchange(device, 0, 1)) return;
  for (size_t i = 0; i < COUNT(names); i++) describe(c, FN_clGetDeviceInfo, device, 0, names[i]);
  if (!(ASK(clGetDeviceInfo, device, CL_DEVICE_TYPE) & CL_DEVICE_TYPE_CPU)) STORE(only_cpus, false);
  word platform = ASK(clGetDeviceInfo, device, CL_DEVICE_PLATFORM);
  if (!platform || exchange(platform, 0, 1)) return;
  describe(c, FN_clGetPlatformInfo, platform, 0, CL_PLATFORM_NAME);
  describe(c, FN_clGetPlatformInfo, platform, 0, CL_PLATFORM_VERSION);
}

static word list_devices(int function, word object, word name, word devices[MAX_DEVICES]) {
  word size = 0;
  return query(function, object, 0, name, MAX_DEVICES * sizeof(word), devices, &size) ? 0 : size / sizeof(word);
}

void describe_context(Call *c) {
  word devices[MAX_DEVICES], count = list_devices(FN_clGetContextInfo, c->result, CL_CONTEXT_DEVICES, devices);
  for (word i = 0; i < count; i++) describe_device(c, devices[i]);
  emit_fact(c->thread, c->result, 0, CL_CONTEXT_DEVICES, (Span){(word)devices, count * sizeof(word)});
}

static word made_count(word list, word capacity, word count) { return list ? least(capacity, *(uint32_t *)count) : 0; }

void describe_sub_devices(Call *c, word parent, word devices, word capacity, word count) {
  describe_device(c, parent);
  for (word i = 0; i < made_count(devices, capacity, count); i++) {
    word device = load(devices + i * sizeof(word));
    exchange(device, 0, 0);
    describe_device(c, device);
  }
}

void describe_image(Call *c) { describe(c, FN_clGetImageInfo, c->result, 0, CL_IMAGE_ELEMENT_SIZE); }

void describe_failed_build(Call *c, word program) {
  word devices[MAX_DEVICES], count = list_devices(FN_clGetProgramInfo, program, CL_PROGRAM_DEVICES, devices);
  for (word i = 0; i < count; i++) describe(c, FN_clGetProgramBuildInfo, program, devices[i], CL_PROGRAM_BUILD_LOG);
}

// Kernels are sampled by name, because many programs make a new object for each launch.
void kernel_made(Call *c, word kernel, word name) {
  word hash = name ? hash_bytes((const void *)name, strlen((const char *)name))
                   : describe(c, FN_clGetKernelInfo, kernel, 0, CL_KERNEL_FUNCTION_NAME);
  exchange(kernel, 0, hash << 1 | NOT_LAUNCHED);
}

void kernels_made(Call *c, word kernels, word capacity, word count) {
  for (word i = 0; i < made_count(kernels, capacity, count); i++) kernel_made(c, load(kernels + i * sizeof(word)), 0);
}

void launching(Call *c, word kernel, word work_dim, word global_size) {
  word state = table_get(&known, kernel);
  c->command.first_launch = state & NOT_LAUNCHED;
  c->command.class = state >> 1;
  if (LOAD(control->timing) != TIMING_SAMPLED ||
      array_span(c, global_size, dims(work_dim), sizeof(word)).size == SPAN_UNREAD)
    return;
  // Sizes within a factor of two are one class.
  for (word i = 0; i < work_dim; i++)
    c->command.class = c->command.class * 131 + __builtin_clzl(load(global_size + i * sizeof(word)) | 1);
}

// These wait for a launch because some drivers load a kernel's code to answer.
void launched(Call *c, word kernel) {
  static const word names[] = {CL_KERNEL_WORK_GROUP_SIZE, CL_KERNEL_LOCAL_MEM_SIZE, CL_KERNEL_PRIVATE_MEM_SIZE};
  if (!c->command.first_launch || !c->command.queue || !c->command.queue->device) return;
  exchange(kernel, ~(word)NOT_LAUNCHED, 0);
  for (size_t i = 0; i < COUNT(names); i++)
    describe(c, FN_clGetKernelWorkGroupInfo, kernel, c->command.queue->device, names[i]);
}
