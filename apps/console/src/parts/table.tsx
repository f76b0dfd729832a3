import type { ComponentChildren } from "preact";
import { count } from "../lib/format";
import { here, useQuery } from "../lib/router";

export const PAGE_ROWS = 50;

export interface Column<Row> {
  title: string;
  cell: (row: Row) => ComponentChildren;
  /** Its value for the `sort` parameter, if it can be sorted by. */
  sort?: string;
  /** "number" aligns right, "grow" takes spare width, and "minor" is hidden when there is little. */
  class?: string;
}

export interface Order {
  by: string;
  descending: boolean;
}

/** The `sort` parameter: a column, after a minus sign if descending. */
export function useOrder(usual: string): Order {
  const sort = useQuery()("sort") || usual;
  return { by: sort.replace(/^-/, ""), descending: sort.startsWith("-") };
}

export function usePageNumber(): number {
  const page = Number(useQuery()("page"));
  return Number.isSafeInteger(page) && page > 1 ? page : 1;
}

/** The rows of the page that the address names, or else of the last one. */
export function usePage<Row>(rows: Row[]): Row[] {
  const page = Math.min(usePageNumber(), Math.ceil(rows.length / PAGE_ROWS));
  return rows.slice((page - 1) * PAGE_ROWS, page * PAGE_ROWS);
}

/** A row's link that is marked `data-row` is followed by a click anywhere on the row. */
export function Table<Row>(props: {
  label: string;
  columns: Column<Row>[];
  rows: Row[];
  rowKey: (row: Row) => string | number;
  order?: Order;
  isChosen?: (row: Row) => boolean;
}) {
  return (
    <div class="table">
      <table aria-label={props.label}>
        <thead>
          <tr>
            {props.columns.map((column) => (
              <Heading key={column.title} column={column} order={props.order} />
            ))}
          </tr>
        </thead>
        <tbody>
          {props.rows.map((row) => (
            <tr key={props.rowKey(row)} aria-current={props.isChosen?.(row)} onClick={onRowClick}>
              {props.columns.map((column) => (
                <td key={column.title} class={column.class}>
                  {column.cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

function onRowClick(event: MouseEvent): void {
  if ((event.target as Element).closest("a, button") || getSelection()?.toString()) return;
  (event.currentTarget as Element).querySelector<HTMLElement>("[data-row]")?.click();
}

function Heading<Row>({ column, order }: { column: Column<Row>; order?: Order }) {
  if (!order || !column.sort) return <th class={column.class}>{column.title}</th>;
  const active = order.by === column.sort;
  const descendNext = active ? !order.descending : column.class?.includes("number");
  return (
    <th
      class={column.class}
      aria-sort={active ? (order.descending ? "descending" : "ascending") : undefined}
    >
      <a href={here({ sort: (descendNext ? "-" : "") + column.sort, page: null })}>
        {column.title}
      </a>
    </th>
  );
}

export function Pager({ total }: { total: number }) {
  const last = Math.ceil(total / PAGE_ROWS);
  const page = Math.min(usePageNumber(), last);
  if (last <= 1) return null;
  const step = (text: string, to: number) => (
    <a
      class="button"
      onClick={(event) => event.currentTarget.closest(".card")?.scrollIntoView()}
      href={to < 1 || to > last || to === page ? undefined : here({ page: to > 1 ? to : null })}
    >
      {text}
    </a>
  );
  return (
    <nav class="pager" aria-label="Pages of rows">
      <span>
        {count((page - 1) * PAGE_ROWS + 1)}–{count(Math.min(total, page * PAGE_ROWS))} of{" "}
        {count(total)}
      </span>
      {last > 2 && step("First", 1)}
      {step("Previous", page - 1)}
      {step("Next", page + 1)}
      {last > 2 && step("Last", last)}
    </nav>
  );
}
