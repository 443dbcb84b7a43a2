// Package viewer serves a page that shows traces: an overview, a timeline, kernels, launches and calls.
// The page is the ES modules under page/, embedded as they are.
//
// It keeps these invariants:
//
//  1. The data stays in Go. An answer's size follows the pixels or rows that asked for it, so a browser
//     copes with any trace, and a pan costs a few binary searches for each pixel.
//  2. What is kept for each call is a few numbers in a [column], with no pointers. The collector would
//     otherwise scan ten million of them during every pan. Arguments are read from the file on demand.
//  3. Nothing changes after loading but the caches, each under its own lock, so requests run side by side.
//  4. Only a request that has the secret and comes from this machine's own page reaches a trace. Other
//     users can connect to a loopback port, and so can any site that the user's browser visits.
//  5. Text from a trace reaches the page as JSON, and the page makes only text nodes of it.
package viewer
