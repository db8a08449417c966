// Zoom, search and hover for the SVG flame graph. Names are only ever set as text.
"use strict";

/**
 * @typedef {object} Box
 * @property {Element} group
 * @property {Element} rect
 * @property {string} title
 * @property {string} name
 * @property {number} start the weight to its left
 * @property {number} weight
 * @property {number} y
 */

(() => {
  /** @param {string} id */
  const element = (id) => /** @type {Element} */ (document.getElementById(id));
  /** @param {Element} from @param {string} name */
  const number = (from, name) => Number(from.getAttribute(name));
  /** @param {Element} target @param {boolean} isShown */
  const show = (target, isShown) => target.setAttribute("display", isShown ? "inline" : "none");

  const frames = element("frames");
  const characterWidth = number(frames, "data-character-width");
  /** @type {Map<Element, Box>} */
  const boxes = new Map();
  for (const group of frames.children) {
    const title = group.children[0].textContent ?? "";
    const rect = group.children[1];
    boxes.set(group, {
      group,
      rect,
      title,
      name: title.slice(0, title.lastIndexOf(" (")),
      start: number(group, "data-s"),
      weight: number(group, "data-w"),
      y: number(rect, "y"),
    });
  }
  const [root] = boxes.values();
  const left = number(root.rect, "x");
  const fullWidth = number(root.rect, "width");
  const picture = document.documentElement;
  const fullHeight = number(picture, "height");
  let croppedTop = 0;
  let pattern = "";

  /** @param {string} text @param {number} width */
  function shortened(text, width) {
    const columns = Math.floor((width - 5) / characterWidth);
    if (columns < 3) return "";
    return text.length <= columns ? text : [...text].slice(0, columns - 1).join("") + "…";
  }

  /** @param {Box} box @param {number} x @param {number} width */
  function place(box, x, width) {
    box.rect.setAttribute("x", x.toFixed(2));
    box.rect.setAttribute("width", width.toFixed(2));
    const text = shortened(box.name, width);
    let label = box.group.children[2];
    if (!label && !text) return;
    label ??= box.group.appendChild(document.createElementNS(frames.namespaceURI, "text"));
    label.setAttribute("x", (x + 3).toFixed(2));
    label.setAttribute("y", String(box.y + number(frames, "data-baseline")));
    label.textContent = text;
  }

  /** @param {Box} focus */
  function zoom(focus) {
    const scale = fullWidth / focus.weight;
    for (const box of boxes.values()) {
      const overlaps = box.start < focus.start + focus.weight && focus.start < box.start + box.weight;
      const isCaller = Math.abs(box.y - root.y) < Math.abs(focus.y - root.y);
      show(box.group, overlaps);
      box.group.classList.toggle("caller", isCaller);
      if (overlaps && isCaller) place(box, left, fullWidth);
      else if (overlaps) place(box, left + (box.start - focus.start) * scale, box.weight * scale);
    }
    show(element("reset"), focus !== root);
  }

  /** @param {string} text */
  function search(text) {
    pattern = text;
    let expression;
    try {
      expression = new RegExp(text, text === text.toLowerCase() ? "i" : "");
    } catch {
      element("matched").textContent = "Not a regular expression";
      return;
    }
    // Boxes are in depth-first order, so a match inside another starts before that one ends.
    let matched = 0;
    let coveredUntil = 0;
    for (const box of boxes.values()) {
      const isMatch = text !== "" && box !== root && expression.test(box.name);
      box.group.classList.toggle("match", isMatch);
      if (isMatch && box.start >= coveredUntil) {
        matched += box.weight;
        coveredUntil = box.start + box.weight;
      }
    }
    const share = ((100 * matched) / root.weight).toFixed(1);
    element("matched").textContent = text ? `Matched: ${share}%` : "";
  }

  function askForSearch() {
    search(prompt("Search for a regular expression", pattern) ?? pattern);
  }

  /** Shows only what is below `top`. @param {number} top */
  function crop(top) {
    croppedTop = top;
    picture.setAttribute("height", String(fullHeight - top));
    picture.setAttribute("viewBox", `0 ${top} ${number(picture, "width")} ${fullHeight - top}`);
    keepTextInView();
  }

  function cropToWindow() {
    crop(Math.max(fullHeight - innerHeight, 0));
  }

  function uncrop() {
    if (!croppedTop) return;
    crop(0);
    scrollTo(scrollX, fullHeight);
  }

  function keepTextInView() {
    const top = croppedTop + scrollY;
    const hiddenBelow = Math.max(fullHeight - top - innerHeight, 0);
    element("heading").setAttribute("transform", `translate(0 ${top})`);
    element("foot").setAttribute("transform", `translate(0 ${-hiddenBelow})`);
  }

  /** @param {Event} event */
  function boxAt(event) {
    return boxes.get(/** @type {Element} */ (/** @type {Node} */ (event.target).parentNode));
  }

  frames.addEventListener("click", (event) => zoom(boxAt(event) ?? root));
  frames.addEventListener("mouseover", (event) => {
    const box = boxAt(event);
    if (!box) return;
    const figures = box.title.slice(box.name.length);
    const room = fullWidth - figures.length * characterWidth;
    const kind = frames.getAttribute("data-name-type");
    element("details").textContent = (kind ? `${kind} ` : "") + shortened(box.name, room) + figures;
  });
  element("reset").addEventListener("click", () => zoom(root));
  element("search").addEventListener("click", askForSearch);
  document.addEventListener("keydown", (event) => {
    if (event.key === "/" || (event.key === "f" && (event.ctrlKey || event.metaKey))) {
      event.preventDefault();
      askForSearch();
    } else if (event.key === "Escape") {
      search("");
      zoom(root);
    }
  });
  addEventListener("scroll", keepTextInView);
  addEventListener("resize", () => (croppedTop ? cropToWindow() : keepTextInView()));
  show(element("search"), true);
  // One deep stack makes the picture tall. It opens on its roots, and unfolds at the first touch.
  for (const kind of ["wheel", "keydown", "pointermove", "beforeprint"]) {
    addEventListener(kind, uncrop);
  }
  const growsUp = [...boxes.values()].every((box) => box.y <= root.y);
  if (window === window.top && growsUp) cropToWindow();
})();
