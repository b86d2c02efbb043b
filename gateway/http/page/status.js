"use strict";
// Text from the server reaches the page only as textContent: users choose the names of circuits and hosts.

// In the order of a column's numbers.
const uses = [["in kernels", "#0b5c46"], ["busy, no kernel", "#2a9d78"], ["no jobs", "#c9ced4"], ["synthesis", "#e69f00"],
              ["memory", "#d5351f"], ["upload", "#56b4e9"], ["key load", "#b05fc4"], ["unknown", "#6b5b4b"]];
const firstCause = 2;
const stages = {
    lease_wait: ["waiting for a lease", "#d5351f"], synthesis: ["synthesis", "#e69f00"], queue: ["queued", "#8d98a5"],
    pickup: ["queued", "#8d98a5"], key_load: ["key load", "#b05fc4"], device: ["on the device", "#2a9d78"],
    upload: ["upload", "#56b4e9"], kernel: ["kernel", "#0b5c46"], host: ["assemble, verify", "#3d55b5"],
};
const refreshMs = 1000, patienceMs = 10000;

const byId = id => document.getElementById(id);
const say = (id, text) => { byId(id).textContent = text; };
const sum = numbers => numbers.reduce((total, number) => total + number, 0);
const count = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
const percent = (part, whole) => whole === 0 ? "\u2013" : part > 0 && part < whole / 100 ? "<1%" : `${Math.round(100 * part / whole)}%`;
const duration = ms => ms < 1000 ? `${Math.round(ms)} ms` : `${+(ms / 1000).toFixed(1)} s`;
const age = ms => ms < 3000 ? "now" : ms < 120e3 ? `${Math.floor(ms / 1000)} s ago` : ms < 7200e3 ? `${Math.floor(ms / 60e3)} min ago` : `${Math.floor(ms / 3600e3)} h ago`;
const clock = ms => new Date(ms).toLocaleString("sv").slice(Date.now() - ms < 43200e3 ? 11 : 0);
const tally = names => [...new Set(names)].map(name => `${names.filter(other => other === name).length} \u00d7 ${name}`).join(", ");

function bytes(number) {
    const power = Math.min(Math.floor(Math.log2(Math.max(number, 1)) / 10), 4);
    return `${+(number / 1024 ** power).toFixed(1)} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

function append(parent, tag, text = "", className = "") {
    return parent.appendChild(Object.assign(document.createElement(tag), {textContent: text, className}));
}

function emptied(id) {
    byId(id).replaceChildren();
    return byId(id);
}

function fillLegend(id, entries) {
    const legend = emptied(id);
    for (const [name, colour] of new Map(entries)) {
        const entry = append(legend, "span");
        append(entry, "i").style.background = colour;
        entry.append(name);
    }
}

const shown = new Map();
function hasChanged(id, content) {
    const before = shown.get(id);
    return shown.set(id, JSON.stringify(content)).get(id) !== before;
}

// A cell is its text, or its text and class. A table that has not changed keeps its selection and its scrolling.
function fillTable(id, headings, rows, ifEmpty) {
    if (!hasChanged(id, rows)) return;
    if (rows.length === 0) return append(emptied(id), "span", ifEmpty, "faint");
    const table = append(emptied(id), "table"), head = append(table, "tr");
    for (const heading of headings) append(head, "th", heading);
    for (const row of rows) {
        const line = append(table, "tr");
        for (const cell of row) append(line, "td", ...[cell].flat());
    }
}

function showState(state, className, problems) {
    say("state", state);
    byId("state").className = "badge " + className;
    byId("problem").hidden = problems.length === 0;
    // An alert is read aloud each time that it is written.
    if (!hasChanged("problem", problems)) return;
    const parent = emptied("problem");
    for (const {fatal, message} of problems) append(parent, "p", message[0].toUpperCase() + message.slice(1), fatal ? "fatal" : "");
}

function showFarm({host, error, unfinished_jobs, unfinished_partitions, hosts}) {
    say("farm-queue", hosts.length === 0 ? "" :
        `${count(unfinished_jobs, "job")}, ${count(unfinished_partitions, "partition")} to prove${error ? ", when the database last answered" : ""}`);
    say("this-host", "This host: " + (hosts.find(each => each.id === host)?.name ?? host));
    append(byId("this-host"), "span", " \u00b7 each partition that it claims counts as a job", "faint");
    byId("hosts").classList.toggle("stale", error !== null);
    fillTable("hosts", ["Host", "Id", "State", "Heard", "Version", "Claimed", "Proved", "Devices", "Circuits"], hosts.map(each => [
        [each.name + (each.id === host ? " (this)" : ""), "long"], each.id, [each.state, each.state === "lost" ? "bad" : ""],
        error ? "\u2013" : age(each.silent_ms), each.version, each.claimed, each.proved.toLocaleString("en"),
        [tally(each.devices) || "none", "long"], [each.circuits.join(", "), "long"],
    ]), "The database has not answered yet.");
}

function showJobs({jobs, everyones}) {
    say("jobs-heading", everyones ? "Recent jobs" : "Your recent jobs");
    fillTable("jobs", ["Job", "Circuit", "State", "Submitted", "Key", "Reason"], jobs.map(each => [
        each.job, [each.circuit, "long"],
        [each.state + (each.state === "running" && each.partitions > 1 ? ` ${each.proved}/${each.partitions}` : ""), each.state === "failed" ? "bad" : ""],
        clock(each.submitted_ms), each.key_sha256?.slice(0, 8) ?? "", [each.error?.message ?? "", "long"],
    ]), "None yet.");
}

function showStatus({state, health, problems, events, coordinator, jobs, memory, segments, circuits, workers, nodes, farm}) {
    showState(health === "healthy" || state !== "serving" ? state : health, {healthy: "good", unavailable: "bad"}[health] ?? "", problems);
    fillTable("events", ["Time", "Event"], events.reverse().map(each => [
        clock(each.time_ms), [each.message, each.kind === "death" || each.kind === "fault" ? "long bad" : "long"],
    ]), "None yet.");
    byId("farm").hidden = !farm;
    if (farm) showFarm(farm);
    say("version", `version ${coordinator.version}, pid ${coordinator.pid}`);
    say("queue", count(jobs.unfinished, "job"));
    say("queue-detail", count(jobs.unfinished_partitions, "partition") + " to prove");
    say("proved", count(farm?.proved_jobs ?? jobs.proved, "job"));
    say("failed", (farm?.failed_jobs ?? jobs.failed).toLocaleString("en") + " failed or cancelled" + (farm ? "; the whole farm's" : ""));
    say("memory", bytes(memory.used_bytes));
    say("memory-detail", `of ${bytes(memory.budget_bytes)}; ${segments.leased} of ${count(segments.total, "segment")} leased`);
    fillTable("circuits", ["Circuit", "State", "Curve", "Wires", "Domain", "Priority", "Key SHA-256"], circuits.map(each => [
        [each.name, "long"], each.error ? [`${each.state}: ${each.error}`, "long bad"] : each.state, each.curve,
        each.points ? count(each.points, "point") : each.wires.toLocaleString("en"),
        each.points ? each.key_format + " setup" : "2^" + Math.log2(each.domain_size), each.priority, each.key_sha256.slice(0, 16),
    ]), "None yet. Add one with: millrace circuit add NAME KEY");
    workers.sort((one, other) => one.role.localeCompare(other.role) || one.pid - other.pid);
    fillTable("workers", ["Role", "Pid", "State", "In hand", "Completed", "Node", "Device"], workers.map(each => [
        each.role, each.pid, [each.state, each.state === "idle" || each.state === "busy" ? "" : "bad"], each.partitions,
        each.completed.toLocaleString("en"), each.node ?? "any", each.device ?? "",
    ]), "No worker is running.");
    fillTable("nodes", ["Node", "Synthesising", "Limit", "Segments"], nodes.map(each => [
        each.node ?? "any", each.synthesising, each.synthesis_limit, each.segments,
    ]), "No synthesis process is running.");
}

function appendAxis(parent, firstAgeMs, lastAgeMs) {
    const axis = append(parent, "div", "", "axis faint");
    for (const ms of [firstAgeMs, (firstAgeMs + lastAgeMs) / 2, lastAgeMs])
        append(axis, "span", ms > 0 ? duration(ms) + " ago" : "now");
}

function appendStrip(parent, columns, columnMs) {
    const canvas = Object.assign(append(parent, "canvas", "", "strip"), {width: columns.length * 4, height: 72});
    canvas.setAttribute("role", "img");
    canvas.setAttribute("aria-label", "The device's busy and idle time");
    const pen = canvas.getContext("2d");
    columns.forEach((column, x) => {
        let y = canvas.height;
        column.forEach((ms, use) => {
            const height = canvas.height * ms / columnMs;
            pen.fillStyle = uses[use][1];
            pen.fillRect(x * 4, y -= height, 4, height);
        });
    });
}

function showDevices(status, timeline) {
    const parent = emptied("devices"), spanMs = timeline.end_ms - timeline.begin_ms;
    const timeUse = columns => uses.map((_, use) => sum(columns.map(column => column[use])));
    for (const {device, columns} of timeline.devices) {
        const own = timeUse(columns), line = append(parent, "div", "", "caption");
        const health = status.devices.find(each => each.device === device);
        const worker = status.workers.find(each => each.device === device);
        append(line, "b", device);
        append(line, "span", ` ${worker?.description ?? "no worker"} \u00b7 ${percent(own[0], sum(own))} in kernels`, "faint");
        if (health?.quarantined || health?.recent_faults)
            append(line, "div", `${health.quarantined ? "Quarantined" : "Failed lately"}: ${health.last_fault}`, "bad");
        appendStrip(parent, columns, spanMs / columns.length);
    }
    if (timeline.devices.length === 0) append(parent, "span", "No device is ready.", "faint");
    else appendAxis(parent, spanMs, 0);

    const all = timeUse(timeline.devices.flatMap(device => device.columns)), idle = all.slice(firstCause);
    const chiefCause = uses[firstCause + idle.indexOf(Math.max(...idle))][0];
    say("kernels", percent(all[0], sum(all)));
    say("kernels-detail", sum(idle) > 0 ? `${percent(sum(idle), sum(all))} idle, chiefly: ${chiefCause}` : sum(all) > 0 ? "never idle" : "nothing measured yet");
    fillLegend("causes", uses.map(([name, colour], use) => [`${use < firstCause ? "" : "idle, "}${name} ${percent(all[use], sum(all))}`, colour])
                             .filter((_, use) => all[use] > 0));
}

// The axis fits the rows, which may be far shorter than the window.
function showWaterfall({rows, begin_ms, now_ms}) {
    const parent = emptied("waterfall"), order = Object.keys(stages);
    const beginOf = row => Math.min(...row.bars.map(bar => bar[1]));
    const endOf = row => Math.max(...row.bars.map(bar => bar[2] ?? now_ms));
    const recent = rows.filter(row => endOf(row) >= begin_ms);
    byId("stages").hidden = recent.length === 0;
    if (recent.length === 0) return append(parent, "span", "No partition has been in progress in this time.", "faint");
    const firstMs = Math.max(begin_ms, Math.min(...recent.map(beginOf)));
    const lastMs = Math.max(firstMs + 1, ...recent.map(endOf));
    const place = ms => 100 * (Math.max(ms, firstMs) - firstMs) / (lastMs - firstMs);
    for (const row of recent) {
        const isRetry = Number(row.attempt) > 0, line = append(parent, "div", "", "row" + (row.failed ? " failed" : isRetry ? " retry" : ""));
        const caption = append(line, "div", "", "label"), track = append(line, "div", "", "track");
        const name = (row.job ? `job ${row.job}, ` : "") + (row.circuit ? `circuit ${row.circuit}, ` : "") + "partition " + row.partition;
        append(caption, "span", row.circuit);
        append(caption, "span", [row.job ? "\u2026" + row.job.slice(-4) : "job " + (row.number || "?"), "#" + row.partition,
                                 row.failed ? "failed" : isRetry ? "retry" : ""].join(" ").trim());
        caption.title = name;
        const bars = [...row.bars].sort((one, other) => order.indexOf(one[0]) - order.indexOf(other[0]));
        for (const [stage, beginMs, endMs] of bars.filter(bar => (bar[2] ?? now_ms) >= firstMs)) {
            const bar = append(track, "i", "", stage + (endMs === null ? " open" : "")), [known, colour] = stages[stage];
            const label = stage === "queue" && endMs === null ? "queued or on a device" : known;
            Object.assign(bar.style, {left: place(beginMs) + "%", width: place(endMs ?? now_ms) - place(beginMs) + "%", background: colour});
            bar.title = `${name}: ${label}, ${duration(Math.max((endMs ?? now_ms) - beginMs, 0))}${endMs === null ? " so far" : ""}`;
        }
    }
    appendAxis(parent, now_ms - firstMs, now_ms - lastMs);
}

// The token is kept for this tab alone, and travels only in a header.
async function get(path) {
    const token = sessionStorage.getItem("token");
    const response = await fetch(path, {headers: token ? {Authorization: "Bearer " + token} : {}, signal: AbortSignal.timeout(patienceMs)});
    if (response.ok) return response.json();
    const body = await response.json().catch(() => null);
    throw Object.assign(new Error(body?.error?.message ?? "status " + response.status), {status: response.status});
}

const isPaused = () => byId("pause").getAttribute("aria-pressed") === "true";

// The list comes from the store, and the rest of the page must not wait for a store that is away.
let isListing = false;
async function refreshJobs() {
    if (isListing) return;
    isListing = true;
    const list = await get("page/jobs").catch(() => null);
    byId("jobs").classList.toggle("stale", !list);
    if (list) showJobs(list);
    isListing = false;
}

async function refresh() {
    try {
        const status = await get("v1/status");
        showStatus(status);
        if (!isPaused()) {
            const timeline = await get("page/waterfall?window=" + byId("window").value);
            showDevices(status, timeline);
            showWaterfall(timeline);
        }
        refreshJobs();
        Object.assign(byId("cluster"), {hidden: false, className: ""});
        byId("login").hidden = true;
    } catch (error) {
        if (error.status === 401 || error.status === 403) {
            showState("locked", "", sessionStorage.getItem("token") ? [{fatal: true, message: "refused: " + error.message}] : []);
            sessionStorage.removeItem("token");
            byId("cluster").hidden = true;
            byId("login").hidden = false;
            byId("token").focus();
        } else {
            showState("unreachable", "bad", [{fatal: true, message: `the cluster does not answer (${error.message}). Trying again.`}]);
            byId("cluster").className = "stale";
        }
    }
    byId("leave").hidden = !sessionStorage.getItem("token");
}

async function keepRefreshing() {
    if (!document.hidden && byId("login").hidden) await refresh();
    setTimeout(keepRefreshing, refreshMs);
}

byId("login").addEventListener("submit", event => {
    event.preventDefault();
    // A header cannot hold every character, and a token holds none of these.
    sessionStorage.setItem("token", byId("token").value.trim().replace(/[^!-~]/g, "?"));
    byId("token").value = "";
    refresh();
});
byId("leave").addEventListener("click", () => {
    sessionStorage.removeItem("token");
    refresh();
});
byId("pause").addEventListener("click", ({target}) => {
    const pausing = !isPaused();
    target.setAttribute("aria-pressed", pausing);
    target.textContent = pausing ? "Resume charts" : "Pause charts";
});
byId("window").addEventListener("change", () => {
    if (isPaused()) byId("pause").click();
    refresh();
});
fillLegend("stages", Object.values(stages));
keepRefreshing();
