// Places nodes in blocks by rack, at the largest size that keeps the whole map in view.
import type { ClusterNode } from "../../api/types";
import { byName } from "../../lib/format";

const MOST_HEIGHT = 340;
const MOST_WIDENING = 1.8;
const LABEL_HEIGHT = 20;
const LEAST_LABEL_WIDTH = 56;
/** With more racks, their names would leave the nodes no room. */
const MOST_LABELS = 40;

interface Size {
  width: number;
  height: number;
  gap: number;
}

const TILES: Size[] = [
  { width: 120, height: 56, gap: 6 },
  { width: 84, height: 44, gap: 4 },
];
const square = (side: number): Size => ({ width: side, height: side, gap: side > 12 ? 2 : 1 });

export interface Layout {
  size: Size;
  /** Whether a cell has room for its node's name. */
  named: boolean;
  height: number;
  cells: { node: ClusterNode; x: number; y: number }[];
  labels: { text: string; x: number; y: number; width: number }[];
}

export function layOut(nodes: ClusterNode[], width: number): Layout {
  const byRack = new Map<string, ClusterNode[]>();
  for (const node of nodes) {
    if (!byRack.get(node.rack)?.push(node)) byRack.set(node.rack, [node]);
  }
  const racks = [...byRack].sort(([a], [b]) => byName(a, b));
  for (const size of [...TILES, ...[28, 20, 14, 11, 8, 6, 5, 4].map(square)]) {
    const least = (nodes.length * (size.width + size.gap) * (size.height + size.gap)) / width;
    const layout = least <= MOST_HEIGHT && place(racks, nodes.length, size, width);
    if (layout && layout.height <= MOST_HEIGHT) return layout.named ? widen(layout, width) : layout;
  }
  return place(racks, nodes.length, square(3), width);
}

/** Gives spare width to the tiles, whose names can use it. */
function widen({ size, cells, labels, ...rest }: Layout, width: number): Layout {
  const step = size.width + size.gap;
  const scale = Math.min(
    MOST_WIDENING,
    (width + size.gap) / Math.max(...cells.map(({ x }) => x + step)),
  );
  return {
    ...rest,
    size: { ...size, width: step * scale - size.gap },
    cells: cells.map((cell) => ({ ...cell, x: cell.x * scale })),
    labels: labels.map((label) => ({ ...label, x: label.x * scale })),
  };
}

function place(racks: [string, ClusterNode[]][], total: number, size: Size, width: number): Layout {
  const [stepX, stepY] = [size.width + size.gap, size.height + size.gap];
  const named = TILES.includes(size);
  const usual = total / racks.length;
  const rows = named || racks.length === 1 ? 1 : Math.ceil(Math.sqrt(usual / 2.5));
  const labelled =
    racks.length > 1 &&
    racks.length <= MOST_LABELS &&
    Math.ceil(usual / rows) * stepX >= LEAST_LABEL_WIDTH;
  const between = labelled ? 14 : size.gap + 4;
  const mostColumns = Math.max(1, Math.floor((width + size.gap) / stepX));
  const layout: Layout = { size, named, height: 0, cells: [], labels: [] };
  let [left, top] = [0, 0];
  for (const [rack, nodes] of racks) {
    const columns = Math.min(mostColumns, Math.ceil(nodes.length / rows));
    const blockWidth = columns * stepX - size.gap;
    if (left > 0 && left + blockWidth > width) [left, top] = [0, layout.height + between];
    if (labelled) layout.labels.push({ text: rack, x: left, y: top, width: blockWidth });
    nodes.forEach((node, index) => {
      const y = top + (labelled ? LABEL_HEIGHT : 0) + Math.floor(index / columns) * stepY;
      layout.cells.push({ node, x: left + (index % columns) * stepX, y });
      layout.height = Math.max(layout.height, y + size.height);
    });
    left += blockWidth + size.gap + between;
  }
  return layout;
}
