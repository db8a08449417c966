// Words and colours. Names are only ever set as text.
"use strict";

/** @param {string} id */
const byId = (id) => /** @type {HTMLInputElement} */ (document.getElementById(id));

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag @param {Partial<HTMLElementTagNameMap[Tag]>} properties @param {(Node | string)[]} children
 */
function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

/** @param {string} fill @param {string} text */
function legendKey(fill, text) {
  const swatch = make("i", {});
  swatch.style.background = fill;
  return make("span", {}, swatch, text);
}

/** Sizes a canvas for the screen's density, and clears it. @param {HTMLCanvasElement} canvas @param {number} height */
function freshContext(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = canvas.clientWidth * devicePixelRatio;
  canvas.height = height * devicePixelRatio;
  const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  context.scale(devicePixelRatio, devicePixelRatio);
  return context;
}

/** A C++ or Rust name without its type arguments and outer namespaces. @param {string} name */
function shortName(name) {
  name = name.replaceAll("(anonymous namespace)::", "");
  if (!name.includes("::") && !name.endsWith(">")) return name;
  const operator = name.search(/\boperator\b/);
  const end = operator < 0 ? name.length : operator;
  let depth = 0;
  let short = "";
  // Rust's `<Type as Trait>::method` keeps its type.
  for (const letter of name.slice(0, end).replace(/^<([^<> ]+)/, "$1<")) {
    if (letter === "<") depth++;
    else if (letter === ">" && depth) depth--;
    else if (!depth) short += letter;
  }
  if (!short.includes("(", 1)) short = short.split("::").slice(-2).join("::");
  return short + name.slice(end) || name;
}

/** @param {number} part @param {number} whole */
const shareText = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

/** @param {EventInfo} event @param {number} weight */
function weightText(event, weight) {
  const value = weight * event.scale;
  if (!event.unit) return value.toLocaleString("en");
  const units = event.unit === 1 ? ["ns", "µs", "ms", "s"] : ["B", "KB", "MB", "GB"];
  const base = event.unit === 1 ? 1000 : 1024;
  const step = Math.min(Math.floor(Math.log(Math.max(Math.abs(value), 1)) / Math.log(base)), 3);
  return `${Number((value / base ** step).toPrecision(3))} ${units[step]}`;
}

/** From 0 to 1, and always the same for one text. @param {string} text */
function hashOf(text) {
  let hash = 0;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x2c1b3c6d) ^ (hash >>> 15);
  return (hash >>> 0) / 2 ** 32;
}

/** @param {number} near @param {number} far @param {number} amount */
function blend(near, far, amount) {
  const parts = [16, 8, 0].map((shift) =>
    Math.round(((near >> shift) & 255) * (1 - amount) + ((far >> shift) & 255) * amount),
  );
  return `rgb(${parts.join(" ")})`;
}

/** A tile's colour, and what the legend says of it. @param {Profile} profile @param {Tile} tile @param {boolean} byModule */
function colourOf(profile, tile, byModule) {
  if (profile.isDiff) {
    const change = (tile.total - 2 * tile.before) / tile.total;
    const isNoise = !profile.events[0].isSummed && Math.abs(change) * Math.sqrt(tile.count) < 3;
    const spread = profile.spreads[tile.name] ?? 0;
    if (isNoise || Math.abs(change) <= spread) return { fill: "#dcd8cf", legend: "no clear change" };
    const fill = blend(0xdcd8cf, change > 0 ? 0xf25c4a : 0x5b9df0, Math.sqrt(Math.abs(change)));
    return { fill, legend: change > 0 ? "more than before" : "less than before" };
  }
  const place = profile.placeOfName[tile.name];
  const module = profile.places.module[place];
  if (byModule && module) {
    const legend = profile.names[module];
    return { fill: `oklch(80% 0.11 ${137.5 * profile.modules.indexOf(module)})`, legend };
  }
  const { colour, farColour, legend } = profile.classes[profile.places.kind[place]];
  return { fill: blend(colour, farColour, hashOf(profile.names[tile.name])), legend };
}
