"use strict";
// Headless Chromium, driven over its DevTools pipe. It can reach loopback alone.
const assert = require("node:assert/strict");
const {spawn} = require("node:child_process");
const {writeFileSync} = require("node:fs");
const {setTimeout: sleep} = require("node:timers/promises");

const openPage = async (url, profileFolder) => {
    const flags = ["--headless", "--disable-gpu", "--disable-dev-shm-usage", "--remote-debugging-pipe",
                   "--disable-background-networking", "--disable-component-update", "--no-first-run", "--no-proxy-server",
                   "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--user-data-dir=" + profileFolder];
    if (process.getuid() === 0) flags.push("--no-sandbox");
    const child = spawn("chromium", [...flags, "about:blank"], {stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"]});
    const exited = new Promise(resolve => child.on("exit", resolve));
    const answers = [], problems = [];
    let received = "", sessionId;
    child.stdio[4].setEncoding("utf8").on("data", text => {
        const messages = (received + text).split("\0");
        received = messages.pop();
        for (const {id, method, params, result, error} of messages.map(message => JSON.parse(message))) {
            if (id !== undefined) error ? answers[id].reject(new Error(error.message)) : answers[id].resolve(result);
            if (method === "Runtime.exceptionThrown" || (method === "Log.entryAdded" && params.entry.source === "security"))
                problems.push(params);
        }
    });
    const call = (method, params = {}) => new Promise((resolve, reject) => {
        child.stdio[3].write(JSON.stringify({id: answers.push({resolve, reject}) - 1, method, params, sessionId}) + "\0");
    });
    const evaluate = async expression => (await call("Runtime.evaluate", {expression, returnByValue: true})).result.value;
    const until = async expression => {
        for (const end = Date.now() + 60000; await evaluate(`Boolean(${expression})`) !== true; await sleep(100)) {
            if (Date.now() > end) throw new Error(`never true: ${expression}\n${await evaluate("document.body.innerText")}`);
        }
    };
    const resize = (width, mobile = false) => call("Emulation.setDeviceMetricsOverride", {width, height: 900, deviceScaleFactor: 1, mobile});
    // With MILLRACE_SCREENSHOTS, pictures at a desktop's and a phone's width go to that folder.
    const checkWidths = async name => {
        for (const width of [1280, 390]) {
            await resize(width, width < 700);
            await until(`innerWidth === ${width} && document.documentElement.scrollWidth <= ${width}`);
            if (!process.env.MILLRACE_SCREENSHOTS) continue;
            const {data} = await call("Page.captureScreenshot", {captureBeyondViewport: true});
            writeFileSync(`${process.env.MILLRACE_SCREENSHOTS}/${name}-${width}.png`, data, "base64");
        }
    };
    const close = () => {
        child.stdio[3].end();
        return exited;
    };

    const {targetId} = await call("Target.createTarget", {url: "about:blank"});
    ({sessionId} = await call("Target.attachToTarget", {targetId, flatten: true}));
    for (const domain of ["Runtime", "Log", "Network"]) await call(domain + ".enable");
    await call("Page.navigate", {url});
    return {call, evaluate, until, checkWidths, close, problems};
};

exports.element = id => `document.getElementById("${id}")`;

// The program's exit status is 0 if `check` passes, and the page has thrown nothing and broken no policy.
exports.checkPage = async (url, profileFolder, check) => {
    // If Chromium dies, Node runs out of work and exits by itself.
    process.exitCode = 1;
    const page = await openPage(url, profileFolder);
    await check(page).finally(page.close);
    assert.deepEqual(page.problems, []);
    process.exitCode = 0;
};
