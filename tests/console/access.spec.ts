import { expect } from "@playwright/test";
import { join } from "node:path";
import { button, card, FOREVER, rows, signIn, test, visit } from "./cluster";

test("signing in leaves no key in the address, and signing out says how to return", async ({
  page,
  cluster,
}) => {
  expect(page.url()).toBe(`${new URL(page.url()).origin}/`);
  await button(page, "Sign out").click();
  await expect(page.getByText("heddle ui")).toBeVisible();
  await visit(page, "/nodes");
  await expect(page.getByRole("heading")).toHaveText("Sign in to Heddle");
  await signIn(page, await cluster.heddle("ui"));
});

test("the cookie alone may only look", async ({ page, cluster }) => {
  const app = await cluster.run("private", "etl", FOREVER);
  await page.evaluate(() => localStorage.clear());
  await visit(page, `/apps/${app}`);
  await expect(page.getByText("Read-only", { exact: true })).toBeVisible();
  await expect(card(page, "Containers")).toContainText("You may not see this");
  await expect(button(page, "Kill…")).toBeHidden();
  await visit(page, "/nodes");
  await expect(rows(page, "Nodes")).toHaveCount(2);
  await expect(button(page, "Drain node-1")).toBeHidden();
});

test("an ordinary user is told in place what is not theirs", async ({ page, cluster }) => {
  const app = await cluster.run("private", "etl", FOREVER);
  const home = join(cluster.folder, "guest");
  const credential = cluster.write("credential", await cluster.heddle("admin", "issue", "guest"));
  await cluster.heddleIn(home, "login", credential);
  await signIn(page, await cluster.heddleIn(home, "ui"));

  await visit(page, `/apps/${app}`);
  await expect(card(page, "Containers")).toContainText("You may not see this");
  await button(page, "Kill…").click();
  await button(page, "Kill").click();
  await expect(page.getByRole("alert")).toContainText("admin");
  expect(await cluster.status(app)).toMatchObject({ state: "running" });
  await visit(page, "/tools/config");
  await expect(page.getByText("You may not see this")).toBeVisible();
});
