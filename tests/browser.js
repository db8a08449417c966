// Usage: browser.js PAGE STEPS. Runs STEPS, the body of an async function, against the page, and
// prints what it returns. Any error in the page, or any request but its own, is a failure.
"use strict";
const { chromium } = require("playwright-core");

async function main(path, steps) {
  const browser = await chromium.launch({ executablePath: "/usr/bin/chromium" });
  try {
    const page = await browser.newPage({ viewport: { width: 1200, height: 900 } });
    const faults = [];
    page.setDefaultTimeout(20000);
    page.on("pageerror", (error) => faults.push(String(error)));
    page.on("console", (message) => faults.push(message.text()));
    page.on("dialog", (dialog) => faults.push(dialog.message()));
    page.on("request", (request) => request.url().includes(path) || faults.push(request.url()));
    await page.goto(`file://${path}`);
    await page.locator("#functions table").waitFor();
    const text = (selector) => page.locator(selector).innerText();
    const rows = async (selector) =>
      (await page.locator(`${selector} tbody tr`).allInnerTexts()).map((row) => row.split("\t"));
    // A point at a fraction of the graph's width, so many rows from the bottom.
    const at = async (x, depth) => {
      const box = await page.locator("#graph").boundingBox();
      return [box.x + x * box.width, box.y + box.height - 18 * depth - 9];
    };
    const hover = async (x, depth) => {
      await page.mouse.move(...(await at(x, depth)));
      return (await text("#tip")).split("\n");
    };
    const AsyncFunction = main.constructor;
    const run = new AsyncFunction("page", "text", "rows", "at", "hover", steps);
    const result = await run(page, text, rows, at, hover);
    if (faults.length) throw new Error(faults.join("\n"));
    console.log(JSON.stringify(result));
  } finally {
    await browser.close();
  }
}

main(...process.argv.slice(2));
