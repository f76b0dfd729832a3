import { useEffect, useState } from "preact/hooks";
import { API, readText, Refusal, request } from "../../api/client";
import { useCell } from "../../lib/cell";
import { visible } from "../../lib/page-state";
import { withQuery } from "../../lib/router";

const TAIL_LINES = 1000;
const KEPT_CHARACTERS = 200_000;
const DRAW_EVERY_MS = 100;
const RETRY_MS = 2000;
// eslint-disable-next-line no-control-regex -- A terminal's colour and cursor codes.
const TERMINAL_CODES = /\x1b\[[0-9;?]*[A-Za-z]/g;

interface Log {
  text: string;
  /** Whether there may be more before `text`. */
  cut: boolean;
  ended: boolean;
  refusal?: Refusal;
}

/** As a terminal would leave it: a progress bar that redraws its line shows its last state. */
function plain(text: string): string {
  return text
    .replace(TERMINAL_CODES, "")
    .split("\n")
    .map((line) => line.split("\r").findLast(Boolean) ?? "")
    .join("\n");
}

async function follow(path: string, signal: AbortSignal, show: (log: Log) => void): Promise<void> {
  let kept = "";
  let dropped = false;
  let drawing: number | undefined;
  const draw = (ended: boolean) => {
    drawing = undefined;
    show({ text: plain(kept), cut: dropped || kept.split("\n").length > TAIL_LINES, ended });
  };
  try {
    await readText(await request(path, { signal }), (text) => {
      dropped ||= kept.length + text.length > KEPT_CHARACTERS;
      kept = (kept + text).slice(-KEPT_CHARACTERS);
      drawing ??= setTimeout(() => draw(false), DRAW_EVERY_MS);
    });
  } finally {
    clearTimeout(drawing);
  }
  draw(true);
}

/**
 * The end of a container's output, followed while the tab is shown. An end may be only a break, so it
 * is read again until one whole reading has begun after the container stopped being `alive`.
 */
export function useLog(container: string, stream: string, alive: boolean): Log {
  const [log, setLog] = useState<Log>({ text: "", cut: false, ended: false });
  const [tries, setTries] = useState(0);
  const wanted = useCell(visible);
  useEffect(() => {
    if (!wanted) return undefined;
    const stop = new AbortController();
    let retry: number | undefined;
    const path = `${API}containers/${encodeURIComponent(container)}/logs`;
    const query = { stream, tail: TAIL_LINES, follow: "true" };
    const onFailure = (error: unknown) => {
      if (!(error instanceof Refusal)) return false;
      setLog((old) => ({ ...old, refusal: error }));
      return error.status < 500;
    };
    void follow(withQuery(path, query), stop.signal, setLog)
      .then(() => true, onFailure)
      .then((answered) => {
        if (stop.signal.aborted || (answered && !alive)) return;
        retry = setTimeout(() => setTries(tries + 1), RETRY_MS);
      });
    return () => {
      stop.abort();
      clearTimeout(retry);
    };
  }, [container, stream, alive, wanted, tries]);
  return log;
}
