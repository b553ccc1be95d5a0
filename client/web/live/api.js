// The page's calls to the dashboard, each with the viewer's own token.

/** @import { Calls, WatchEvent } from "../common/messages.js" */

const TOKEN_KEY = "fleetloc-token";
/** The fleet is sent several times a second, so a longer silence means that something hangs. */
const MAX_SILENCE_MS = 8000;

export class ApiError extends Error {
  /**
   * @param {string} code A gRPC status, such as NOT_FOUND, or NO_DASHBOARD.
   * @param {string} message
   */
  constructor(code, message) {
    super(message);
    this.code = code;
  }
}

/** @type {(error: unknown, ...codes: string[]) => boolean} */
export const hasCode = (error, ...codes) => error instanceof ApiError && codes.includes(error.code);

/** @type {(error: unknown) => string} */
export const messageOf = (error) => (error instanceof Error ? error.message : String(error));

export const token = {
  get: () => sessionStorage.getItem(TOKEN_KEY) ?? "",
  /** @param {string} value */
  set: (value) => sessionStorage.setItem(TOKEN_KEY, value),
};

/** @returns {never} */
function dashboardGone() {
  throw new ApiError("NO_DASHBOARD", "The connection to it failed.");
}

/**
 * @param {string} method
 * @param {object} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Response>} A successful one.
 */
export async function post(method, request, signal) {
  const headers = { "Content-Type": "application/json", Authorization: `Bearer ${token.get()}` };
  const options = { method: "POST", headers, body: JSON.stringify(request), signal };
  const response = await fetch(`api/${method}`, options).catch(dashboardGone);
  const code = response.ok ? response.headers.get("Fleetloc-Error") : "NO_DASHBOARD";
  if (code) throw new ApiError(code, await response.text());
  return response;
}

/**
 * @template {keyof Calls} Method
 * @param {Method} method
 * @param {Calls[Method][0]} request
 * @param {AbortSignal} [signal]
 * @returns {Promise<Calls[Method][1]>}
 */
export async function call(method, request, signal) {
  return (await post(method, request, signal)).json();
}

/**
 * Yields the fleet, and the belief of `session` if one is named. Ends only by throwing.
 * @param {string} session
 * @param {AbortSignal} signal Aborting it closes the stream.
 * @returns {AsyncGenerator<WatchEvent>}
 */
export async function* watch(session, signal) {
  const { body } = await post("Watch", { session }, signal);
  const reader = (body ?? dashboardGone()).pipeThrough(new TextDecoderStream()).getReader();
  let partial = "";
  let heardAt = performance.now();
  for (;;) {
    const watchdog = setTimeout(() => reader.cancel(), MAX_SILENCE_MS);
    const { value } = await reader
      .read()
      .catch(dashboardGone)
      .finally(() => clearTimeout(watchdog));
    const lines = (partial + (value ?? dashboardGone())).split("\n");
    partial = lines.pop() ?? "";
    for (const line of lines.filter(Boolean)) {
      /** @type {WatchEvent} */
      const event = JSON.parse(line);
      if (event.failure) throw new ApiError(event.failure.code, event.failure.message);
      heardAt = performance.now();
      yield event;
    }
    if (performance.now() - heardAt > MAX_SILENCE_MS) {
      throw new ApiError("UNAVAILABLE", "It has stopped sending.");
    }
  }
}

/**
 * Resolves after a time, or as soon as `signal` is aborted.
 * @type {(milliseconds: number, signal: AbortSignal) => Promise<void>}
 */
export function sleep(milliseconds, signal) {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal.removeEventListener("abort", wake);
      resolve();
    };
    const timer = setTimeout(wake, signal.aborted ? 0 : milliseconds);
    signal.addEventListener("abort", wake);
  });
}
