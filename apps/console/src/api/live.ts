import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { useCell } from "../lib/cell";
import { visible } from "../lib/page-state";
import { type Query, withQuery } from "../lib/router";
import { API, Refusal, request } from "./client";
import { type Answer, watch } from "./stream";
import type { Session } from "./types";

/** Neither field is set until the first answer. */
export interface Live<T> {
  data?: T;
  refusal?: Refusal;
}

/** The answer to a GET, kept up to date. A new query shows the old answer until its own comes. */
export function useLive<T>(path: string | null, query: Query = {}): Live<T> {
  const [answer, setAnswer] = useState<Answer>();
  const full = path === null ? null : withQuery(API + path, query);
  useLayoutEffect(() => (full === null ? undefined : watch(full, setAnswer)), [full]);
  if (!answer || answer.path.split("?")[0] !== full?.split("?")[0]) return {};
  return answer.status === 200
    ? { data: answer.body as T }
    : { refusal: new Refusal(answer.status, (answer.body as { error: string }).error) };
}

export const useSession = () => useLive<Session>("session").data;

/** For what the event stream does not carry. */
export function usePolled(path: string, everyMs: number): Live<string> {
  const [live, setLive] = useState<Live<string>>({});
  const shown = useCell(visible);
  useEffect(() => {
    if (!shown) return undefined;
    const load = () =>
      void request(path)
        .then(async (response) => setLive({ data: await response.text() }))
        // The stream reports a manager that is away.
        .catch((error: unknown) => error instanceof Refusal && setLive({ refusal: error }));
    load();
    const timer = setInterval(load, everyMs);
    return () => clearInterval(timer);
  }, [path, everyMs, shown]);
  return live;
}
