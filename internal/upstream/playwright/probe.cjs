// Playwright's MCP server loads this for each tab. It answers Remit's questions over a connection of
// its own, so no answer passes through a tool's result, where a page's text could imitate one.
"use strict";
const fs = require("fs"), net = require("net"), path = require("path"), readline = require("readline");
const {port, secret} = JSON.parse(fs.readFileSync(path.join(__dirname, "probe.json"), "utf8"));
const inspect = fs.readFileSync(path.join(__dirname, "page.js"), "utf8");

const pages = new Set(), watched = new WeakSet();
const typed = new Map(); // what the owner has entered, by field
let handedOver = false, connected;

// Playwright's public interface has no isolated world, and does not say which tab is current, so this
// reaches inside. If a new version moves these parts, it throws, and Remit refuses the call.
const tabOf = page => page[Object.getOwnPropertySymbols(page).find(s => s.description === "tabSymbol")];
const client = require.main.require("playwright-core")._connection, connections = new Set();
const Connection = Object.getPrototypeOf(client.toImpl(client)), dispatch = Connection.dispatch;
Connection.dispatch = function (...message) {
  connections.add(this);
  return dispatch.apply(this, message);
};
const inner = object => [...connections].map(c => c._dispatcherByGuid.get(object._guid)).find(Boolean)._object;

async function isolated(frame, handle, ask, keep) {
  const world = await inner(frame).utilityContext();
  const call = keep ? world.evaluateExpressionHandle : world.evaluateExpression;
  return call.call(world, `([target, ask]) => (${inspect})(target, ask)`, {isFunction: true}, [handle ?? null, ask]);
}

// A frame with no address of its own belongs to the page that made it.
function address(frame) {
  while (frame.parentFrame() && !/^https?:/.test(frame.url())) frame = frame.parentFrame();
  return frame.url();
}

async function describe(frame, handle) {
  const element = await isolated(frame, handle, {what: "element"});
  element.frame = address(frame);
  if (element.submitter) element.submitter.frame = element.frame;
  return element;
}

async function withElement(handle, use) {
  try {
    return await use(await handle.ownerFrame(), inner(handle));
  } finally {
    handle.dispose().catch(() => {});
  }
}

async function withTarget(tab, target, use) {
  let handle;
  try {
    handle = await (await tab.targetLocator({target})).locator.elementHandle({timeout: 2000});
  } catch {
    return undefined;
  }
  return withElement(handle, use);
}

async function withFocus(frame, use) {
  const focus = await isolated(frame, null, {what: "focus"}, true);
  try {
    for (const child of frame.childFrames()) {
      const holds = await withElement(await child.frameElement(), async (_, e) =>
        (await inner(frame).utilityContext()).evaluateExpression("([a, b]) => a === b", {isFunction: true}, [focus, e]));
      if (holds) return await withFocus(child, use);
    }
    return await use(frame, focus);
  } finally {
    focus.dispose();
  }
}

const values = () => [...new Set(typed.values())].filter(value => value.length >= 3);
const current = () => [...pages].map(tabOf).find(tab => tab.isCurrentTab());
const loaded = page => page.frames().filter(frame => frame.url() !== "" || !frame.parentFrame());

// A frame that is still loading, or going away, must not hold up the rest.
const soon = promise => Promise.race([promise.catch(() => null), new Promise(done => setTimeout(done, 1000, null))]);

async function look(query) {
  const tab = current();
  if (!tab) return {};
  const page = tab.page, sight = {url: page.url(), elements: [], fields: [], links: []};
  const dialog = tab.modalStates().find(s => s.type === "dialog")?.dialog;
  if (dialog) return {...sight, dialog: {type: dialog.type(), message: dialog.message().slice(0, 2000)}}; // no script runs meanwhile
  const ask = {what: "page", links: !!query.links, typed: values()};
  const parts = await Promise.all(loaded(page).map(frame => frame.parentFrame() ? soon(isolated(frame, null, ask)) : isolated(frame, null, ask)));
  for (const part of parts) {
    sight.title ??= part.title;
    sight.exposed ||= part ? part.exposed : ask.typed.length > 0;
    sight.fields.push(...part?.fields ?? []);
    sight.links.push(...part?.links ?? []);
  }
  for (const target of query.targets ?? []) {
    const element = await withTarget(tab, target, describe);
    if (!element) break;
    sight.elements.push(element);
  }
  const chooser = tab.modalStates().find(s => s.type === "fileChooser")?.fileChooser.element();
  if (query.focus) sight.elements.push(await withFocus(page.mainFrame(), describe));
  else if (chooser && !query.targets) sight.elements.push(await describe(await chooser.ownerFrame(), inner(chooser)));
  if (page.url() !== sight.url) throw new Error("the page changed meanwhile");
  return sight;
}

async function screenshot(query) {
  const tab = current();
  if (!tab || tab.modalStates().some(s => s.type === "dialog")) return "";
  const take = async () => (await tab.page.screenshot({type: "jpeg", quality: 60, scale: "css", caret: "initial", timeout: 5000})).toString("base64");
  return query.targets && await withTarget(tab, query.targets[0], async (frame, e) => {
    await isolated(frame, e, {what: "mark"});
    return take().finally(() => isolated(frame, e, {what: "unmark"}));
  }) || take();
}

function listen(binding) {
  const fields = new WeakMap();
  addEventListener("input", event => {
    const e = event.composedPath()[0];
    if (["checkbox", "radio", "range", "file", "select-one", "select-multiple"].includes(e.type)) return;
    const value = e.value ?? e.innerText;
    // A field that is emptied or overwritten begins a new value, and the old one stays secret.
    const last = fields.get(e), id = last && (value.startsWith(last.value) || value && last.value.startsWith(value)) ? last.id : String(Math.random());
    fields.set(e, {id, value});
    globalThis[binding](id, value);
  }, true);
}

async function handOver() {
  handedOver = true;
  for (const page of pages) {
    // The server copies every tab's console to a file and names it to the model. No mask reaches that.
    Object.getPrototypeOf(tabOf(page)._consoleLog).appendLine = () => {};
    const context = page.context(), binding = "remitTyped";
    if (watched.has(context)) continue;
    watched.add(context);
    await context.exposeBinding(binding, (_, id, value) => {
      if (handedOver && typeof value === "string" && typed.size < 10000) typed.set(id, value.slice(0, 10000).trim());
    });
    await context.addInitScript(listen, binding);
    await Promise.all(context.pages().flatMap(loaded).map(frame => soon(frame.evaluate(listen, binding))));
  }
  await current()?.page.bringToFront();
}

async function takeBack() {
  await Promise.all([...pages].flatMap(loaded).map(frame => soon(isolated(frame, null, {what: "clear", typed: [...typed.values()]}))));
  handedOver = false;
  return values();
}

async function answer({id, ask, query}) {
  for (let tries = 1; ; tries++) {
    try {
      return {id, value: await {look, screenshot, handOver, takeBack}[ask](query) ?? null};
    } catch (error) {
      if (ask !== "look" || tries === 4) return {id, error: String(error.message ?? error).slice(0, 300)};
      await new Promise(done => setTimeout(done, 150 * tries)); // a navigation ends a page's worlds
    }
  }
}

function connect() {
  return new Promise((resolve, reject) => {
    const socket = net.connect(port, "127.0.0.1").on("error", reject).on("close", () => reject(new Error("Remit has gone")));
    socket.setNoDelay().unref().write(secret + "\n");
    readline.createInterface({input: socket}).on("error", reject).on("line", async line => {
      if (line === "") return resolve();
      socket.write(JSON.stringify(await answer(JSON.parse(line)), (_, v) => typeof v === "string" ? v.toWellFormed() : v) + "\n");
    });
  });
}

exports.default = async ({page}) => {
  pages.add(page);
  page.on("close", () => pages.delete(page));
  await page.title().catch(() => {}); // so that its connection is known
  await (connected ??= connect());
};
