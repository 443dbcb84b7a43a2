// Package intercept records OpenCL programs. The shim, in shim/, is a C library inside the program that
// copies each call into its thread's shared-memory ring. This package builds the shim, launches the
// program, and is the recorder: it drains the rings and writes the trace.
//
// shim/protocol.h states what the two halves promise each other. The recorder adds:
//
//  1. A pass takes only records older than its own start, oldest first. Whatever such a record depends
//     on was published before that, so it is in the same pass or an earlier one.
//  2. Handles become Objects in that order: an input at its call's entry, a new object at the exit.
//     A driver may hand an address out again before the release that freed it has returned.
//  3. At most one call has been entered and not yet written. Anything that comes between it and its
//     exit makes it an Entered record first, which keeps call indexes in the order of entry.
//  4. A ring's tail never passes bytes that are still referred to.
package intercept
