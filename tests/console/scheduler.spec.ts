import { expect } from "@playwright/test";
import { appNames, card, FOREVER, link, row, rows, test } from "./cluster";

test("queues show who borrows and who is preempted, and filter the applications", async ({
  page,
  cluster,
}) => {
  await link(page.getByRole("navigation"), "Scheduler").click();
  await expect(rows(page, "Queues").locator("[data-row]")).toHaveCount(5);
  await expect(page.getByText("Nothing was preempted lately")).toBeVisible();

  await cluster.run("borrower", "adhoc", FOREVER, "--array=1-3");
  await cluster.run("site", "web", FOREVER);
  const adhoc = row(page, "Queues", "adhoc");
  await expect(adhoc).toContainText("Over by 50%, at max");
  await expect(adhoc.getByRole("img")).toHaveAccessibleName(
    "Uses 75%, guaranteed 25%, at most 75%",
  );
  await expect(row(page, "Queues", "prod")).toContainText("Under by 50%");
  await expect(row(page, "Queues", "web")).toContainText("At guarantee");
  await expect(row(page, "Queues", "etl")).toContainText("Idle");
  await expect(row(page, "Users", "prod.web")).toContainText(/1 core · 1 GiB.*GiB/);

  await cluster.run("owner", "etl", FOREVER);
  await expect(adhoc).toContainText("Over by 25%");
  await expect(rows(page, "Preemptions")).toContainText([/of application 1.*adhoc/]);

  await link(rows(page, "Queues"), "prod").click();
  await expect(appNames(page)).toHaveText(["owner", "site"]);
  await expect(card(page, "Preemptions")).toContainText("Nothing was preempted lately");
  await link(adhoc, "adhoc").click();
  await expect(appNames(page)).toHaveText(["borrower"]);
  await link(page, "All applications").click();
  await expect(page).toHaveURL(/\/apps\?queue=root.adhoc$/);
  await expect(page.getByText("1 matching application")).toBeVisible();
});
