// Where the boxes go. Only those that are wide enough to see are ever worked out, so a zoom costs
// the same whatever the size of the profile.
"use strict";

/**
 * A box on the screen. `x` and `width` are fractions of the graph's width.
 * @typedef {object} Tile
 * @property {number} name
 * @property {number} depth
 * @property {number} x
 * @property {number} width
 * @property {number} total
 * @property {number} before of `total`, in a diff
 * @property {number} self NaN where it has no meaning
 * @property {number} count
 * @property {() => number[]} zoom the state that makes it fill the width
 */

/** The nodes that merge into one box. Inverted, it also has the leaf that each weight came from. */
class Group {
  /** @param {number} name @param {Group | null} parent */
  constructor(name, parent) {
    this.name = name;
    this.parent = parent;
    /** @type {number[]} */
    this.nodes = [];
    /** @type {number[]} */
    this.leaves = [];
    /** @type {Group[] | null} */
    this.children = null;
    this.total = 0;
    this.before = 0;
    this.count = 0;
  }

  path() {
    const names = [];
    for (let group = /** @type {Group} */ (this); group.parent; group = group.parent) {
      names.push(group.name);
    }
    return names.reverse();
  }
}

class TreeLayout {
  /** @param {Profile} profile @param {Sums} sums @param {boolean} isInverted @param {boolean} collapses */
  constructor(profile, sums, isInverted, collapses) {
    this.profile = profile;
    this.sums = sums;
    this.isInverted = isInverted;
    this.collapses = collapses;
    this.root = new Group(0, null);
    this.add(this.root, 0, 0);
  }

  /** @param {Group} group @param {number} node @param {number} leaf 0 to take the node's total */
  add(group, node, leaf) {
    const { all, before } = this.sums;
    group.nodes.push(node);
    if (leaf) group.leaves.push(leaf);
    group.total += leaf ? all.self[leaf] : all.total[node];
    group.count += leaf ? all.selfCount[leaf] : all.count[node];
    if (this.profile.isDiff) group.before += leaf ? before.self[leaf] : before.total[node];
  }

  /** @param {Group} group */
  childrenOf(group) {
    if (group.children) return group.children;
    const { parent, name, firstChild, nextSibling } = this.profile.nodes;
    const { all } = this.sums;
    /** @type {Map<number, Group>} */
    const byName = new Map();
    /** @param {number} node @param {number} leaf */
    const file = (node, leaf) => {
      let child = byName.get(name[node]);
      if (!child) byName.set(name[node], (child = new Group(name[node], group)));
      this.add(child, node, leaf);
    };
    /** @param {number} node */
    const recurses = (node) => this.collapses && node > 0 && name[node] === group.name;
    if (!this.isInverted) {
      // The array grows as it is read, with the recursive calls that are passed over.
      const pending = group.nodes.slice();
      for (const node of pending) {
        for (let child = firstChild[node]; child; child = nextSibling[child]) {
          if (recurses(child)) pending.push(child);
          else if (all.total[child]) file(child, 0);
        }
      }
    } else if (!group.parent) {
      for (let node = 1; node < parent.length; node++) if (all.self[node]) file(node, node);
    } else {
      group.nodes.forEach((node, i) => {
        do node = parent[node];
        while (recurses(node));
        if (node) file(node, group.leaves[i]);
      });
    }
    const { names } = this.profile;
    /** @type {(a: Group, b: Group) => number} */
    const order = this.isInverted
      ? (a, b) => b.total - a.total
      : (a, b) => (names[a.name] < names[b.name] ? -1 : 1);
    return (group.children = [...byName.values()].sort(order));
  }

  /** @param {number[]} path of names, to the box that fills the width @param {number} pixels */
  tiles(path, pixels) {
    /** @type {Tile[]} */
    const tiles = [];
    /** @param {Group} group @param {number} depth @param {number} x @param {number} width */
    const place = (group, depth, x, width) => {
      const { name, total, before, count } = group;
      const below = this.childrenOf(group).reduce((sum, child) => sum + child.total, 0);
      const self = this.isInverted ? NaN : total - below;
      tiles.push({ name, depth, x, width, total, before, self, count, zoom: () => group.path() });
    };
    let focus = this.root;
    for (const name of path) {
      const child = this.childrenOf(focus).find((group) => group.name === name);
      if (!child) break;
      place(focus, tiles.length, 0, 1);
      focus = child;
    }
    const focusDepth = tiles.length;
    const pending = focus.total ? [{ group: focus, depth: focusDepth, x: 0 }] : [];
    for (let { group, depth, x } of pending) {
      place(group, depth, x, group.total / focus.total);
      for (const child of this.childrenOf(group)) {
        const width = child.total / focus.total;
        if (width * pixels >= 0.5) pending.push({ group: child, depth: depth + 1, x });
        x += width;
      }
    }
    return { tiles, focusDepth };
  }
}

/** Samples thread by thread, in time order. It looks at one sample for each pixel. */
class ChartLayout {
  /** @param {Profile} profile @param {Sums} sums @param {boolean} collapses */
  constructor(profile, sums, collapses) {
    const { thread } = profile.samples;
    const { period } = sums;
    this.profile = profile;
    this.collapses = collapses;
    const starts = new Uint32Array(profile.threads.length + 1);
    for (const i of sums.samples) starts[thread[i] + 1]++;
    for (let id = 1; id < starts.length; id++) starts[id] += starts[id - 1];
    this.order = sums.samples.slice();
    for (const i of sums.samples) this.order[starts[thread[i]]++] = i;
    this.weightBefore = new Float64Array(this.order.length + 1);
    this.order.forEach((i, row) => (this.weightBefore[row + 1] = this.weightBefore[row] + period[i]));
  }

  /** The names from the root down. @param {number} row */
  pathAt(row) {
    const { parent, name } = this.profile.nodes;
    const names = [];
    for (let node = this.profile.samples.node[this.order[row]]; node; node = parent[node]) {
      if (!this.collapses || name[node] !== names.at(-1)) names.push(name[node]);
    }
    names.push(0);
    return names.reverse();
  }

  /** @param {number[]} range of rows @param {number} pixels */
  tiles(range, pixels) {
    const { weightBefore, order } = this;
    const isValid = range.length === 2 && range[0] < range[1] && range[1] <= order.length;
    const [first, end] = isValid ? range : [0, order.length];
    const whole = weightBefore[end] - weightBefore[first];
    /** @type {Tile[]} */
    const tiles = [];
    /** @type {{name: number, row: number}[]} */
    const open = [];
    /** @param {number} kept @param {number} until */
    const close = (kept, until) => {
      for (const [i, { name, row }] of open.splice(kept).entries()) {
        const total = weightBefore[until] - weightBefore[row];
        const x = (weightBefore[row] - weightBefore[first]) / whole;
        const figures = { total, before: 0, self: NaN, count: until - row };
        const zoom = () => (kept + i ? [row, until] : []);
        tiles.push({ name, depth: kept + i, x, width: total / whole, ...figures, zoom });
      }
    };
    const { thread } = this.profile.samples;
    for (let row = first, last = first; row < end && whole; ) {
      const path = this.pathAt(row);
      const most = thread[order[row]] === thread[order[last]] ? open.length : Math.min(open.length, 1);
      let shared = 0;
      while (shared < most && open[shared].name === path[shared]) shared++;
      close(shared, row);
      for (const name of path.slice(shared)) open.push({ name, row });
      last = row++;
      while (row < end && weightBefore[row] < weightBefore[last] + whole / pixels) row++;
    }
    close(0, end);
    return { tiles, focusDepth: 0 };
  }
}
