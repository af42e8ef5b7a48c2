// Serialises the page's DOM. Runs in an isolated world, whose built-ins the page cannot change.
(maxSize) => {
  // A document with no window runs no scripts and loads nothing.
  const inert = document.implementation.createHTMLDocument();
  const isLegacy = document.characterSet !== "UTF-8";

  // With scripts on, a noscript element holds plain text. Parse it, so that its links are found.
  const reparse = (noscript) => {
    try {
      if (!noscript.firstElementChild) noscript.innerHTML = noscript.textContent;
    } catch {
      noscript.remove(); // The page's policy allows no markup from strings.
    }
  };

  // A shadow root's content is copied into its host element, where the parser will find it.
  const copyOf = (element) => {
    const copy = inert.importNode(element, true);
    const originals = [element, ...(element.querySelectorAll?.("*") ?? [])];
    const copies = [copy, ...(copy.querySelectorAll?.("*") ?? [])];
    originals.forEach((original, n) => {
      const shadowed = original.shadowRoot?.childNodes;
      if (shadowed) copies[n].prepend(...[...shadowed].map(copyOf));
      if (original.localName === "noscript") reparse(copies[n]);
      // The copy will be stored in UTF-8, but the link's query is in the page's encoding.
      if (isLegacy && original instanceof HTMLAnchorElement && original.search.includes("%")) {
        copies[n].setAttribute("href", original.href);
      }
    });
    return copy;
  };

  const root = document.documentElement && copyOf(document.documentElement);
  const html = (root?.outerHTML ?? "").slice(0, maxSize + 1).toWellFormed();
  const timeOf = (name) => performance.getEntriesByName(`sitespider-${name}`).at(-1)?.startTime;
  const delay = (timeOf("went") - timeOf("arrived")) / 1000 || 0;
  // A page that its own policy has sandboxed may not look at its cookies.
  return { html, delay, url: location.href, cookies: origin === "null" ? "" : document.cookie };
}
