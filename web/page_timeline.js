// A heat map of the samples over time: a row for each thread, or a column for each second, in
// which work that repeats shows as stripes. Where there are waits, a thread's row shows its states.
// Dragging picks a range.
"use strict";

const TRACK_HEIGHT = 17;
const MOST_TRACKS = 500;
const SLICES_OF_SECOND = 50;
const STATES = ["running", "waiting for a CPU", "blocked"];
const BLOCKED = 2;
const STATE_COLOURS = ["#e8703a", "#e0477e", "#8e9bd877"];

class Timeline {
  /** @param {Profile} profile @param {(change: Partial<Filter>) => void} onChange */
  constructor(profile, onChange) {
    this.profile = profile;
    this.onChange = onChange;
    this.canvas = /** @type {HTMLCanvasElement} */ (document.getElementById("heat"));
    /** @type {Filter} */
    this.filter = { event: -1, threads: [], time: [] };
    /** @type {number[]} the busiest first */
    this.tracks = [];
    this.bySecond = false;
    this.grid = { columns: 1, rows: 1, heats: [new Float64Array(1)], step: 1 };
    this.canvas.onpointerdown = (down) => {
      /** @param {PointerEvent} event */
      const range = (event) => [this.timeAt(down), this.timeAt(event)].sort((a, b) => a - b);
      this.canvas.setPointerCapture(down.pointerId);
      this.canvas.onpointermove = (event) => this.paint(range(event));
      this.canvas.onpointerup = (up) => {
        this.canvas.onpointermove = this.canvas.onpointerup = null;
        const isClick = Math.hypot(up.clientX - down.clientX, up.clientY - down.clientY) < 3;
        onChange({ time: isClick ? [] : range(up) });
      };
    };
  }

  /** @param {PointerEvent} event */
  timeAt(event) {
    const frame = this.canvas.getBoundingClientRect();
    /** @param {number} fraction */
    const clamped = (fraction) => Math.min(Math.max(fraction, 0), 0.99999);
    const x = clamped((event.clientX - frame.left) / frame.width) * this.grid.columns;
    const y = clamped((event.clientY - frame.top) / frame.height);
    return Math.round(this.bySecond ? (Math.floor(x) + y) * 1e6 : x * this.grid.step);
  }

  listThreads() {
    const { event, thread, node, period } = this.profile.samples;
    const weights = new Float64Array(this.profile.threads.length);
    const states = this.statesOfNodes();
    for (let i = 0; i < event.length; i++) {
      // Being blocked is no sign of being busy, but blocking often is.
      if (event[i] === this.filter.event) weights[thread[i]] += states[node[i]] === BLOCKED ? 1 : period[i];
    }
    const busy = [...weights.keys()].filter((id) => weights[id]);
    this.tracks = busy.sort((a, b) => weights[b] - weights[a]).slice(0, MOST_TRACKS);
    byId("threads").replaceChildren(
      ...this.tracks.map((id) => {
        const onclick = () => {
          const others = this.filter.threads.filter((chosen) => chosen !== id);
          this.onChange({ threads: others.length < this.filter.threads.length ? others : [...others, id] });
        };
        return make("button", { title: "Choose this thread", onclick }, this.profile.threads[id]);
      }),
    );
  }

  /** An index into STATES for each node: all that is above a wait's class belongs to that wait. */
  statesOfNodes() {
    const { nodes, places, classes } = this.profile;
    const stateOfKind = classes.map(({ legend }) => Math.max(STATES.indexOf(legend), 0));
    const states = new Uint8Array(nodes.parent.length);
    for (let node = 1; node < states.length; node++) {
      states[node] = states[nodes.parent[node]] || stateOfKind[places.kind[nodes.place[node]]];
    }
    return states;
  }

  /** @param {Filter} filter @param {boolean} bySecond */
  show(filter, bySecond) {
    const isNewEvent = filter.event !== this.filter.event;
    this.filter = filter;
    this.bySecond = bySecond;
    if (isNewEvent) this.listThreads();
    const { duration, samples, threads } = this.profile;
    const rowOf = new Int32Array(threads.length).fill(-1);
    this.tracks.forEach((id, row) => {
      const isChosen = filter.threads.includes(id);
      byId("threads").children[row].ariaPressed = String(isChosen);
      if (!bySecond || isChosen || !filter.threads.length) rowOf[id] = row;
    });
    // A cell much shorter than the time between samples would show only how they fall.
    const { spans } = this.profile.events[filter.event];
    const fitting = Math.max(Math.min(this.canvas.clientWidth / 2, duration / (spans ? 1000 : 4000)), 20);
    const columns = Math.ceil(bySecond ? duration / 1e6 : fitting);
    const rows = bySecond ? SLICES_OF_SECOND : this.tracks.length;
    const step = bySecond ? 1e6 / rows : duration / columns;
    const heats = (spans && !bySecond ? STATES : [""]).map(() => new Float64Array(columns * rows));
    const stateOf = heats.length > 1 ? this.statesOfNodes() : null;
    for (let i = 0; i < samples.event.length; i++) {
      const row = rowOf[samples.thread[i]];
      if (samples.event[i] !== filter.event || row < 0) continue;
      const heat = heats[stateOf ? stateOf[samples.node[i]] : 0];
      const start = samples.time[i];
      const end = spans ? start + samples.period[i] / 1000 : start;
      for (let slot = Math.floor(start / step); slot * step <= end; slot++) {
        const overlap = Math.min(end, (slot + 1) * step) - Math.max(start, slot * step);
        heat[bySecond ? slot : slot * rows + row] += spans ? overlap : samples.period[i];
      }
    }
    this.grid = { columns, rows, heats, step };
    this.paint(filter.time);
  }

  /** @param {number[]} range */
  paint([from = 0, to = Infinity]) {
    const { columns, rows, heats, step } = this.grid;
    const height = this.bySecond ? 2 : TRACK_HEIGHT;
    const context = freshContext(this.canvas, rows * height);
    const width = this.canvas.clientWidth / columns;
    const hottest = heats[0].reduce((most, value) => Math.max(most, value), 0);
    const { threads } = this.filter;
    const showsStates = heats.length > 1;
    for (let cell = 0; cell < columns * rows; cell++) {
      const [column, row] = [Math.floor(cell / rows), cell % rows];
      const time = ((this.bySecond ? cell : column) + 0.5) * step;
      const isThreadKept = this.bySecond || !threads.length || threads.includes(this.tracks[row]);
      const [left, right] = [Math.round(column * width), Math.round((column + 1) * width)];
      const room = this.bySecond ? height : height - 2;
      const whole = Math.max(heats.reduce((sum, heat) => sum + heat[cell], 0), step);
      let bottom = row * height + room;
      heats.forEach((heat, state) => {
        if (!heat[cell]) return;
        const part = showsStates ? (room * heat[cell]) / whole : room;
        context.fillStyle = isThreadKept && from <= time && time <= to ? STATE_COLOURS[state] : "#9a948855";
        context.globalAlpha = showsStates ? 1 : 0.15 + (0.85 * heat[cell]) / hottest;
        context.fillRect(left, (bottom -= part), Math.max(right - left, 1), part);
      });
    }
    byId("states").replaceChildren(...(showsStates ? STATES : []).map((name, id) => legendKey(STATE_COLOURS[id], name)));
    /** @param {number} time */
    const seconds = (time) => `${(time / 1e6).toFixed(3)} s`;
    const whole = seconds(this.profile.duration);
    byId("range").textContent =
      to < Infinity ? `${seconds(from)} to ${seconds(to)}, of ${whole}` : `${whole}; drag to pick a range`;
  }
}
