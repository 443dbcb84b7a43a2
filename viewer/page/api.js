// The server's answers. The Go types behind them say what each field means.

import { failure, fill, part } from "./dom.js";

/**
 * @typedef {{function: string, kernel: string, kind: string, failed: boolean}} Label
 * @typedef {{trace: number, id: number, device: boolean, name: string, detail: string, lanes: number}} Track
 * @typedef {{lane: number, start: number, end: number}} Place
 * @typedef {Place & {label: Label, call: number, count: number, busy: number, dimmed: boolean}} Span
 * @typedef {Label & {device: boolean, count: number, inside: number, longest: number}} Share
 * @typedef {{name: string, total_ns: number, min_ns: number,
 *   median_ns: number, p99_ns: number, max_ns: number, estimated: boolean}} Times
 * @typedef {Times & {launches: number, timed: number, share: number, local_size: string}} Kernel
 * @typedef {Times & {count: number, timed: number, bytes: number, bytes_per_second: number}} Transfer
 * @typedef {Times & {count: number, failed: number, share: number}} CallTotal
 * @typedef {{rule: string, level: "error" | "warning" | "advice", call: number,
 *   message: string, hint?: string, log?: string, count: number, cost_ns: number}} Finding
 * @typedef {{launches: number, timed: number, total_ns: number, typical_ns: number, estimated: boolean}} Side
 * @typedef {{name: string, before: Side, after: Side, change: number, noise: number,
 *   trend: "slower" | "faster" | "same" | "added" | "removed" | "untimed"}} Change
 * @typedef {{from: number, to: number, count: number, total: number, least: number, most: number, call: number}} Bucket
 * @typedef {{first: number, slowest: number, bins: Bucket[] | null, logarithmic: boolean, slices: Bucket[] | null}} Launches
 * @typedef {{call: number, label: number, thread: number, host: Place, text: string, result: string}} Line
 * @typedef {{total: number, first: number, rows: Line[]}} CallPage
 * @typedef {{call: number, label: number, device: Place | null, reason: string}} Wait
 * @typedef {{call: number, size: number, row_bytes: number, part: string, touched: number}} Contents
 * @typedef {{files: string[], file: number, text: string, line: number, options: string, missing: string}} Source
 */

/**
 * @typedef {Line & {
 *   arguments: [string, string][], stack: [string, string][],
 *   queue: string, bytes: number, device: Place | null, queued: number, submit: number, untimed: string, waits: Wait[],
 *   launch: number, global: number[], local: number[], offset: number[], extract: string,
 * }} Detail
 */

/**
 * @typedef {{
 *   index: number, name: string, type: string, value: string,
 *   memory: boolean, size: number, element: string, before: Contents | null, after: Contents | null,
 * }} Argument
 */

/**
 * @typedef {{
 *   name: string, notices: string[], start: number, end: number, labels: Label[],
 *   header: {command: string[] | null, host: string, rank?: string, start: string, origin?: string, no_data?: boolean},
 *   summary: {duration_ns: number, calls: number, commands: number, timed_commands: number, launches: number,
 *     replayable: string, reasons: string[] | null, devices: {name: string, driver: string}[] | null},
 *   kernels: Kernel[], transfers: Transfer[], calls: CallTotal[],
 *   activity: {kernel: number[], transfer: number[], build: number[]}, slice_width: number,
 * }} Trace
 */

/**
 * @typedef {{
 *   traces: Trace[], tracks: Track[], start: number, end: number, one_clock: boolean,
 *   exports: {name: string, extensions: string[], viewer: string}[],
 * }} Session
 */

/**
 * @typedef {object} Answers
 * @property {Session} session
 * @property {{findings: Finding[], skipped: string[]}} findings
 * @property {{total: number, position: number, trace: number, call: number}} match
 * @property {Change[]} compare
 * @property {number} neighbour
 * @property {Share[]} range
 * @property {Launches} kernel
 * @property {CallPage} calls
 * @property {Detail} call
 * @property {Argument[]} arguments
 * @property {Source} source
 */

/** @typedef {Record<string, string | number>} Parameters */

/**
 * @param {string} name
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 */
async function ask(name, parameters, signal) {
  const query = new URLSearchParams(Object.entries(parameters).map(([key, value]) => [key, String(value)]));
  const response = await fetch(`api/${name}?${query}`, { signal }).catch(() => undefined);
  if (!response)
    throw new Error("cltape view is not answering. Start it again, and open the new address that it prints.");
  if (!response.ok) throw new Error(sentence(await response.text()));
  return response;
}

/**
 * Makes a sentence of a message that was written for the command line.
 * @param {string} message
 */
export const sentence = (message) =>
  message
    .trim()
    .replace(/^[a-z]+ /, (word) => (word === "cltape " ? word : word[0].toUpperCase() + word.slice(1)))
    .replace(/\.?$/, ".");

/**
 * @template {keyof Answers} Name
 * @param {Name} name
 * @param {Parameters} parameters
 * @param {AbortSignal} [signal]
 * @returns {Promise<Answers[Name]>}
 */
export const get = async (name, parameters, signal) => (await ask(name, parameters, signal)).json();

/** @param {Parameters} parameters */
export const getContents = async (parameters) => (await ask("contents", parameters)).arrayBuffer();

/**
 * @param {Parameters} parameters
 * @param {(lane: number) => number} traceOf
 * @returns {Promise<Span[]>}
 */
export async function getSpans(parameters, traceOf) {
  const fields = new Float64Array(await (await ask("spans", parameters)).arrayBuffer());
  const spans = [];
  for (let i = 0; i < fields.length;) {
    const lane = fields[i++];
    const { labels } = session.traces[traceOf(lane)];
    spans.push({
      lane,
      start: fields[i++],
      end: fields[i++],
      label: labels[fields[i++]],
      call: fields[i++],
      count: fields[i++],
      busy: fields[i++],
      dimmed: fields[i++] > 0,
    });
  }
  return spans;
}

/** @param {unknown} error is shown at the top of the page */
export const alarm = (error) => fill(part("alarm"), failure(error));

/**
 * Makes a function that keeps one request under way, and then asks only the last question that came meanwhile.
 * @template Question, Answer
 * @param {(question: Question) => Promise<Answer>} request
 * @param {(answer: Answer, question: Question) => void} use
 * @returns {(question: Question) => void}
 */
export function latest(request, use) {
  /** @type {Question[]} */
  let waiting = [];
  let busy = false;
  return async (next) => {
    waiting = [next];
    if (busy) return;
    busy = true;
    while (waiting.length > 0) {
      const [question] = waiting.splice(0);
      await request(question).then((answer) => use(answer, question), alarm);
    }
    busy = false;
  };
}

export const session = await get("session", {}).catch((error) => {
  alarm(error);
  throw error;
});
