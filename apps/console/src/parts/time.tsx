import { useCell } from "../lib/cell";
import { ago, dateAndTime, duration } from "../lib/format";
import { now } from "../lib/page-state";

export function Ago({ time }: { time: number }) {
  return <time title={dateAndTime(time)}>{ago(useCell(now) - time)}</time>;
}

/** It counts up until there is an end. */
export function Elapsed({ from, to }: { from: number; to?: number | null }) {
  return to ? <>{duration(to - from)}</> : <Since time={from} />;
}

function Since({ time }: { time: number }) {
  const ms = useCell(now) - time;
  return <>{ms < 1000 ? "0 s" : duration(ms - (ms % 1000))}</>;
}
