// Draws tiles on the canvas, which is as tall as its window and repaints as that scrolls.
"use strict";

const ROW_HEIGHT = 18;

class Graph {
  /** @param {Profile} profile @param {(tile: Tile) => void} onZoom @param {(tile: Tile) => string} describe */
  constructor(profile, onZoom, describe) {
    this.profile = profile;
    this.describe = describe;
    this.canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("graph"));
    this.stage = byId("stage");
    /** @type {Tile[]} */
    this.tiles = [];
    /** @type {Tile | undefined} */
    this.current = undefined;
    /** @type {boolean[]} */
    this.isMatch = [];
    this.style = { growsDown: false, byModule: false, focusDepth: 0, selected: 0 };
    this.height = 0;
    this.stage.onscroll = () => this.paint();
    this.canvas.onpointermove = (event) => this.point(this.tileAt(event), event.clientX, event.clientY);
    this.canvas.onpointerleave = this.canvas.onblur = () => this.point(undefined, 0, 0);
    this.canvas.onclick = (event) => {
      const tile = this.tileAt(event);
      if (tile) onZoom(tile);
    };
    this.canvas.onkeydown = (event) => {
      if (event.key === "Enter" && this.current) onZoom(this.current);
      else if (event.key.startsWith("Arrow") && !event.altKey) this.step(event.key);
      else return;
      event.preventDefault();
    };
  }

  /** @param {Tile[]} tiles @param {Graph["style"]} style */
  show(tiles, style) {
    const isNew = tiles !== this.tiles;
    this.tiles = tiles;
    this.style = style;
    const rows = tiles.reduce((most, tile) => Math.max(most, tile.depth + 1), 0);
    this.height = Math.max(rows * ROW_HEIGHT, this.stage.clientHeight);
    byId("extent").style.height = `${this.height}px`;
    if (isNew) {
      const top = this.topOf(Math.max(style.focusDepth - 2, 0));
      this.stage.scrollTop = style.growsDown ? top : top + ROW_HEIGHT - this.stage.clientHeight;
      this.current = undefined;
      byId("tip").hidden = true;
    }
    this.paint();
  }

  /** @param {number} depth */
  topOf(depth) {
    return this.style.growsDown ? depth * ROW_HEIGHT : this.height - (depth + 1) * ROW_HEIGHT;
  }

  /** @param {MouseEvent} event */
  tileAt(event) {
    const x = event.offsetX / this.canvas.clientWidth;
    const y = event.offsetY + this.stage.scrollTop;
    const depth = Math.floor((this.style.growsDown ? y : this.height - y) / ROW_HEIGHT);
    return this.tiles.find((tile) => tile.depth === depth && tile.x <= x && x < tile.x + tile.width);
  }

  /** @param {string} key */
  step(key) {
    const from = this.current ?? this.tiles.find((tile) => tile.depth === this.style.focusDepth);
    if (!from) return;
    const deeper = this.style.growsDown ? "ArrowDown" : "ArrowUp";
    const side = key === "ArrowRight" ? 1 : key === "ArrowLeft" ? -1 : 0;
    const depth = from.depth + (side ? 0 : key === deeper ? 1 : -1);
    /** @param {Tile} tile */
    const overlap = (tile) => Math.min(tile.x + tile.width, from.x + from.width) - Math.max(tile.x, from.x);
    const [next = from] = this.tiles
      .filter((tile) => tile.depth === depth && (side ? (tile.x - from.x) * side > 0 : overlap(tile) > 0))
      .sort((a, b) => overlap(b) - overlap(a));
    const top = this.topOf(next.depth);
    const { stage } = this;
    stage.scrollTop = Math.max(Math.min(stage.scrollTop, top), top + ROW_HEIGHT - stage.clientHeight);
    const frame = this.canvas.getBoundingClientRect();
    this.point(next, frame.left + next.x * frame.width, frame.top + top - stage.scrollTop + 8);
  }

  /** @param {Tile | undefined} tile @param {number} x @param {number} y */
  point(tile, x, y) {
    const tip = byId("tip");
    tip.hidden = !tile;
    if (tile) {
      byId("tip-name").textContent = this.profile.names[tile.name];
      byId("tip-figures").textContent = this.describe(tile);
      tip.style.left = "0";
      tip.style.left = `${Math.max(Math.min(x + 12, innerWidth - tip.offsetWidth - 8), 0)}px`;
      tip.style.top = `${y + 16 + tip.offsetHeight < innerHeight ? y + 16 : y - 12 - tip.offsetHeight}px`;
    }
    if (tile === this.current) return;
    this.current = tile;
    this.paint();
  }

  paint() {
    const { clientHeight, scrollTop } = this.stage;
    const context = freshContext(this.canvas, clientHeight);
    const pixels = this.canvas.clientWidth;
    context.font = '12px ui-monospace, "DejaVu Sans Mono", Menlo, Consolas, monospace';
    const letterWidth = context.measureText("m").width;
    context.strokeStyle = getComputedStyle(this.canvas).color;
    /** @type {Map<string, {fill: string, width: number}>} */
    const legend = new Map();
    for (const tile of this.tiles) {
      const y = this.topOf(tile.depth) - scrollTop;
      if (y < -ROW_HEIGHT || y > clientHeight) continue;
      const [x, width] = [tile.x * pixels, tile.width * pixels];
      const colour = colourOf(this.profile, tile, this.style.byModule);
      if (width > (legend.get(colour.legend)?.width ?? 0)) legend.set(colour.legend, { fill: colour.fill, width });
      context.globalAlpha = tile.depth < this.style.focusDepth ? 0.7 : 1;
      context.fillStyle = this.isMatch[tile.name] ? "#f08be0" : colour.fill;
      context.fillRect(x, y, width > 3 ? width - 1 : width, ROW_HEIGHT - 1);
      if (tile === this.current || (tile.name && tile.name === this.style.selected && width > 3)) {
        context.strokeRect(x + 0.5, y + 0.5, width - 2, ROW_HEIGHT - 2);
      }
      const columns = Math.floor((width - 6) / letterWidth);
      if (columns < 3) continue;
      const name = shortName(this.profile.names[tile.name]);
      context.fillStyle = "#1f1b16";
      const label = name.length > columns ? [...name].slice(0, columns - 1).join("") + "…" : name;
      context.fillText(label, x + 4, y + 13, width - 6);
    }
    if (!this.tiles.length) {
      context.fillStyle = context.strokeStyle;
      context.fillText("No samples here.", 8, 24);
    }
    const widest = [...legend].sort((a, b) => b[1].width - a[1].width).slice(0, 8).sort();
    byId("legend").replaceChildren(...widest.map(([text, { fill }]) => legendKey(fill, text)));
  }
}
