// The ways into the shim besides its exported symbols: dlsym, a loader layer, and extension pointers.
// All end in the same wrappers, and self.inside keeps a call that takes two of them from counting twice.
//
// The exports carry no symbol version, because that satisfies a reference to any loader's versions.
#include "hooks.h"

#include <dlfcn.h>
#include <link.h>

void *forwarded[FUNCTION_COUNT]; // where the exported symbols lead
void *drivers[FUNCTION_COUNT];   // where the shim's own calls go

typedef void *Dlsym(void *handle, const char *name);

// Sanitizers call dlsym before they are ready for instrumented code.
#define EARLY __attribute__((no_sanitize("address", "thread", "undefined")))

EARLY static Dlsym *real_dlsym(void) {
  static Dlsym *found;
  static const char *const versions[] = {"GLIBC_2.34", "GLIBC_2.2.5", "GLIBC_2.17"};
  for (size_t i = 0; !LOAD(found) && i < COUNT(versions); i++) STORE(found, dlvsym(RTLD_NEXT, "dlsym", versions[i]));
  return LOAD(found);
}

static void *module_of(const void *address) {
  Dl_info info;
  return dladdr(address, &info) ? info.dli_fbase : NULL;
}

static bool is_ours(const void *address) { return module_of(address) == module_of(stubs); }

// Fills the gaps in a table from a library, which then stays loaded whatever the program does.
static bool adopt(void **table, void *library) {
  Dl_info info;
  void *first = library ? real_dlsym()(library, "clCreateContext") : NULL;
  if (!first || is_ours(first) || !dladdr(first, &info)) return false;
  dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE);
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (functions[i].slot >= 0 && !LOAD(table[i])) STORE(table[i], real_dlsym()(library, functions[i].name));
  dlerror();
  return true;
}

static int note_loader(struct dl_phdr_info *module, size_t size UNUSED, void *path) {
  const char *name = strrchr(module->dlpi_name, '/');
  return name && !strncmp(name, "/libOpenCL", 10) && (*(const char **)path = module->dlpi_name);
}

// Whether OPENCL_LAYERS names just one. A loader cuts the variable at its colons, so this is noted before it starts.
static bool one_layer;

// RTLD_NEXT misses a loader that came in with a Python module, and such a one may have any file name.
static void open_loader(void) {
  const char *path = "libOpenCL.so.1", *layers = getenv("OPENCL_LAYERS");
  STORE(one_layer, layers && !strchr(layers, ':'));
  void *library = RTLD_NEXT;
  if (!adopt(forwarded, library)) {
    dl_iterate_phdr(note_loader, &path);
    adopt(forwarded, library = dlopen(path, RTLD_LAZY));
  }
  adopt(drivers, library);
}

COLD void find_loader(void) {
  static pthread_once_t once = PTHREAD_ONCE_INIT;
  pthread_once(&once, open_loader);
}

COLD word missing_function(int function, word errcode_ret, bool returns_status) {
  int32_t status = function == FN_clGetPlatformIDs ? CL_PLATFORM_NOT_FOUND_KHR : CL_INVALID_OPERATION;
  if (errcode_ret) *(int32_t *)errcode_ret = status;
  return returns_status ? (word)status : 0;
}

// What each stub stands for. A name marks a function that the description lacks.
static struct {
  void *fn;
  int function;
  char *name;
} bound[STUB_COUNT];

static void *bind(int function, void *fn, const char *name) {
  static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
  pthread_mutex_lock(&lock);
  int i = 0;
  while (i < STUB_COUNT && bound[i].fn && (bound[i].fn != fn || bound[i].function != function)) i++;
  if (i < STUB_COUNT && !bound[i].fn)
    bound[i].fn = fn, bound[i].function = function, bound[i].name = name ? strdup(name) : NULL;
  pthread_mutex_unlock(&lock);
  if (i < STUB_COUNT) return stubs[i];
  if (self.thread)
    emit_note(self.thread, NOTE_UNREPLAYABLE, "the program took more function pointers than the shim can follow");
  return fn;
}

word enter_stub(STUB_WORDS(word)) {
  int stub = self.stub;
  if (likely(!bound[stub].name))
    return functions[bound[stub].function].record(bound[stub].fn, (const word[]){STUB_WORDS()});
  word (*driver)(STUB_WORDS(word)) = bound[stub].fn;
  const word name = (word)bound[stub].name;
  Call c;
  bool recorded = call_begin(&c, FN_unknownExtension, driver);
  if (recorded) call_enter(&c, &name, 1, &(Span){name, strlen(bound[stub].name)}, 1);
  c.result = driver(STUB_WORDS());
  if (!recorded) return c.result;
  call_returned(&c, 0);
  call_exit(&c, NO_SPANS);
  reveal(&c, 0); // for all the shim knows, it waited
  return call_end(&c);
}

static int find_function(const char *name) {
  for (int i = 0; i < FUNCTION_COUNT; i++)
    if (functions[i].record && !strcmp(functions[i].name, name)) return i;
  return -1;
}

// Returns the revision of an extension on the first of a platform's devices that has it.
static uint32_t extension_revision(word platform, const char *extension) {
  word devices[16], size;
  uint32_t count = 0, revision = UINT32_MAX;
  struct {
    uint32_t version;
    char name[64];
  } *list = allocate(MAX_VALUE);
  DRIVER(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, COUNT(devices), (word)devices, (word)&count);
  for (word d = least(count, COUNT(devices)); d--;)
    if (!DRIVER(clGetDeviceInfo, devices[d], CL_DEVICE_EXTENSIONS_WITH_VERSION, MAX_VALUE, (word)list, (word)&size))
      for (word i = 0; i < size / sizeof *list; i++)
        if (!strcmp(list[i].name, extension)) revision = list[i].version;
  free(list);
  return revision;
}

void bind_extension(Call *c, word platform, word name_pointer) {
  const char *name = (const char *)name_pointer;
  void *fn = (void *)c->result;
  if (!fn || !name || is_ours(fn) || !strncmp(name, "clIcd", 5)) return;
  int i = find_function(name);
  // A function's older form follows it.
  if (i >= 0 && functions[i + 1].below && extension_revision(platform, functions[i].version) < functions[i + 1].below)
    i++;
  c->result = (word)(i < 0 ? bind(FN_unknownExtension, fn, name) : bind(i, fn, NULL));
}

// Another layer, while the loader is starting it. Its two entry points usually call each other by name, which under a
// preload leads to the shim's.
static void *starting_layer;

__attribute__((noinline)) static void *find_symbol(void *library, const char *name) {
  int function = self.inside ? -1 : find_function(name);
  // A vendor's library, which a loader is opening, has few of the symbols.
  bool is_loader = function >= 0 && adopt(drivers, library);
  void *fn = real_dlsym()(library, name);
  if (fn && !strncmp(name, "clInitLayer", 11)) STORE(starting_layer, is_ours(fn) ? NULL : library);
  return is_loader && fn && !is_ours(fn) ? bind(function, fn, NULL) : fn;
}

// The real dlsym looks at its caller's address, so it must be reached by a tail call.
EARLY EXPORT void *dlsym(void *library, const char *name) {
  bool ours = library != RTLD_NEXT && library != RTLD_DEFAULT && name[0] == 'c' && name[1] == 'l';
  return (ours ? find_symbol : real_dlsym())(library, name);
}

enum { LAYER_API_VERSION = 0x4240, LAYER_NAME = 0x4241, LAYER_API_VERSION_100 = 100 };

EXPORT int32_t clGetLayerInfo(uint32_t name, size_t size, void *value, size_t *size_ret) {
  static const uint32_t version = LAYER_API_VERSION_100;
  Span answer = name == LAYER_NAME ? (Span){(word) "cltape", 7} : (Span){(word)&version, sizeof version};
  if ((name != LAYER_NAME && name != LAYER_API_VERSION) || (value && size < answer.size)) return CL_INVALID_VALUE;
  if (value) memcpy(value, (const void *)answer.address, answer.size);
  if (size_ret) *size_ret = answer.size;
  return CL_SUCCESS;
}

typedef int32_t InitLayer(uint32_t count, void *const *next, uint32_t *count_ret, void ***table_ret,
                          const word *properties);

static int32_t start_layer(const char *name, uint32_t count, void *const *next, uint32_t *count_ret, void ***table_ret,
                           const word *properties) {
  void *other = LOAD(starting_layer);
  InitLayer *meant = other ? real_dlsym()(other, name) : NULL;
  if (meant && !is_ours(meant)) return meant(count, next, count_ret, table_ret, properties);
  if (!next || !count_ret || !table_ret) return CL_INVALID_VALUE;
  // Where this is the only layer, the exports need not go through the loader just to come back here.
  void *exported = LOAD(forwarded[FN_clFlush]);
  bool alone = LOAD(one_layer) && exported && module_of(exported) == module_of(next[functions[FN_clFlush].slot]);
  void **table = memcpy(allocate(count * sizeof *table), next, count * sizeof *table);
  for (int i = 0; i < FUNCTION_COUNT; i++) {
    uint32_t slot = functions[i].slot;
    if (slot >= count || !next[slot]) continue;
    table[slot] = bind(i, next[slot], NULL);
    STORE(drivers[i], next[slot]);
    if (alone) STORE(forwarded[i], next[slot]);
  }
  *count_ret = count;
  *table_ret = table;
  return CL_SUCCESS;
}

EXPORT int32_t clInitLayer(uint32_t count, void *const *next, uint32_t *count_ret, void ***table_ret) {
  return start_layer(__func__, count, next, count_ret, table_ret, NULL);
}

EXPORT int32_t clInitLayerWithProperties(uint32_t count, void *const *next, uint32_t *count_ret, void ***table_ret,
                                         const word *properties) {
  return start_layer(__func__, count, next, count_ret, table_ret, properties);
}

EXPORT int32_t clDeinitLayer(void) { return CL_SUCCESS; }
