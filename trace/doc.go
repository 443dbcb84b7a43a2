// Package trace reads and writes cltape's trace files. docs/format.md is the grammar.
//
// A trace is a header, a stream of records and a summary. [Open] a file, then take a [Reader] and range over
// [Reader.All]. Memory contents are not in the stream: a [Memory] record
// holds a [Blob] that [File.ReadBlob] fetches on demand.
//
// Consumers rely on these invariants:
//
//  1. The order of records is causal: if one call had returned before another began, in any thread,
//     it comes first. Replay would otherwise use objects that do not exist yet. The exception is
//     clSetKernelArg on different kernels, whose order cannot matter. Times are only roughly ascending.
//  2. Every call yields exactly one [Call] whose Phase is not [Entered], and it carries all the
//     arguments. An Entered record only announces a call that other records overtook, so a consumer
//     that does not care about overlap skips those and pairs nothing.
//  3. An [Object] names one creation. Drivers reuse addresses at once, so two objects named by
//     address would merge.
//  4. What a call took from the host ([Input], [Element], [Include]) comes before the record that ends the
//     call. What arrived later ([Output], [Timing], a [Fact] about a new object) comes after it, at the
//     point where the program could first know.
//  5. Records and the slices in them belong to the reader and may be overwritten by the next read, which
//     is what keeps reading calls free of allocation. Clone what you keep, and change no argument.
//  6. A record is only ever decoded from a block whose checksum held, so damage ends a trace early
//     and never changes a figure. A trace may still be hostile: indexes, sizes and object names in
//     it are claims to check.
package trace
