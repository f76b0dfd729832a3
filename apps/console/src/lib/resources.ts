import type { Resources } from "../api/types";

export const share = (part: number, whole: number) => (whole > 0 ? part / whole : 0);

/** The largest share of any resource, which is how the scheduler measures use. */
export const dominantShare = (part: Resources, whole: Resources) =>
  Math.max(...Object.entries(whole).map(([name, all]) => share(part[name] ?? 0, all)));

/** Cores, memory, and then whatever else any of these holds. */
export const resourceNames = (all: Resources[]) => [
  ...new Set(["cores", "memory_mib", ...all.flatMap((resources) => Object.keys(resources))]),
];

export const cssPercent = (fraction: number) => `${Math.min(1, Math.max(0, fraction)) * 100}%`;
