// The table of functions, and the callers, callees and lines of the selected one.
"use strict";

const MOST_ROWS = 200;
const THREAD_CLASS = 0;

/** @param {string} text @param {number} share */
function numberCell(text, share) {
  const cell = make("td", { className: "number" }, text);
  cell.style.setProperty("--share", `${100 * share}%`);
  return cell;
}

/** Lets the keyboard do what a click does. @param {HTMLElement} element @param {() => void} action */
function pressable(element, action) {
  element.tabIndex = 0;
  element.onclick = action;
  element.onkeydown = (event) => event.key === "Enter" && action();
  return element;
}

/** @param {HTMLElement[]} headings @param {HTMLElement[]} rows */
const table = (headings, rows) =>
  make("table", {}, make("thead", {}, make("tr", {}, ...headings)), make("tbody", {}, ...rows));

class Tables {
  /** @param {Profile} profile @param {Sums} sums @param {(change: {selected?: number, sort?: string}) => void} onChange */
  constructor(profile, sums, onChange) {
    this.profile = profile;
    this.tally = sums.all;
    this.onChange = onChange;
    this.functions = sumFunctions(profile, sums.all);
    const { self, total } = this.functions;
    const before = profile.isDiff ? sumFunctions(profile, sums.before).self : self;
    this.whole = profile.isDiff ? sums.before.total[0] : sums.all.total[0];
    /** @type {Record<string, Float64Array>} */
    this.columns = profile.isDiff
      ? {
          Change: self.map((both, name) => both - 2 * before[name]),
          Before: before,
          After: self.map((both, name) => both - before[name]),
        }
      : { Self: self, Total: total };
    const { kind } = profile.places;
    this.names = [...total.keys()].filter((name) => total[name] && kind[profile.placeOfName[name]] !== THREAD_CLASS);
  }

  /** @param {number} name @param {HTMLElement[]} cells */
  functionRow(name, cells) {
    const text = this.profile.names[name];
    const row = make("tr", {}, ...cells, make("td", { title: text }, shortName(text)));
    return pressable(row, () => this.onChange({ selected: name }));
  }

  /** @param {string} sort @param {boolean[]} isMatch */
  showFunctions(sort, isMatch) {
    const { names } = this.profile;
    const titles = [...Object.keys(this.columns), "Function"];
    if (!titles.includes(sort)) sort = titles[0];
    const weights = this.columns[sort];
    const shown = this.names
      .filter((name) => !isMatch.length || isMatch[name])
      .sort((a, b) => (weights ? Math.abs(weights[b]) - Math.abs(weights[a]) : names[a] < names[b] ? -1 : 1));
    const headings = titles.map((title) => {
      const properties = { className: title in this.columns ? "number" : "", ariaSort: title === sort ? "other" : null };
      return pressable(make("th", properties, title), () => this.onChange({ sort: title }));
    });
    const rows = shown.slice(0, MOST_ROWS).map((name) => {
      const cells = Object.values(this.columns).map((column) =>
        numberCell(shareText(column[name], this.whole), Math.abs(column[name]) / this.whole),
      );
      return Object.assign(this.functionRow(name, cells), { id: `function-${name}` });
    });
    const rest = shown.length > MOST_ROWS ? `${shown.length - MOST_ROWS} more: search to find them.` : "";
    byId("functions").replaceChildren(table(headings, rows), rest);
  }

  /** @param {number} selected */
  showDetails(selected) {
    const { names, places, sources } = this.profile;
    document.querySelector("[aria-selected]")?.removeAttribute("aria-selected");
    document.getElementById(`function-${selected}`)?.setAttribute("aria-selected", "true");
    if (!selected) {
      byId("details").replaceChildren(make("p", {}, "Pick a function for its callers, callees and lines."));
      return;
    }
    const whole = this.tally.total[0];
    const neighbours = sumNeighbours(this.profile, this.tally, selected);
    /** @param {string} title @param {[number, number][]} sums @param {(key: number, cells: HTMLElement[]) => HTMLElement} row */
    const list = (title, sums, row) => {
      const rows = sums
        .sort((a, b) => b[1] - a[1])
        .slice(0, MOST_ROWS / 10)
        .map(([key, weight]) => row(key, [numberCell(shareText(weight, whole), weight / whole)]));
      return rows.length ? table([make("th", { className: "number" }, "Total"), make("th", {}, title)], rows) : "";
    };
    // One line has a place for each call that it was inlined at.
    /** @type {Map<string, [number, number]>} */
    const lines = new Map();
    for (const [place, weight] of neighbours.places) {
      const key = `${places.file[place]}:${places.line[place]}`;
      if (places.line[place]) lines.set(key, [place, (lines.get(key)?.[1] ?? 0) + weight]);
    }
    byId("details").replaceChildren(
      list("Callers", [...neighbours.callers], this.functionRow.bind(this)),
      list("Callees", [...neighbours.callees], this.functionRow.bind(this)),
      list("Lines", [...lines.values()], (place, cells) => {
        const title = names[places.file[place]];
        const text = `${title.split("/").at(-1)}:${places.line[place]} ${sources[place] ?? ""}`;
        return make("tr", {}, ...cells, make("td", { title }, text));
      }),
    );
  }
}
