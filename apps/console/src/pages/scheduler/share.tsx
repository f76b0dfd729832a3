// How a queue's use stands against its guarantee and its maximum, as a bar and in words.
import type { Queue } from "../../api/types";
import { amount, percent } from "../../lib/format";
import { cssPercent } from "../../lib/resources";
import { Badge, type Tone } from "../../parts/badge";
import { Legend } from "../../parts/meter";

/** A difference smaller than this, in percent of the cluster, would print as none. */
const CLOSE = 0.5;

export const ofCluster = (value: number) => percent(value / 100);

/** A maximum that is not the same share of every resource names those that it limits. */
export function maximum({ max_percent: max, max_amounts: amounts }: Queue): string {
  if (!amounts) return ofCluster(max);
  const limits = Object.entries(amounts).map(([name, most]) => amount(name, most));
  return `${ofCluster(max)} (${limits.join(" · ")})`;
}

function isAtMax({ used, used_percent, max_percent, max_amounts: amounts }: Queue): boolean {
  if (!amounts) return max_percent - used_percent < CLOSE;
  return Object.entries(amounts).some(([name, most]) => most > 0 && (used[name] ?? 0) >= most);
}

function standing(queue: Queue): { tone: Tone; text: string } {
  const { used_percent: used, guarantee_percent: guarantee } = queue;
  const over = used - guarantee;
  if (used === 0) return { tone: "idle", text: "idle" };
  if (queue.path === "root") return { tone: "busy", text: `${ofCluster(used)} in use` };
  if (over <= -CLOSE) return { tone: "good", text: `under by ${ofCluster(-over)}` };
  if (over < CLOSE) return { tone: "good", text: "at guarantee" };
  return {
    tone: "warn",
    text: `over by ${ofCluster(over)}${isAtMax(queue) ? ", at max" : ""}`,
  };
}

export const Standing = ({ queue }: { queue: Queue }) => <Badge {...standing(queue)} />;

export function ShareBar({ queue }: { queue: Queue }) {
  const { used_percent: used, guarantee_percent: guarantee, max_percent: max } = queue;
  const label = `Uses ${ofCluster(used)}, guaranteed ${ofCluster(guarantee)}, at most ${maximum(queue)}`;
  const root = queue.path === "root";
  const layer = (kind: string, value: number) =>
    value > 0 && <i key={kind} class={kind} style={{ width: cssPercent(value / 100) }} />;
  return (
    <div class="share" role="img" aria-label={label} title={label}>
      {layer("allowed", max)}
      {!root && layer("promised", guarantee)}
      {layer("warn", used > guarantee ? used : 0)}
      {layer(root ? "busy" : "good", Math.min(used, guarantee))}
      {!root && layer("mark", guarantee)}
    </div>
  );
}

export function ShareLegend() {
  return (
    <Legend
      items={[
        ["good", "Within guarantee"],
        ["warn", "Borrowed"],
        ["promised", "Guaranteed, unused"],
        ["allowed", "Up to maximum"],
      ]}
    />
  );
}
