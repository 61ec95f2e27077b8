// Keeps the reader's place when the browser loads the page again. The selection is in the address.

/**
 * @typedef {{top: number, panel: number, open: boolean[], camera?: {x: number, y: number, scale: number}}} View
 */

/** @param {Camera} camera */
function keepView(camera) {
  const key = `statewalk ${location.pathname}`;
  const folds = () => [...document.querySelectorAll("details")];
  addEventListener("pagehide", () => {
    const { x, y, scale, moved } = camera;
    /** @type {View} */
    const view = { top: scrollY, panel: part("panel").scrollTop, open: folds().map((fold) => fold.open), camera: moved ? { x, y, scale } : undefined };
    sessionStorage.setItem(key, JSON.stringify(view));
  });

  const [navigation] = /** @type {PerformanceNavigationTiming[]} */ (performance.getEntriesByType("navigation"));
  /** @type {View | null} */
  const view = navigation.type === "navigate" ? null : JSON.parse(sessionStorage.getItem(key) ?? "null");
  if (!view) return;
  folds().forEach((fold, i) => (fold.open = view.open[i] ?? fold.open));
  if (view.camera) {
    camera.scale = view.camera.scale;
    camera.pan(view.camera.x - camera.x, view.camera.y - camera.y);
  }
  part("panel").scrollTop = view.panel;
  scrollTo(0, view.top);
}
