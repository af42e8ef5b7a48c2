// Refreshes parts of a page. Every page also works without this script.
//
// An element with data-refresh="MILLISECONDS" is replaced by the one with the same id from
// data-from, or from this page's own address. If its data-state has changed, the whole page
// is replaced.
"use strict";

const watched = new WeakSet();
const sleep = (milliseconds) => new Promise((wake) => setTimeout(wake, milliseconds));

async function load(address) {
  for (;;) {
    while (document.hidden) await sleep(500);
    try {
      const response = await fetch(address);
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      document.getElementById("offline").hidden = true;
      return { page, movedTo: response.redirected ? response.url : null };
    } catch {
      document.getElementById("offline").hidden = false;
      await sleep(2000);
    }
  }
}

async function watch(element) {
  watched.add(element);
  while (element.dataset.refresh) {
    await sleep(Number(element.dataset.refresh));
    if (!element.isConnected) return;
    const { page, movedTo } = await load(element.dataset.from ?? location.href);
    const fresh = page.getElementById(element.id);
    if (!element.isConnected) return;
    if (movedTo || !fresh || fresh.dataset.state !== element.dataset.state) return replaceAll();
    if (element.id === "frame") document.title = page.title;
    if (!fresh.isEqualNode(element)) return replace(element, fresh);
  }
}

async function replaceAll() {
  const { page, movedTo } = await load(location.href);
  const fresh = page.getElementById("frame");
  if (movedTo || !fresh) return location.replace(movedTo ?? location.href);
  document.title = page.title;
  replace(document.getElementById("frame"), fresh);
}

function replace(old, fresh) {
  // Keep the keyboard focus on the same link or control.
  const focused = old.contains(document.activeElement) ? document.activeElement : null;
  const href = focused?.getAttribute("href");
  old.replaceWith(fresh);
  const links = [...fresh.querySelectorAll("a")];
  const again = links.find((link) => href && link.getAttribute("href") === href);
  (again ?? document.getElementById(focused?.id ?? ""))?.focus({ preventScroll: true });
  prepare(fresh);
}

function prepare(root) {
  for (const element of document.querySelectorAll("[data-refresh]")) {
    if (!watched.has(element)) watch(element);
  }
  for (const current of root.querySelectorAll("nav [aria-current]")) {
    const strip = current.parentElement;
    strip.scrollLeft = current.offsetLeft - (strip.clientWidth - current.clientWidth) / 2;
  }
  const line = root.querySelector("#chosen");
  if (line) {
    const source = line.parentElement;
    source.scrollTop = (line.querySelector("mark") ?? line).offsetTop - source.clientHeight / 4;
    (line.querySelector("mark") ?? line).scrollIntoView({ block: "nearest" });
  }
  root.querySelector("[aria-invalid]")?.focus();
}

document.addEventListener("keydown", (event) => {
  const search = document.getElementById("find");
  const isTyping = event.target.matches("input, textarea, select");
  if (event.key === "/" && search && !isTyping && !event.ctrlKey && !event.metaKey) {
    event.preventDefault();
    search.focus();
  }
});

prepare(document);
