// Package replay runs a trace's calls again on a device of this machine, and checks every result that the
// recorded program read.
//
// [Run] starts a worker process for each pass through the trace, so that a driver's crash or hang can be
// named (isolate.go). The worker plans (plan.go), chooses devices (target.go) and runs the engine, whose one
// loop interprets api.Funcs (engine.go, call.go). Irregular calls are in files named after their objects.
// The worker only reports differences (check.go); judge.go decides what they mean, with further runs if need be.
//
// [Extract], [WriteBuffer] and [Tune] replay a trace up to some launches, and run those alone (solo.go) to take a
// snapshot of them (cut.go). Tuning then runs the snapshot's own trace, once for each build (tune_trial.go).
//
// Invariants:
//
//  1. Calls are made one at a time, in the trace's order, which is causal. A call that others overtook is
//     submitted at its entry and waited for at its exit, or it could wait for a call that is yet to come.
//  2. The engine waits wherever the program learnt that a command had ended, and never for a command that
//     an unset user event holds back. Such a wait would not return, so it is an error that names the event.
//  3. The engine owns one reference to each object and only counts the trace's, so no trace can make it use
//     a dead handle.
//  4. The host memory that a driver is given is sized from the call's own arguments, never from what a
//     record claims, and stays referenced until the command has ended.
//  5. Whatever is compared holds recorded addresses: pointers are relocated on the way in and restored on
//     the way out.
//  6. Bytes that cannot be judged are counted as unchecked. Where they could hide a fault, the verdict is
//     not a match.
package replay
