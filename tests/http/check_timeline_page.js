"use strict";
// Reads the report on a cluster that was mostly idle, as on a phone. Arguments: UNUSED_PORT PROFILE_FOLDER MILLRACE
const assert = require("node:assert/strict");
const {execFileSync} = require("node:child_process");
const {checkPage, element} = require("./browser.js");

const [, profileFolder, program] = process.argv.slice(2), file = profileFolder + ".html";
const line = (ms, event, rest) => `TIMELINE,${ms},${event},${rest}\n`;
const during = (from, to, stage, rest) => line(from, stage + "_START", rest) + line(to, stage + "_END", rest);

function job(ms, number, outcome = "proved", attempt = 0) {
    const id = "0123456789-90000000" + number, task = `${id},partition=0,attempt=${attempt},device=cpu`;
    return line(ms, "JOB_SUBMIT", `${id},partitions=1,circuit=1,name=email`) + during(ms, ms + 40, "SYNTH", task) +
        during(ms + 40, ms + 140, "GPU", task) + line(ms + 140, "JOB_END", `${id},outcome=${outcome}`);
}

const log = during(0, 300, "KEY_LOAD", "-,device=cpu,circuit=1,name=email") + job(20000, 10) +
    line(21000, "JOB_SUBMIT", "lost,partitions=1") + line(21010, "GPU_PICKUP", "lost,partition=0,attempt=0,device=cpu") +
    line(21500, "JOB_END", "lost,outcome=failed") +
    [0, 1, 2, 3, 4, 5, 6, 7].map(i => job(200000 + 100 * i, 20 + i, i === 3 ? "failed" : "proved", +(i === 5))).join("");
execFileSync("sh", ["-c", 'cat | "$0" timeline - --html "$1"', program, file], {input: log});

checkPage("file://" + file, profileFolder, async page => {
    await page.until(`${element("showing")}?.textContent.startsWith("8 of 10 rows")`);
    assert.deepEqual(await page.evaluate("view"), [200000, 200840], "it opens on the work, and not on the idle time");
    assert.match(await page.evaluate(`${element("text")}.textContent`), /9, in 8 proofs[^]*2 failed or cancelled jobs/);
    assert.match(await page.evaluate(`${element("causes")}.innerText`), /no jobs: 179\.\d s[^]*unknown: 540 ms/);
    assert.doesNotMatch(await page.evaluate(`${element("advice")}.innerText`), /unknown cost \d+\.\d s/);
    assert.match(await page.evaluate(`${element("stages")}.innerText`), /its job failed\s+a retry/);
    assert.equal(await page.evaluate("rows[0].name"), "key of email");
    assert.deepEqual(await page.evaluate("[90000, 120000].map(ms => instant(ms, 30000))"), ["0:01:30", "0:02:00"]);

    await page.checkWidths("timeline");
    await page.until(`${element("detail")}.clientWidth - left - right >= 260`);
    await page.call("Emulation.setTouchEmulationEnabled", {enabled: true});
    await page.evaluate(`${element("detail")}.scrollIntoView({block: "center"})`);
    await page.call("Runtime.evaluate", {expression: "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))", awaitPromise: true});
    const y = await page.evaluate(`${element("detail")}.getBoundingClientRect().top + drawn.top + 3.5 * drawn.height`);
    await page.call("Input.dispatchTouchEvent", {type: "touchStart", touchPoints: [{x: 250, y}]});
    await page.call("Input.dispatchTouchEvent", {type: "touchEnd", touchPoints: []});
    await page.until(`!${element("tip")}.hidden && ${element("tip")}.getBoundingClientRect().right <= 390`);
    assert.match(await page.evaluate(`${element("tip")}.textContent`), /circuit email\n[^]*its job failed\nsynthesis: 40 ms/);
});
