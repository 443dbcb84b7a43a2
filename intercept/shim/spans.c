// The sizes of arguments that end with a terminator. They are measured before the driver has judged
// the call, so every page is checked first.
#include "call.h"

Span string_span(Call *c, word address) {
  for (word at = address; at && at - address < MAX_SPAN && readable(c->thread, at, 1);) {
    word left = (1 << PAGE_BITS) - at % (1 << PAGE_BITS), length = strnlen((const char *)at, left);
    at += length;
    if (length < left) return (Span){address, at - address};
  }
  return (Span){address, SPAN_UNREAD};
}

// Counts the words up to and including the first terminator found at every stride, from start on.
static word count_words(Call *c, word address, word start, word stride, word terminator) {
  for (word i = start; address && i < 4096 && readable(c->thread, address + 8 * i, 8); i += stride)
    if (load(address + 8 * i) == terminator) return i + 1;
  return SPAN_UNREAD;
}

Span list_span(Call *c, word address) { return array_span(c, address, count_words(c, address, 0, 2, 0), 8); }

// Lists of counts and of names have a terminator of their own before the list's.
word partition_length(Call *c, word address) {
  word scheme = address && readable(c->thread, address, 8) ? load(address) : 0, inner;
  if (scheme == CL_DEVICE_PARTITION_BY_COUNTS || scheme == CL_DEVICE_PARTITION_BY_COUNTS_EXT)
    inner = count_words(c, address, 1, 1, 0);
  else if (scheme == CL_DEVICE_PARTITION_BY_NAMES_INTEL) inner = count_words(c, address, 1, 1, -1);
  else return count_words(c, address, 0, 2, 0);
  return inner == SPAN_UNREAD ? inner : inner + 1;
}
