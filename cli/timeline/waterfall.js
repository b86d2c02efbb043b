"use strict";
// Text from the log reaches the page only through textContent and fillText.
const byId = id => document.getElementById(id);
const data = JSON.parse(byId("data").textContent), report = data.report;

const causes = [["no jobs", "#c9ced4"], ["synthesis", "#e69f00"], ["memory", "#d5351f"], ["upload", "#56b4e9"],
                ["key load", "#b05fc4"], ["unknown", "#6b5b4b"]];
const busyColour = "#2a9d78", kernelColour = "#0b5c46", ink = "#1c2530", faint = "#55616e";
// A name, a colour, and the share of a row's height. Later ones are drawn over earlier ones.
const stages = {
    lease_wait: ["waiting for a lease", "#d5351f", 0.2], synthesis: ["synthesis", "#e69f00", 0.8],
    queue: ["queued", "#8d98a5", 0.25], pickup: ["queued", "#8d98a5", 0.25], key_load: ["key load", "#b05fc4", 0.8],
    device: ["on the device", busyColour, 0.8], upload: ["upload", "#56b4e9", 0.5], kernel: ["kernel", kernelColour, 0.8],
    host: ["assemble, verify", "#3d55b5", 0.5],
};
const layers = Object.keys(stages), stageOf = span => data.phases[span[2]][0];
const rows = data.rows.map(([name, device, spans, circuit, mark]) => {
    spans.sort((a, b) => layers.indexOf(stageOf(a)) - layers.indexOf(stageOf(b)));
    const begin = spans.reduce((ms, span) => Math.min(ms, span[0]), Infinity);
    const end = spans.reduce((ms, span) => Math.max(ms, span[1]), 0);
    const hold = spans.find(span => stageOf(span) === "device");
    return {name, device, spans, circuit, mark, begin, end, turn: hold ? hold[0] : end};
}).sort((a, b) => a.turn - b.turn);
const syntheses = rows.flatMap(row => row.spans.filter(span => stageOf(span) === "synthesis"));
const longestGaps = data.devices.flatMap(device => device.gaps).sort((a, b) => b[1] - b[0] - (a[1] - a[0]));
const first = rows.length ? rows.reduce((ms, row) => Math.min(ms, row.begin), Infinity) : 0;
const last = rows.reduce((ms, row) => Math.max(ms, row.end), first + 1);
const markColours = {failed: "#b3261e", retry: "#9a5b00"};
const right = 12, axisHeight = 22, laneHeight = data.devices.length > 4 ? 18 : 30, readableRows = 40;
// The labels take `left` pixels.
let left = 0, view = [first, last], drawn = {rows: [], top: 0, height: 1}, gapRank = 0;

const duration = ms => ms < 10000 ? ms + " ms" : (ms / 1000).toFixed(1) + " s";
const percent = share => (100 * share).toFixed(1) + "%";

// Every time on the page has the same form, which the log's length decides.
function instant(ms, step) {
    if (last - first < 120000) return +(ms / 1000).toFixed(3) + " s";
    const two = number => String(Math.floor(number)).padStart(2, "0");
    const fraction = step < 1000 ? "." + String(Math.floor(ms % 1000)).padStart(3, "0") : "";
    return Math.floor(ms / 3600000) + ":" + two(ms / 60000 % 60) + ":" + two(ms / 1000 % 60) + fraction;
}

function append(parent, tag, text = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text}));
}

function fillLegend(id, entries) {
    for (const [name, colour] of new Map(entries)) {
        const entry = append(byId(id), "span");
        append(entry, "i").style.background = colour;
        entry.append(name);
    }
}

function fillSummary() {
    document.title = byId("title").textContent = "Timeline of " + data.title;
    byId("bottleneck").textContent = "Bottleneck: " + report.bottleneck.replace("_", " ") + ".";
    byId("finding").textContent = data.finding;
    report.advice.split("`").forEach((part, i) => append(byId("advice"), i % 2 ? "code" : "span", part));
    byId("notes").textContent = data.notes.join(" ");
    byId("text").textContent = data.text;
    const seconds = value => +value.toPrecision(3) + " s";
    for (const [value, label] of [
        [report.partitions.toLocaleString("en"), "partitions"],
        [percent(report.utilization), "busy by the worker's clock"],
        [report.kernel_ms === null ? "unknown" : percent(report.kernel_utilization), "busy by kernel time"],
        [duration(report.gap_ms), "idle in " + report.gaps.count.toLocaleString("en") + (report.gaps.count === 1 ? " gap" : " gaps")],
        [seconds(report.seconds_per_proof), "per proof; the ceiling is " + seconds(report.ceiling_seconds_per_proof)],
    ]) {
        const tile = append(byId("tiles"), "div");
        append(tile, "b", value);
        tile.append(label);
    }
    const idle = Object.values(report.gaps.causes).map(cause => cause.total_ms);
    const busy = report.kernel_ms === null ? [["busy", busyColour]] : [["in kernels", kernelColour], ["busy, no kernel", busyColour]];
    fillLegend("causes", busy.concat(causes.map(([name, colour], i) => ["idle, " + name + ": " + duration(idle[i]), colour])
        .filter((_, i) => idle[i] > 0)));
    fillLegend("stages", layers.filter(stage => data.phases.some(phase => phase[0] === stage)).map(stage => stages[stage])
        .concat([["failed", "its job failed"], ["retry", "a retry"]].filter(([mark]) => rows.some(row => row.mark === mark))
            .map(([mark, name]) => [name, markColours[mark] + "30"])));
    byId("longest").hidden = longestGaps.length === 0;
}

// Sizes a canvas, and returns its context with a scale for the range.
function begin(id, height, [from, to]) {
    const canvas = byId(id), width = canvas.clientWidth, ratio = window.devicePixelRatio || 1;
    Object.assign(canvas, {width: width * ratio, height: height * ratio});
    canvas.style.height = height + "px";
    const pen = canvas.getContext("2d"), columns = Math.max(width - left - right, 1);
    pen.scale(ratio, ratio);
    pen.font = "12px system-ui, sans-serif";
    pen.textBaseline = "middle";
    const x = ms => left + (Math.min(Math.max(ms, from), to) - from) / (to - from) * columns;
    const box = (colour, ...place) => { pen.fillStyle = colour; pen.fillRect(...place); };
    return {pen, x, box, from, to, columns, height};
}

function label({pen}, text, y, colour = ink) {
    // The end of a name tells partitions apart, so the start is what goes.
    const whole = text.replace(/ \(attempt \d+\)$/, "");
    let short = whole;
    for (let keep = 28; pen.measureText(short).width > left - 12 && keep > 2; --keep) short = "\u2026" + whole.slice(-keep);
    pen.fillStyle = colour;
    pen.textAlign = "right";
    pen.fillText(short, left - 8, y);
}

function drawAxis({pen, x, box, from, to, columns, height}) {
    const steps = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4, 3e4, 6e4, 12e4, 3e5, 6e5, 18e5, 36e5];
    const least = (to - from) / columns * 95, step = steps.find(each => each >= least) || Math.ceil(least / 36e5) * 36e5;
    for (let ms = Math.ceil((from - first) / step) * step; first + ms <= to; ms += step) {
        box("#e3e7eb", Math.round(x(first + ms)), axisHeight - 4, 1, height);
        pen.fillStyle = faint;
        pen.textAlign = x(first + ms) > left + columns - 30 ? "right" : "center";
        pen.fillText(instant(ms, step), x(first + ms), 9);
    }
}

function drawRestarts({pen, x, box, from, to, height}) {
    for (const [ms] of data.runs.slice(1).filter(run => run[0] > from && run[0] < to)) {
        box(ink, x(ms), axisHeight - 4, 1, height);
        pen.textAlign = "left";
        pen.fillText("restart", x(ms) + 4, height - 8);
    }
}

// How much of each column of pixels the periods cover, so that a gap narrower than a pixel still adds to the picture.
function coverage({x, from, to, columns}, periods, width, weight = () => 1) {
    const cover = new Float64Array(Math.ceil(columns / width) + 1);
    for (const period of periods) {
        if (period[1] <= from || period[0] >= to) continue;
        const a = (x(period[0]) - left) / width, b = (x(period[1]) - left) / width, share = weight(period);
        for (let i = Math.floor(a); share > 0 && i < b; ++i) cover[i] += (Math.min(b, i + 1) - Math.max(a, i)) * share;
    }
    return cover;
}

// A lane for each device, and one for the number of syntheses.
function drawLanes(chart) {
    const crowded = rows.filter(row => row.end >= chart.from && row.begin <= chart.to).length > chart.columns / 4;
    const width = crowded ? 4 : 1, height = laneHeight - 4;
    const stack = (top, covers, scale) => covers[0][1].forEach((_, i) => {
        let y = top + height;
        for (const [colour, cover] of covers) {
            const part = cover[i] / scale * height;
            if (part > 0) chart.box(colour, left + i * width, y -= part, width, part);
        }
    });
    data.devices.forEach((device, lane) => {
        const top = axisHeight + lane * laneHeight, kernels = coverage(chart, device.kernels, width);
        label(chart, device.name === "unnamed" ? "device" : device.name, top + height / 2);
        const idle = causes.map(([, colour], cause) =>
            [colour, coverage(chart, device.gaps, width, gap => crowded ? gap[3][cause] / (gap[1] - gap[0]) : +(gap[2] === cause))]);
        const busy = coverage(chart, device.busy, width).map((share, i) => share - kernels[i]);
        stack(top, [[kernelColour, kernels], [busyColour, busy], ...idle], 1);
    });
    const running = coverage(chart, syntheses, width), most = Math.ceil(Math.max(...running) - 1e-6);
    const top = axisHeight + data.devices.length * laneHeight;
    label(chart, left < 150 ? "syntheses" : "syntheses, 0 to " + Math.max(most, 0), top + height / 2);
    stack(top, [["#f3cf80", running]], Math.max(most, 1));
}

const lanesHeight = axisHeight + (data.devices.length + 1) * laneHeight;

function drawOverview() {
    const chart = begin("overview", lanesHeight, [first, last]);
    drawAxis(chart);
    drawLanes(chart);
    drawRestarts(chart);
    chart.pen.strokeStyle = ink;
    chart.pen.lineWidth = 2;
    chart.pen.strokeRect(chart.x(view[0]) - 1, axisHeight - 3, Math.max(chart.x(view[1]) - chart.x(view[0]), 4) + 2, lanesHeight - axisHeight + 1);
}

function drawDetail() {
    const visible = rows.filter(row => row.end >= view[0] && row.begin <= view[1]);
    const top = lanesHeight + 6, fitted = Math.min(22, 840 / Math.max(visible.length, 1));
    const height = visible.length <= 120 ? Math.max(fitted, 14) : fitted;
    const chart = begin("detail", Math.ceil(top + Math.max(visible.length * height, 44) + 4), view), {x, box} = chart;
    drawn = {rows: visible, top, height};
    drawAxis(chart);
    drawLanes(chart);
    if (data.devices.length === 1 && height >= 4) {
        for (const gap of data.devices[0].gaps) box(causes[gap[2]][1] + "28", x(gap[0]), top, x(gap[1]) - x(gap[0]), chart.height);
    }
    const labelEvery = Math.ceil((height < 13 ? 20 : 13) / height);
    visible.forEach((row, i) => {
        const middle = top + (i + 0.5) * height;
        if (row.mark) box(markColours[row.mark] + "30", 0, middle - height / 2, left + chart.columns, Math.max(height, 1));
        if (i % labelEvery === labelEvery >> 1) label(chart, row.name, middle, markColours[row.mark]);
        for (const span of row.spans) {
            if (span[1] < view[0] || span[0] > view[1]) continue;
            const stage = stageOf(span), [, colour, share] = stages[stage], thickness = Math.max(height * share, 1);
            const width = x(span[1]) - x(span[0]);
            if (width === 0 && stage !== "device" && stage !== "synthesis") continue;
            box(colour, x(span[0]), middle - thickness / 2, Math.max(width, 1), thickness);
            if (stage !== "kernel" || height < 13 || width < 8) continue;
            box("#ffffff90", x(span[0]), middle - thickness / 2, 1, thickness);
            const name = data.phases[span[2]][1];
            chart.pen.fillStyle = "#fff";
            chart.pen.textAlign = "center";
            if (chart.pen.measureText(name).width < width - 6) chart.pen.fillText(name, x(span[0]) + width / 2, middle);
        }
    });
    drawRestarts(chart);
    byId("showing").textContent = visible.length.toLocaleString("en") + " of " + rows.length.toLocaleString("en") +
        " rows. Drag to move, Ctrl and the wheel to zoom, point or tap for times.";
}

function show(from, length) {
    left = Math.min(190, Math.round(0.25 * byId("detail").clientWidth));
    length = Math.min(Math.max(length, 10), last - first);
    from = Math.min(Math.max(from, first), last - length);
    view = [from, from + length];
    drawOverview();
    drawDetail();
}

const viewLength = () => view[1] - view[0];
const zoom = (factor, ms = view[0] + viewLength() / 2) => show(ms - (ms - view[0]) * factor, viewLength() * factor);
const timeAt = (event, [from, to]) => from + (event.offsetX - left) / (event.target.clientWidth - left - right) * (to - from);

// Shows as many partitions as can be read, about the time.
function showAround(ms, least = 0) {
    const after = rows.findIndex(row => row.turn >= ms);
    const from = Math.max(0, Math.min((after < 0 ? rows.length : after) - readableRows / 4, rows.length - readableRows / 2));
    const near = rows.slice(from, from + readableRows / 2);
    const length = Math.max(near[near.length - 1].end - near[0].turn, least);
    show(ms - length / 2, length);
}

function describe(event) {
    const ms = timeAt(event, view), lane = data.devices[Math.floor((event.offsetY - axisHeight) / laneHeight)];
    const slack = 2 * viewLength() / event.target.clientWidth;
    const gap = lane && lane.gaps.find(each => each[0] - slack <= ms && ms <= each[1] + slack);
    if (gap) {
        const run = data.runs.find(each => each[1] >= gap[0]);
        return ["Idle for " + duration(gap[1] - gap[0]) + ", from " + (gap[0] - run[0] + run[2]) + " in the log",
                ...gap[3].flatMap((part, cause) => part ? [causes[cause][0] + ": " + duration(part)] : [])];
    }
    const row = drawn.rows[Math.floor((event.offsetY - drawn.top) / drawn.height)];
    if (!row) return [];
    const totals = new Map();
    for (const [from, to, phase] of [...row.spans].sort((a, b) => a[0] - b[0])) totals.set(phase, (totals.get(phase) || 0) + to - from);
    const facts = [row.circuit && "circuit " + row.circuit, row.device && "on " + row.device, row.mark === "failed" && "its job failed"];
    return [row.name, ...facts.filter(Boolean), ...[...totals].map(([phase, total]) => data.phases[phase][1] + ": " + duration(total))];
}

function listen() {
    const overview = byId("overview"), detail = byId("detail"), tip = byId("tip");
    let pressed = null;
    overview.onpointerdown = detail.onpointerdown = event => {
        event.target.setPointerCapture(event.pointerId);
        pressed = {x: event.offsetX, view, ms: timeAt(event, event.target === detail ? view : [first, last])};
    };
    overview.onpointermove = event => {
        if (!pressed || Math.abs(event.offsetX - pressed.x) < 4) return;
        const ms = timeAt(event, [first, last]);
        show(Math.min(ms, pressed.ms), Math.abs(ms - pressed.ms));
    };
    overview.onpointerup = event => {
        if (pressed && rows.length && Math.abs(event.offsetX - pressed.x) < 4) showAround(pressed.ms);
        pressed = null;
    };
    const showTip = event => {
        tip.textContent = pressed ? "" : describe(event).join("\n");
        tip.hidden = !tip.textContent;
        const below = event.clientY + 14, page = document.documentElement;
        tip.style.left = Math.max(Math.min(event.clientX + 14, page.clientWidth - tip.offsetWidth - 4), 4) + "px";
        tip.style.top = Math.max(Math.min(below, page.clientHeight - tip.offsetHeight - 4), 4) + "px";
    };
    detail.onpointercancel = overview.onpointercancel = () => { pressed = null; };
    detail.onpointerup = event => {
        pressed = null;
        showTip(event);
    };
    detail.onpointermove = event => {
        if (pressed) show(pressed.view[0] + pressed.ms - timeAt(event, pressed.view), viewLength());
        showTip(event);
    };
    // A finger leaves as it lifts, so its tip stays until the next touch or scroll.
    detail.onpointerleave = event => { tip.hidden ||= event.pointerType === "mouse"; };
    document.onpointerdown = document.onscroll = () => { tip.hidden = true; };
    detail.onwheel = event => {
        if (!event.ctrlKey && !event.metaKey) return;
        event.preventDefault();
        zoom(event.deltaY > 0 ? 1.25 : 0.8, timeAt(event, view));
    };
    byId("earlier").onclick = () => show(view[0] - viewLength() / 2, viewLength());
    byId("later").onclick = () => show(view[0] + viewLength() / 2, viewLength());
    byId("closer").onclick = () => zoom(0.5);
    byId("further").onclick = () => zoom(2);
    byId("all").onclick = () => show(first, last - first);
    byId("longest").onclick = () => {
        const [from, to] = longestGaps[gapRank++ % longestGaps.length];
        showAround((from + to) / 2, 2 * (to - from));
        byId("longest").textContent = "Next longest gap";
    };
    window.onresize = () => show(view[0], viewLength());
}

// A cluster's log is mostly idle time, so the page opens on the longest run of work, and on the latest among equals.
function showBusiestStretch() {
    let best = {count: 0, begin: first, end: last}, run = null;
    for (const row of [...rows].sort((a, b) => a.begin - b.begin)) {
        const follows = run && row.begin - run.end <= Math.max(row.end - row.begin, run.longest) && run.count < 1.5 * readableRows;
        if (!follows) run = {count: 0, begin: row.begin, end: row.end, longest: 0};
        Object.assign(run, {count: run.count + 1, end: Math.max(run.end, row.end), longest: Math.max(run.longest, row.end - row.begin)});
        if (run.count >= best.count) best = {...run};
    }
    show(best.begin, best.end - best.begin);
}

fillSummary();
listen();
showBusiestStretch();
