// The search page in headless Chromium. CHROMIUM and PIVOTRY may name the two programs.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, mkdtempDisposableSync, readFileSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";

import { chromium } from "playwright-core";

const TOKEN = "0123456789abcdef";
const MARKUP = '<img src=x onerror="alert(1)"> café "kettle"';

const pivotry = resolve(process.env.PIVOTRY ?? join(import.meta.dirname, "../../target/debug/pivotry"));
const executablePath = process.env.CHROMIUM ?? execFileSync("which", ["chromium"], { encoding: "utf8" }).trim();
const browser = await chromium.launch({ executablePath, args: ["--disable-quic"] });
const folder = mkdtempDisposableSync(join(tmpdir(), "pivotry-"));
after(() => browser.close().finally(folder.remove));

const inFolder = (name) => join(folder.path, name);
const run = (line) => execFileSync(pivotry, line.split(" "), { cwd: folder.path, stdio: "pipe" });

/** Opens the page of a new server. The test fails on a script's error, a broken policy or a request to elsewhere. */
async function open(context, line) {
  const server = spawn(pivotry, `serve ${line} --port 0`.split(" "), { cwd: folder.path, stdio: ["ignore", "pipe", "inherit"] });
  const [page, faults] = [await browser.newPage(), []];
  context.after(async () => {
    await page.close().finally(() => server.kill());
    assert.deepEqual(faults, []);
  });
  const [greeting] = await once(createInterface(server.stdout), "line");
  const address = greeting.split(" ").at(-1);
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /policy|trusted/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => request.url().replace("blob:", "").startsWith(address) || faults.push(request.url()));
  await page.goto(address);
  return page;
}

/** Does something that searches, and gives the titles of the results. */
async function titlesAfter(page, action) {
  await Promise.all([page.waitForResponse((response) => response.url().endsWith("/search") && response.status() !== 401), action()]);
  await page.waitForSelector('#results[aria-busy="false"]', { state: "attached" });
  return page.locator(".title").allTextContents();
}

const enter = (page, id, text) => titlesAfter(page, () => page.fill(id, text).then(() => page.press(id, "Enter")));

test("records: words, filters, examples, the weight and pages, by keyboard", async (context) => {
  // These keys are too long for a double.
  const record = (n) => `{"id": ${2n ** 60n + BigInt(n)}, "title": "item ${n}", "price": ${n}.90, "v": [${n}]` +
    (n === 20 ? `, "note": ${JSON.stringify(MARKUP)}}` : "}");
  writeFileSync(inFolder("shop.jsonl"), Array.from({ length: 30 }, (_, n) => record(n)).join("\n"));
  run("add shop shop.jsonl --key id --similar v=l2");
  const page = await open(context, "shop");
  const items = (...numbers) => numbers.map((n) => `item ${n}`);
  const press = async (...keys) => {
    for (const key of keys) await page.keyboard.press(key);
  };

  assert.deepEqual(await titlesAfter(page, () => page.click("#next")), items(24, 25, 26, 27, 28, 29));
  assert.deepEqual(await enter(page, "#words", "kettle"), items(20));
  assert.deepEqual(await page.locator(".card dd").allTextContents(), [MARKUP, String(2n ** 60n + 20n), "20.90"]);
  assert.deepEqual([await page.textContent("mark"), await page.locator("#results img").count()], ["kettle", 0]);

  assert.deepEqual((await titlesAfter(page, () => press("ArrowDown", "m"))).slice(0, 3), items(19, 21, 18));
  assert.deepEqual((await titlesAfter(page, () => press("ArrowRight", "d"))).slice(0, 2), items(19, 18));
  assert.deepEqual(await page.locator("#examples span").allTextContents(), items(20, 21));
  assert.deepEqual((await titlesAfter(page, () => page.goBack())).slice(0, 2), items(19, 21));
  await enter(page, "#words", "3");
  assert.equal((await titlesAfter(page, () => page.press("#weight", "Home")))[0], "item 3");
  assert.equal((await titlesAfter(page, () => page.press("#weight", "End")))[0], "item 19");
  assert.deepEqual(await enter(page, "#filter", "price:>28"), items(28, 29));
  assert.deepEqual(await enter(page, "#filter", "prize:1"), []);
  assert.match(await page.textContent("#error"), /prize/);

  await titlesAfter(page, () => page.click("h1 a"));
  await page.click("text=item 20");
  assert.deepEqual(await titlesAfter(page, () => page.getByLabel("Filter by this note").click()), items(20));
  await page.click("#show-segments");
  assert.deepEqual((await page.locator("#segments td").allTextContents()).slice(1, 3), ["30", "0"]);
});

test("pictures behind a token: shown, chosen, dropped and pasted", async (context) => {
  const easel = await browser.newPage();
  mkdirSync(inFolder("photos"));
  for (const colour of ["red", "green", "blue"]) {
    const address = await easel.evaluate((fillStyle) => {
      const canvas = document.createElement("canvas");
      Object.assign(canvas.getContext("2d"), { fillStyle }).fillRect(20, 20, 200, 100);
      return canvas.toDataURL();
    }, colour);
    writeFileSync(inFolder(`photos/${colour}.png`), address.split(",")[1], "base64");
  }
  run("add album photos --similar picture=image");
  const page = await open(context, `album --token ${TOKEN}`);
  await page.fill("#token", "a-wrong-guess");
  await page.press("#token", "Enter");
  await page.waitForSelector("#login-fault");
  assert.deepEqual(await enter(page, "#token", TOKEN), ["blue", "green", "red"]);
  await page.waitForFunction(() => [...document.querySelectorAll(".frame img")].filter((image) => image.naturalWidth === 300).length === 3);

  const bring = (kind, colour) => page.evaluate(([kind, bytes]) => {
    const data = new DataTransfer();
    data.items.add(new File([Uint8Array.from(bytes)], "query.png"));
    const event = kind === "drop" ? new DragEvent(kind, { dataTransfer: data }) : new ClipboardEvent(kind, { clipboardData: data });
    dispatchEvent(event);
  }, [kind, [...readFileSync(inFolder(`photos/${colour}.png`))]]);
  assert.equal((await titlesAfter(page, () => page.setInputFiles("#file", inFolder("photos/red.png"))))[0], "red");
  assert.equal((await titlesAfter(page, () => bring("drop", "green")))[0], "green");
  assert.equal((await titlesAfter(page, () => bring("paste", "blue")))[0], "blue");
  await page.click(".open");
  await page.waitForFunction(() => document.querySelector("figure img").naturalWidth === 300);
});
