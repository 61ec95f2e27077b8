// Zoom and pan.

const MARGIN = 22;
/** Below this scale a state shows its number in place of its label. */
const FAR = 0.5;

/** Keeps the click that ends a drag from selecting anything. A busy browser handles new input before it runs a timer. */
function swallowClick() {
  const done = new AbortController();
  const options = { signal: done.signal, capture: true };
  addEventListener("click", (event) => event.stopPropagation(), options);
  for (const input of ["pointerdown", "keydown"]) addEventListener(input, () => done.abort(), options);
  setTimeout(() => done.abort());
}

class Camera {
  /**
   * @param {SVGSVGElement} frame
   * @param {SVGGElement} scene
   * @param {() => void} moving is called after each change of the view
   */
  constructor(frame, scene, moving) {
    this.moving = moving;
    this.frame = frame;
    this.scene = scene;
    this.x = this.y = 0;
    this.scale = this.fitted = 1;
    /** Once the user has moved the view, a new drawing leaves it where it is. */
    this.moved = false;
    frame.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
    frame.addEventListener("pointerdown", (event) => this.drag(event));
  }

  /** Returns the size that a drawing has at scale 1. */
  room() {
    const { width, height } = this.frame.getBoundingClientRect();
    return { w: Math.max(width - 2 * MARGIN, 1), h: Math.max(height - 2 * MARGIN, 1) };
  }

  /** @param {{w: number, h: number}} drawing */
  fit({ w, h }) {
    const room = this.room();
    this.scale = this.fitted = Math.min(room.w / w, room.h / h, 1.3);
    this.x = MARGIN + (room.w - w * this.scale) / 2;
    this.y = MARGIN + (room.h - h * this.scale) / 2;
    this.moved = false;
    this.apply();
  }

  /**
   * @param {number} factor
   * @param {Point} [around] in the frame; its middle by default
   */
  zoom(factor, around = { x: MARGIN + this.room().w / 2, y: MARGIN + this.room().h / 2 }) {
    const scale = Math.min(Math.max(this.scale * factor, this.fitted / 2), 4);
    const change = scale / this.scale;
    this.scale = scale;
    this.pan((around.x - this.x) * (1 - change), (around.y - this.y) * (1 - change));
  }

  /**
   * @param {number} dx
   * @param {number} dy
   */
  pan(dx, dy) {
    this.x += dx;
    this.y += dy;
    this.moved = true;
    this.apply();
  }

  /**
   * Brings a state as near to the middle as the drawing's borders allow, if it is partly out of sight or too small to read.
   * @param {Rect} rect
   * @param {{w: number, h: number}} drawing
   */
  reveal(rect, drawing) {
    const room = this.room();
    const [x, y] = [this.x + rect.x * this.scale - MARGIN, this.y + rect.y * this.scale - MARGIN];
    /** @type {(at: number, size: number, visible: number) => boolean} */
    const inSight = (at, size, visible) => Math.abs(at - visible / 2) + (size * this.scale) / 2 <= visible / 2 + MARGIN;
    if (this.scale >= FAR && inSight(x, rect.w, room.w) && inSight(y, rect.h, room.h)) return;
    this.scale = Math.max(this.scale, LEGIBLE);
    /** @type {(at: number, length: number, visible: number) => number} */
    const origin = (at, length, visible) => {
      const spare = visible - length * this.scale;
      return MARGIN + (spare > 0 ? spare / 2 : Math.min(Math.max(visible / 2 - at * this.scale, spare), 0));
    };
    this.pan(origin(rect.x, drawing.w, room.w) - this.x, origin(rect.y, drawing.h, room.h) - this.y);
  }

  apply() {
    this.scene.setAttribute("transform", `translate(${this.x} ${this.y}) scale(${this.scale})`);
    this.frame.classList.toggle("far", this.scale < FAR);
    this.moving();
  }

  /** @param {WheelEvent} event */
  wheel(event) {
    event.preventDefault();
    const { left, top } = this.frame.getBoundingClientRect();
    const pixels = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? event.deltaY : 30 * event.deltaY;
    // A pinch on a touchpad comes as small turns with Ctrl.
    this.zoom(Math.exp(-pixels / (event.ctrlKey ? 120 : 500)), { x: event.clientX - left, y: event.clientY - top });
  }

  /** @param {PointerEvent} down */
  drag(down) {
    if (down.button !== 0 || !down.isPrimary) return;
    const done = new AbortController();
    const options = { signal: done.signal };
    let last = down;
    /** @param {PointerEvent} event */
    const move = (event) => {
      const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
      if (!event.isPrimary || (last === down && Math.hypot(dx, dy) < 4)) return;
      last = event;
      this.frame.classList.add("dragged");
      this.pan(dx, dy);
    };
    const end = () => {
      if (last !== down) swallowClick();
      this.frame.classList.remove("dragged");
      done.abort();
    };
    addEventListener("pointermove", move, options);
    addEventListener("pointerup", end, options);
    addEventListener("pointercancel", end, options);
  }
}
