import { cssPercent } from "../lib/resources";
import type { Tone } from "./badge";

/** A bar of one or more parts, each a fraction of the whole. The first part is its value. */
export function Meter({ label, parts }: { label: string; parts: [Tone | "soft", number][] }) {
  const value = Math.min(100, Math.round(100 * (parts[0]?.[1] ?? 0)));
  return (
    <div class="meter" role="meter" aria-label={label} aria-valuenow={value}>
      {parts.map(
        ([tone, fraction], index) =>
          fraction > 0 && <i key={index} class={tone} style={{ width: cssPercent(fraction) }} />,
      )}
    </div>
  );
}

export function Legend({ items }: { items: [swatch: string, text: string][] }) {
  return (
    <ul class="legend">
      {items.map(([swatch, text]) => (
        <li key={text}>
          <i class={`swatch ${swatch}`} />
          {text}
        </li>
      ))}
    </ul>
  );
}
