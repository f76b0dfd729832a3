import { Cell } from "../lib/cell";

const STORED_KEY = "heddle.key";

export const API = "/api/v1/";

export const signedOut = new Cell(false);

export class Refusal extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Browsers send a cookie to every port of its host, so the cookie alone may only read. The key that
 * completes it comes in the login link's fragment, and is stored where only this origin can get it.
 */
export function adoptKey(): void {
  const key = new URLSearchParams(location.hash.slice(1)).get("key");
  if (key) {
    localStorage.setItem(STORED_KEY, key);
    history.replaceState(null, "", location.pathname + location.search);
  }
  // Another tab has signed in or out.
  addEventListener("storage", (event) => {
    if (event.key === STORED_KEY) signedOut.set(event.newValue === null);
  });
}

export async function request(path: string, options: RequestInit = {}): Promise<Response> {
  const headers = new Headers(options.headers);
  const key = localStorage.getItem(STORED_KEY);
  if (key) headers.set("X-Heddle-Key", key);
  const response = await fetch(path, { ...options, headers, cache: "no-store" });
  if (response.ok) return response;
  if (response.status === 401) signedOut.set(true);
  const body = (await response.json().catch(() => ({}))) as { error?: string };
  throw new Refusal(response.status, body.error ?? `the server answered ${response.status}`);
}

export function post(path: string, body: object = {}): Promise<Response> {
  return request(API + path, {
    method: "POST",
    headers: { "Content-Type": "application/json" },
    body: JSON.stringify(body),
  });
}

export async function signOut(): Promise<void> {
  await request(`${API}session`, { method: "DELETE" });
  localStorage.removeItem(STORED_KEY);
  signedOut.set(true);
}

export async function readText(response: Response, onText: (text: string) => void): Promise<void> {
  const reader = response.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let part = await reader?.read(); part && !part.done; part = await reader?.read()) {
    onText(part.value);
  }
}

export const explain = (error: unknown) =>
  error instanceof Refusal
    ? error.message
    : "the manager did not answer; try again once the console has reconnected";
