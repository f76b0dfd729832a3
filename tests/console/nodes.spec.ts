import { expect } from "@playwright/test";
import { button, FOREVER, row, rows, test, visit } from "./cluster";

test("a node is drained and resumed", async ({ page, cluster }) => {
  await cluster.run("resident", "etl", FOREVER, "--host=node-2", "--cores=1.5", "--memory=512M");
  await visit(page, "/nodes");
  const node = row(page, "Nodes", "node-2");
  await expect(node).toContainText(/1.5 of 2.*0.5 free.*512 MiB of 2 GiB.*1.5 GiB free/);

  await button(page, "Drain node-2").click();
  await page.getByLabel("Reason").fill("new disk");
  await page.getByLabel("Deadline").fill("soonish");
  await button(page, "Drain").click();
  await expect(page.getByRole("alert")).toContainText("soonish");
  await page.getByLabel("Deadline").fill("10m");
  await button(page, "Drain").click();
  await expect(node).toContainText(/new disk.*Its containers stop at.*Draining/);

  await button(page, "Drain node-2").click();
  await page.getByLabel("Deadline").fill("now");
  await page.keyboard.press("Enter");
  await expect(node).toContainText("Drained");
  await button(page, "Resume node-2").click();
  await expect(node).toContainText(/Running.*1.5 of 2/);
});

test("the heat map colours nodes by load, and picks one out", async ({ page, cluster }) => {
  await visit(page, "/nodes?sort=-cores");
  const map = page.getByRole("img", { name: "The load of 2 nodes" });
  const [first, second] = [
    { x: 100, y: 28 },
    { x: 320, y: 28 },
  ];
  const redAt = (at: typeof first) =>
    map.evaluate(
      (canvas: HTMLCanvasElement, { x, y }) =>
        canvas.getContext("2d")?.getImageData(x, y, 1, 1).data[0],
      at,
    );
  await cluster.run("hog", "etl", FOREVER, "--host=node-2", "--cores=2");
  await expect(rows(page, "Nodes")).toContainText(["node-2", "node-1"]);
  await expect.poll(() => redAt(first)).toBeGreaterThan(200);
  await expect.poll(() => redAt(second)).toBeLessThan(100);

  await map.hover({ position: second });
  await expect(page.getByRole("tooltip")).toContainText("node-2Running · 1 container");
  await map.click({ position: first });
  await expect(rows(page, "Nodes")).toHaveText([/^node-1/]);
});
