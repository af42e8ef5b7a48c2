// Runs before each page's own scripts.
(() => {
  // A hidden tab draws no frames, so frame and idle callbacks run on timers instead.
  const later = setTimeout.bind(window);
  const nextFrame = (work) => later(work, 50);
  window.requestAnimationFrame = (work) => nextFrame(() => work(performance.now()));
  window.requestIdleCallback = (work) =>
    later(() => work({ didTimeout: false, timeRemaining: () => 50 }), 1);
  window.cancelAnimationFrame = window.cancelIdleCallback = clearTimeout.bind(window);

  // Virtual time stops while a script runs, so a loop that polls the clock would never end. Every
  // thousandth read advances the clock by a millisecond.
  let clockReads = 0;
  const advancing = (now) => () => now() + Math.floor(++clockReads / 1000);
  performance.now = advancing(performance.now.bind(performance));
  const now = (Date.now = advancing(Date.now));
  window.Date = Date.prototype.constructor = new Proxy(Date, {
    construct: (real, parts, kind) => Reflect.construct(real, parts.length ? parts : [now()], kind),
  });

  // Replaces an observer with one that reports each observed element once.
  const reportOnce = (Observer, describe) =>
    class extends Observer {
      #report;
      #waiting = new Set();
      constructor(report, ...options) {
        super(report, ...options);
        this.#report = report;
      }
      observe(target) {
        if (!this.#waiting.size) nextFrame(() => this.#flush());
        this.#waiting.add(target);
      }
      unobserve(target) {
        this.#waiting.delete(target);
      }
      disconnect() {
        this.#waiting.clear();
      }
      #flush() {
        const entries = [...this.#waiting].map((at) => describe(at, at.getBoundingClientRect()));
        this.#waiting.clear();
        if (entries.length) this.#report(entries, this);
      }
    };

  // Elements within this many pixels of the top count as scrolled into view. Links never do,
  // because pages observe a link only to prefetch its target.
  const SCROLLED = 12000;
  window.IntersectionObserver = reportOnce(IntersectionObserver, (target, box) => {
    const isIntersecting = box.top < SCROLLED && target.localName !== "a";
    return {
      target,
      isIntersecting,
      intersectionRatio: Number(isIntersecting),
      boundingClientRect: box,
      intersectionRect: box,
      rootBounds: new DOMRect(0, 0, innerWidth, SCROLLED),
      time: performance.now(),
    };
  });
  window.ResizeObserver = reportOnce(ResizeObserver, (target, box) => {
    const sizes = [{ inlineSize: box.width, blockSize: box.height }];
    return { target, contentRect: box, borderBoxSize: sizes, contentBoxSize: sizes };
  });

  // These APIs work on other threads, in real time. The marks tell tab.py to wait for them.
  const mark = performance.mark.bind(performance);
  const withMarks = (act) => (...parts) => {
    const work = act(...parts);
    const end = () => mark("sitespider-ended");
    mark("sitespider-begun");
    if (work instanceof EventTarget) {
      for (const name of ["message", "success", "error"]) {
        work.addEventListener(name, end, { once: true });
      }
    } else work.then(end, end);
    return work;
  };
  const watcher = { apply: withMarks(Reflect.apply), construct: withMarks(Reflect.construct) };
  for (const [owner, ...names] of [
    [window, "Worker"],
    [IDBFactory.prototype, "open"],
    [WebAssembly, "compile", "compileStreaming", "instantiate", "instantiateStreaming"],
    [window.SubtleCrypto?.prototype, "decrypt", "digest", "sign"],
  ]) {
    for (const name of owner ? names : []) owner[name] = new Proxy(owner[name], watcher);
  }

  // These marks tell snapshot.js when the page navigated. Only the first navigation away counts,
  // since a real browser would then have left.
  let hasLeft = false;
  mark("sitespider-arrived");
  window.navigation?.addEventListener("navigate", ({ destination: { sameDocument, url } }) => {
    if (hasLeft || (sameDocument && new URL(url).pathname === location.pathname)) return;
    hasLeft = !sameDocument;
    mark("sitespider-went");
  });

  // A service worker would answer later pages' requests instead of the site.
  delete Navigator.prototype.serviceWorker;

  // WebRTC sends UDP without using the resolver, and a hidden tab ignores the flag that stops it.
  delete window.RTCPeerConnection;
  delete window.webkitRTCPeerConnection;

  // A closed shadow root would hide its links.
  const attach = Element.prototype.attachShadow;
  Element.prototype.attachShadow = function (options) {
    return attach.call(this, { ...options, mode: "open" });
  };

  // The tab and its history belong to other pages too.
  window.close = history.back = history.forward = history.go = () => {};

  // Requests from unload handlers would be attributed to the next page in the tab.
  for (const name of ["beforeunload", "pagehide", "unload", "visibilitychange"]) {
    addEventListener(name, (event) => event.stopImmediatePropagation(), true);
  }
})();
