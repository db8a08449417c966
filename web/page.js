// Joins the parts of the page. All of its state is in the URL's fragment, so Back and links work.
"use strict";

const VIEWS = ["flame", "icicle", "inverted", "chart"];

/** @typedef {ReturnType<typeof readState>} State */

/** @param {Profile} profile @param {string} fragment */
function readState(profile, fragment) {
  const fields = new URLSearchParams(fragment);
  /** @param {string} key */
  const numbers = (key) => (fields.get(key)?.match(/\d+/g) ?? []).map(Number);
  const [event = profile.event] = numbers("event");
  const [selected = 0] = numbers("selected");
  return {
    event: event < profile.events.length ? event : profile.event,
    threads: numbers("threads"),
    time: numbers("time"),
    zoom: numbers("zoom"),
    selected: selected < profile.names.length ? selected : 0,
    view: VIEWS.find((view) => view === fields.get("view")) ?? profile.view,
    search: fields.get("search") ?? "",
    sort: fields.get("sort") ?? "",
    collapse: fields.has("collapse"),
    modules: fields.has("modules"),
    seconds: fields.has("seconds"),
  };
}

/** Keeps a result until what it depends on changes. */
class Memo {
  /** @type {Map<string, {key: string, value: any}>} */
  results = new Map();

  /** @template T @param {string} name @param {unknown[]} inputs @param {() => T} compute @returns {T} */
  get(name, inputs, compute) {
    const key = JSON.stringify(inputs);
    if (this.results.get(name)?.key !== key) this.results.set(name, { key, value: compute() });
    return this.results.get(name)?.value;
  }
}

class Page {
  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.state = readState(profile, "");
    this.memo = new Memo();
    this.whole = 0;
    this.timeline = new Timeline(profile, (change) => this.change(change));
    this.graph = new Graph(
      profile,
      (tile) => this.change({ zoom: tile.zoom(), selected: tile.name }),
      (tile) => this.describe(tile),
    );
    document.title = byId("title").textContent = profile.title;
    byId("subtitle").textContent = profile.subtitle;
    byId("verdict").textContent = profile.verdict;
    byId("event").append(...profile.events.map((event, id) => new Option(event.name, String(id))));
    byId("event").hidden = profile.isDiff;
    byId("timeline").hidden = byId("seconds-label").hidden = profile.isDiff || profile.duration === 1;
    this.listen();
    this.show();
  }

  listen() {
    byId("event").onchange = () => this.change({ event: Number(byId("event").value), zoom: [] });
    for (const button of byId("view").querySelectorAll("button")) {
      button.onclick = () => this.change({ view: button.value, zoom: [] });
      button.hidden = this.profile.isDiff && button.value === "chart";
    }
    for (const id of ["collapse", "modules", "seconds"]) {
      byId(id).onchange = () => this.change({ [id]: byId(id).checked });
    }
    // A search is one step of the history, however many letters it has.
    byId("search").oninput = () => this.change({ search: byId("search").value }, this.state.search !== "");
    byId("reset").onclick = () => this.change({ zoom: [], threads: [], time: [], search: "", selected: 0 });
    document.onkeydown = (event) => {
      if (event.key === "Escape") byId("reset").click();
      if (event.target === byId("search") || event.ctrlKey || event.metaKey || event.altKey) return;
      byId("view").querySelectorAll("button")[Number(event.key) - 1]?.click();
      if (event.key === "/") {
        event.preventDefault();
        byId("search").focus();
      }
    };
    onpopstate = () => this.show();
    new ResizeObserver(() => this.show()).observe(byId("stage"));
  }

  /** @param {Partial<State>} change */
  change(change, replaces = false) {
    const defaults = new Map(Object.entries(readState(this.profile, "")));
    const fields = Object.entries({ ...this.state, ...change })
      .filter(([key, value]) => String(value) !== String(defaults.get(key)))
      .map(([key, value]) => [key, Array.isArray(value) ? value.join("-") : String(value)]);
    history[replaces ? "replaceState" : "pushState"](null, "", `#${new URLSearchParams(fields)}`);
    this.show();
  }

  /** @param {Tile} tile */
  describe(tile) {
    const { events, places, placeOfName, names, isDiff } = this.profile;
    const event = events[this.state.event];
    /** @param {string} label @param {number} weight */
    const line = (label, weight) => `${label} ${weightText(event, weight)}, ${shareText(weight, this.whole)}`;
    const after = tile.total - tile.before;
    const module = places.module[placeOfName[tile.name]];
    const lines = isDiff
      ? [line("Before", tile.before), line("After", after), line("Change", after - tile.before)]
      : [line("Total", tile.total), isNaN(tile.self) ? "" : line("Self", tile.self)];
    const count = event.isSummed ? "" : `${tile.count.toLocaleString("en")} sample${tile.count === 1 ? "" : "s"}`;
    return [...lines, count, module ? names[module] : ""].filter(Boolean).join("\n");
  }

  /** Says what matches, and gives a flag for each name. @param {Sums} sums */
  search(sums) {
    const text = this.state.search;
    byId("matched").textContent = "";
    if (!text) return [];
    try {
      const pattern = new RegExp(text, text === text.toLowerCase() ? "i" : "");
      const isMatch = this.profile.names.map((name, id) => id > 0 && pattern.test(name));
      const weight = weightThrough(this.profile, sums.all, isMatch);
      byId("matched").textContent = `Matched ${shareText(weight, sums.all.total[0])}`;
      return isMatch;
    } catch {
      byId("matched").textContent = "Not a regular expression";
      return [];
    }
  }

  /** @param {Sums} sums @param {Tables} tables */
  showTrust(sums, tables) {
    const { selected, threads, time } = this.state;
    const event = this.profile.events[this.state.event];
    const count = sums.all.count[0];
    const shown = threads.length || time.length ? `; showing ${count.toLocaleString("en")}` : "";
    byId("summary").textContent = event.summary + shown;
    byId("warnings").textContent = event.warnings.join("\n");
    byId("selected").textContent = "";
    if (!selected || !this.whole || this.profile.isDiff) return;
    const share = tables.functions.total[selected] / this.whole;
    // Half of Wilson's 95% interval, which does not shrink to nothing at 0% and 100%.
    const evidence = event.spans ? Math.max(count, this.whole / 1e6) : count; // A long wait is timed exactly.
    const error = (196 * Math.sqrt(evidence * share * (1 - share) + 0.96)) / (evidence + 3.84);
    const margin = event.isSummed ? "" : ` ± ${error.toFixed(2)}`;
    byId("selected").textContent = `${shortName(this.profile.names[selected])}: ${shareText(share, 1)}${margin}`;
  }

  showControls() {
    const { state } = this;
    byId("event").value = String(state.event);
    byId("search").value = state.search;
    for (const id of /** @type {const} */ (["collapse", "modules", "seconds"])) byId(id).checked = state[id];
    for (const button of byId("view").querySelectorAll("button")) {
      button.ariaPressed = String(button.value === state.view);
    }
  }

  show() {
    const { profile, memo, graph } = this;
    const state = (this.state = readState(profile, location.hash.slice(1)));
    const { view, collapse, zoom, selected, search, sort } = state;
    const filter = [state.event, state.threads, state.time];
    const sums = memo.get("sums", filter, () => sumSamples(profile, state));
    const tables = memo.get("tables", filter, () => new Tables(profile, sums, (change) => this.change(change)));
    this.whole = tables.whole;
    this.showControls();
    this.showTrust(sums, tables);
    graph.isMatch = memo.get("search", [filter, search], () => this.search(sums));
    memo.get("functions", [filter, search, sort], () => tables.showFunctions(sort, graph.isMatch));
    memo.get("details", [filter, search, sort, selected], () => tables.showDetails(selected));
    if (!byId("timeline").hidden) {
      memo.get("timeline", [filter, state.seconds, innerWidth], () => this.timeline.show(state, state.seconds));
    }
    const layout = memo.get("layout", [filter, view, collapse], () =>
      view === "chart"
        ? new ChartLayout(profile, sums, collapse)
        : new TreeLayout(profile, sums, view === "inverted", collapse),
    );
    const { clientWidth, clientHeight } = graph.stage;
    const { tiles, focusDepth } = memo.get("tiles", [filter, view, collapse, zoom, clientWidth, clientHeight], () =>
      layout.tiles(zoom, clientWidth),
    );
    graph.show(tiles, { growsDown: view !== "flame", byModule: state.modules, focusDepth, selected });
  }
}

loadProfile(byId("data").textContent ?? "").then((profile) => new Page(profile));
