import { expect } from "@playwright/test";
import { link, row, rows, test } from "./cluster";

test("the tools show actors, settings, the log, metrics and the API", async ({ page }) => {
  const search = page.getByRole("searchbox");
  await link(page, "Tools").click();
  const rate = row(page, "actors", "manager").getByRole("cell").nth(4);
  await expect(rate).toHaveText(/^[\d,]+$/);

  await link(page, "Configuration").click();
  await search.fill("adhoc.max");
  await expect(rows(page, "settings").first()).toContainText("75%");

  await link(page, "Log").click();
  await expect(page).toHaveURL(/\/tools\/log$/);
  await search.fill("node-2");
  await expect(page.getByRole("log")).toContainText("node-2");
  await expect(page.getByRole("log")).not.toContainText("node-1");

  await link(page, "Metrics").click();
  await expect(row(page, "metrics", "heddle_nodes")).toContainText('state="running"2');

  await link(page, "API").click();
  await expect(rows(page, "calls").filter({ hasText: "/kill" })).toContainText("POST");
});
