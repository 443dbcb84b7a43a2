// Asks the kernel which pages were written, so that untouched memory costs next to nothing. Linux 6.7
// resolves asynchronous userfaultfd write protection by itself: the program sees no fault and no signal.
// Everything here needs memory_lock, and failure only means that the caller compares all bytes.
#include "state.h"

#include <fcntl.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

// From the kernel's ABI, for headers older than it.
enum { USER_MODE_ONLY = 1, REGISTER_WP = 2, FEATURE_WP_UNPOPULATED = 1 << 13, FEATURE_WP_ASYNC = 1 << 15 };
enum { SCAN_WP_MATCHING = 1, IS_WRITTEN = 2 };

typedef struct {
  word start, end, categories;
} Region;

typedef struct {
  word size, flags, start, end, walk_end, regions, region_count, max_pages, inverted, mask, anyof_mask, return_mask;
} ScanRequest;

#define SCAN_PAGEMAP _IOWR('f', 16, ScanRequest)

static enum { UNTRIED, WORKING, BROKEN } state;
static int faults, pagemap;
static ino_t faults_inode;

void pages_forget(void) { state = UNTRIED; }

// A program may close descriptors that are not its own, and with this one all watching ends.
static bool working(void) {
  struct stat status;
  if (state == UNTRIED) {
    struct uffdio_api api = {.api = UFFD_API, .features = FEATURE_WP_ASYNC | FEATURE_WP_UNPOPULATED};
    faults = move_out_of_the_way(syscall(SYS_userfaultfd, O_CLOEXEC | USER_MODE_ONLY));
    pagemap = move_out_of_the_way(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC));
    state = pagemap >= 0 && !ioctl(faults, UFFDIO_API, &api) && !fstat(faults, &status) ? WORKING : BROKEN;
    if (state == WORKING) faults_inode = status.st_ino;
    else close(faults), close(pagemap);
  } else if (state == WORKING && (fstat(faults, &status) || status.st_ino != faults_inode)) {
    state = BROKEN;
  }
  return state == WORKING;
}

static word page_below(word address) { return address & -(word)getpagesize(); }
static word page_above(word address) { return page_below(address + getpagesize() - 1); }

bool pages_watch(word address, word size) {
  word start = page_below(address);
  struct uffdio_register request = {.range = {start, page_above(address + size) - start}, .mode = REGISTER_WP};
  return working() && !ioctl(faults, UFFDIO_REGISTER, &request);
}

// The pages at either end may hold another allocation too.
void pages_unwatch(word address, word size) {
  word start = page_above(address), end = page_below(address + size);
  if (start < end && working()) ioctl(faults, UFFDIO_UNREGISTER, &(struct uffdio_range){start, end - start});
}

// Visits the watched pages written since the last time, after protecting them again.
bool pages_written(word start, word end, void (*visit)(void *, word start, word end), void *context) {
  Region regions[128] = {0};
  ScanRequest request = {.size = sizeof request,
                         .flags = SCAN_WP_MATCHING,
                         .start = page_below(start),
                         .end = page_above(end),
                         .regions = (word)regions,
                         .region_count = COUNT(regions),
                         .mask = IS_WRITTEN,
                         .return_mask = IS_WRITTEN};
  for (; working() && request.start < request.end; request.start = request.walk_end) {
    int found = ioctl(pagemap, SCAN_PAGEMAP, &request);
    if (found < 0) state = BROKEN;
    for (int i = 0; i < found; i++) visit(context, regions[i].start, regions[i].end);
  }
  return state == WORKING;
}
