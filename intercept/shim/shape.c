// Where the bytes of rectangles and images lie in the program's memory, and new objects' contents.
#include "state.h"

static Shape rows(word address, word row_bytes, word count, word slices, word row_pitch, word slice_pitch) {
  if (!row_pitch) row_pitch = row_bytes;
  return (Shape){address, row_bytes, count, slices, row_pitch, slice_pitch ? slice_pitch : row_pitch * count};
}

Shape rectangle(word ptr, word origin, word region, word row_pitch, word slice_pitch) {
  const word *o = (const word *)origin, *r = (const word *)region;
  if (!o || !r) return linear(0, 0);
  Shape s = rows(ptr, r[0], r[1], r[2], row_pitch, slice_pitch);
  s.address += o[0] + o[1] * s.row_pitch + o[2] * s.slice_pitch;
  return s;
}

static word element_size(word image) { return ASK(clGetImageInfo, image, CL_IMAGE_ELEMENT_SIZE); }

// The second coordinate of a 1D array counts slices.
Shape pixels(word image, word ptr, word region, word row_pitch, word slice_pitch) {
  const word *r = (const word *)region;
  if (!r) return linear(0, 0);
  bool layers = ASK(clGetMemObjectInfo, image, CL_MEM_TYPE) == CL_MEM_OBJECT_IMAGE1D_ARRAY;
  return rows(ptr, r[0] * element_size(image), layers ? 1 : r[1], layers ? r[1] : r[2], row_pitch, slice_pitch);
}

word color_size(Call *c, word image) {
  if (!image || !readable(c->thread, image, sizeof(word))) return SPAN_UNREAD;
  return (uint32_t)ASK(clGetImageInfo, image, CL_IMAGE_FORMAT) == CL_DEPTH ? sizeof(float) : 4 * sizeof(float);
}

// An object that uses SVM or USM as its storage has no contents of its own.
static void contents(Call *c, word flags, Shape shape) {
  if (!shape.address || !c->result || !LOAD(control->data)) return;
  MemoryKind kind = memory_kind(shape.address);
  if (flags & CL_MEM_COPY_HOST_PTR ? kind != DEVICE : flags & CL_MEM_USE_HOST_PTR && kind == ORDINARY)
    emit_contents(c->thread, ROLE_INPUT, 0, shape);
}

void buffer_contents(Call *c, word flags, word host_ptr, word size) { contents(c, flags, linear(host_ptr, size)); }

void image_contents(Call *c, word flags, word host_ptr, word width, word height, word depth, word row_pitch,
                    word slice_pitch) {
  if (host_ptr)
    contents(c, flags, rows(host_ptr, width * element_size(c->result), height, depth, row_pitch, slice_pitch));
}

// Programs leave garbage in the fields that the image's type does not use.
void described_image_contents(Call *c, word flags, word host_ptr, word desc) {
  const struct {
    uint32_t type;
    word width, height, depth, array_size, row_pitch, slice_pitch;
  } *d = (const void *)desc;
  bool array = d->type == CL_MEM_OBJECT_IMAGE1D_ARRAY || d->type == CL_MEM_OBJECT_IMAGE2D_ARRAY,
       solid = d->type == CL_MEM_OBJECT_IMAGE3D;
  bool tall = solid || d->type == CL_MEM_OBJECT_IMAGE2D || d->type == CL_MEM_OBJECT_IMAGE2D_ARRAY;
  image_contents(c, flags, host_ptr, d->width, tall ? d->height : 1,
                 solid   ? d->depth
                 : array ? d->array_size
                         : 1,
                 d->row_pitch, solid || array ? d->slice_pitch : 0);
}
