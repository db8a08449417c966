// The profile that view/page_data.c packs, and the sums over a part of it.
// A node is one call path; its parent has a lower number, and node 0 is the root.
"use strict";

/**
 * @typedef {object} EventInfo
 * @property {string} name
 * @property {number} unit 0 events, 1 nanoseconds, 2 bytes
 * @property {number} scale what a period of 1 is worth
 * @property {boolean} isSummed its samples are sums, and say nothing of noise
 * @property {boolean} spans each of its samples lasts for its period
 * @property {string} summary
 * @property {string[]} warnings
 *
 * @typedef {object} Meta
 * @property {string} title
 * @property {string} subtitle
 * @property {string} verdict what `sear why` made of it, or ""
 * @property {string} view
 * @property {number} event
 * @property {boolean} isDiff event 0 is after, and event 1 before
 * @property {string[]} names
 * @property {{legend: string, colour: number, farColour: number}[]} classes
 * @property {EventInfo[]} events
 * @property {string[]} threads
 * @property {Record<number, string>} sources by place
 * @property {number[]} spreads by name, in a diff: the relative change that runs differ by anyway
 * @property {number[]} rows of places, nodes and samples
 *
 * @typedef {ReturnType<typeof decodeProfile>} Profile
 * @typedef {{event: number, threads: number[], time: number[]}} Filter
 * @typedef {ReturnType<typeof sumSamples>} Sums
 */

/** @param {string} base64 */
async function loadProfile(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return decodeProfile(new Uint8Array(await new Response(stream).arrayBuffer()));
}

/** @param {Uint8Array} bytes */
function decodeProfile(bytes) {
  let at = bytes.indexOf(0);
  /** @type {Meta} */
  const meta = JSON.parse(new TextDecoder().decode(bytes.subarray(0, at++)));
  /** @param {number} count */
  function column(count) {
    const values = new Float64Array(count);
    let offset = at;
    for (let row = 0; row < count; row++) {
      let value = 0;
      let scale = 1;
      for (; bytes[offset] > 127; scale *= 128) value += (bytes[offset++] & 127) * scale;
      values[row] = value + bytes[offset++] * scale;
    }
    at = offset;
    return values;
  }
  /** @param {number} count */
  const ids = (count) => new Uint32Array(column(count));
  const [placeCount, nodeCount, count] = meta.rows;
  const [name, module, file, line, kind] = Array.from({ length: 5 }, () => ids(placeCount));
  const parent = ids(nodeCount).map((distance, node) => node - distance);
  const place = ids(nodeCount);
  const samples = {
    event: ids(count),
    thread: ids(count),
    node: ids(count),
    time: column(count), // in microseconds from the first
    period: column(count),
  };
  for (let i = 1; i < count; i++) samples.time[i] += samples.time[i - 1];
  let duration = 0;
  for (let i = 0; i < count; i++) {
    duration = Math.max(duration, samples.time[i] + (meta.events[samples.event[i]].spans ? samples.period[i] / 1000 : 0));
  }
  const firstChild = new Uint32Array(nodeCount);
  const nextSibling = new Uint32Array(nodeCount);
  for (let node = nodeCount - 1; node > 0; node--) {
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  const placeOfName = new Uint32Array(meta.names.length);
  name.forEach((id, row) => {
    if (kind[row] >= kind[placeOfName[id]]) placeOfName[id] = row;
  });
  return {
    ...meta,
    places: { module, file, line, kind },
    placeOfName,
    modules: [...new Set(module)],
    nodes: { parent, place, firstChild, nextSibling, name: place.map((row) => name[row]) },
    samples,
    duration: duration + 1,
  };
}

/** Weights and sample counts by node: a node's own, and with all that is below it. */
class Tally {
  /** @param {number} size */
  constructor(size) {
    this.self = new Float64Array(size);
    this.selfCount = new Float64Array(size);
    this.total = this.self;
    this.count = this.selfCount;
  }

  /** @param {Uint32Array} parent */
  addUp(parent) {
    this.total = this.self.slice();
    this.count = this.selfCount.slice();
    for (let node = parent.length - 1; node > 0; node--) {
      this.total[parent[node]] += this.total[node];
      this.count[parent[node]] += this.count[node];
    }
  }
}

/** In a diff, `all` has both sides and `before` one. @param {Profile} profile @param {Filter} filter */
function sumSamples(profile, filter) {
  const { event, thread, node, time } = profile.samples;
  const clips = profile.events[filter.event]?.spans && filter.time.length > 0;
  const period = clips ? profile.samples.period.slice() : profile.samples.period;
  const size = profile.nodes.parent.length;
  const all = new Tally(size);
  const before = new Tally(profile.isDiff ? size : 0);
  const isChosen = new Uint8Array(profile.threads.length).fill(filter.threads.length ? 0 : 1);
  for (const id of filter.threads) isChosen[id] = 1;
  const [from = 0, to = Infinity] = filter.time;
  const kept = new Uint32Array(event.length);
  let count = 0;
  for (let i = 0; i < event.length; i++) {
    if (event[i] !== filter.event && !profile.isDiff) continue;
    if (clips) period[i] = Math.min(period[i], (to - time[i]) * 1000) - Math.max(from - time[i], 0) * 1000;
    if (!isChosen[thread[i]] || (clips ? period[i] <= 0 : time[i] < from || time[i] > to)) continue;
    kept[count++] = i;
    all.self[node[i]] += period[i];
    all.selfCount[node[i]]++;
    if (profile.isDiff && event[i]) before.self[node[i]] += period[i];
  }
  all.addUp(profile.nodes.parent);
  if (profile.isDiff) before.addUp(profile.nodes.parent);
  return { all, before, period, samples: kept.subarray(0, count) };
}

/** The weight under nodes with a marked name. @param {Profile} profile @param {Tally} tally @param {boolean[]} isMarked */
function weightThrough(profile, tally, isMarked) {
  const { parent, name } = profile.nodes;
  const isCovered = new Uint8Array(parent.length);
  let weight = 0;
  for (let node = 1; node < parent.length; node++) {
    isCovered[node] = isMarked[name[node]] ? 1 : isCovered[parent[node]];
    if (isCovered[node]) weight += tally.self[node];
  }
  return weight;
}

/** By name. A recursive function's total counts each sample once. @param {Profile} profile @param {Tally} tally */
function sumFunctions(profile, tally) {
  const { parent, name, firstChild, nextSibling } = profile.nodes;
  const self = new Float64Array(profile.names.length);
  const total = self.slice();
  const timesOnPath = new Uint32Array(self.length);
  for (let node = firstChild[0]; node; ) {
    self[name[node]] += tally.self[node];
    if (timesOnPath[name[node]]++ === 0) total[name[node]] += tally.total[node];
    if (firstChild[node] && tally.total[node]) {
      node = firstChild[node];
      continue;
    }
    for (; node && !nextSibling[node]; node = parent[node]) timesOnPath[name[node]]--;
    if (node) timesOnPath[name[node]]--;
    node = nextSibling[node];
  }
  return { self, total };
}

/**
 * Who called a function, what it called, and from which of its places. Each sample counts once,
 * for the function's innermost frame.
 * @param {Profile} profile @param {Tally} tally @param {number} chosen
 */
function sumNeighbours(profile, tally, chosen) {
  const { parent, name, place } = profile.nodes;
  const [frame, caller, callee] = [0, 0, 0].map(() => new Uint32Array(parent.length));
  /** @type {Map<number, number>[]} */
  const [callers, callees, places] = [new Map(), new Map(), new Map()];
  /** @param {Map<number, number>} sums @param {number} key @param {number} weight */
  const add = (sums, key, weight) => sums.set(key, (sums.get(key) ?? 0) + weight);
  for (let node = 1; node < parent.length; node++) {
    const above = parent[node];
    const isChosen = name[node] === chosen;
    frame[node] = isChosen ? node : frame[above];
    caller[node] = isChosen && name[above] !== chosen ? above : caller[above];
    callee[node] = isChosen ? 0 : name[above] === chosen ? node : callee[above];
    const weight = frame[node] ? tally.self[node] : 0;
    if (!weight) continue;
    add(places, place[frame[node]], weight);
    if (caller[node]) add(callers, name[caller[node]], weight);
    if (callee[node]) add(callees, name[callee[node]], weight);
  }
  return { callers, callees, places };
}
