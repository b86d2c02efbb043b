"use strict";
// Breaks a cluster that has a fake GPU and no tokens, and watches its page. Arguments: PORT PROFILE_FOLDER MILLRACE WITNESS UP_PID
const assert = require("node:assert/strict");
const {execFileSync} = require("node:child_process");
const {readFileSync, writeFileSync} = require("node:fs");
const {checkPage, element} = require("./browser.js");

const [port, profileFolder, program, witness, upPid] = process.argv.slice(2);
const folder = process.env.FAKE_GPU_DIR;
const millrace = (...words) => execFileSync(program, words, {encoding: "utf8"}).trim();
const status = () => JSON.parse(millrace("status", "--json"));
const gpuPid = () => status().workers.find(worker => worker.role === "gpu").pid;

checkPage(`http://127.0.0.1:${port}/`, profileFolder, async page => {
    const shows = (id, text) => page.until(`${element(id)}?.innerText.includes(${JSON.stringify(text)})`);
    const badge = (text, look) => page.until(`${element("state")}.textContent === "${text}" && ${element("state")}.className.trim() === "${look}"`);
    const health = async () => (await fetch(`http://127.0.0.1:${port}/health`)).status;
    await badge("serving", "badge good");
    for (let job = 0; job < 3; ++job) millrace("submit", "tiny", witness);
    await shows("proved", "3 jobs");
    await page.until(`new Set([...document.querySelectorAll(".label")].map(label => label.innerText)).size === 3`);
    await page.checkWidths("status-healthy");

    writeFileSync(folder + "/fault", "stall");
    millrace("submit", "tiny", witness);
    await shows("workers", "busy");
    process.kill(gpuPid(), "SIGKILL");
    writeFileSync(folder + "/fault", "none");
    await shows("events", "died, with 1 partition in hand");
    await shows("events", "has restarted");
    await page.until(`document.querySelector(".row.retry .label")?.innerText.includes("retry")`);

    const wrong = readFileSync(witness);
    wrong[wrong.length - 32] ^= 1;
    writeFileSync(folder + "/wrong.wtns", wrong);
    millrace("submit", "tiny", folder + "/wrong.wtns");
    await page.until(`/tiny\\s+failed.*does not satisfy/s.test(${element("jobs")}.innerText)`);
    await page.until(`document.querySelector(".row.failed .label")?.innerText.includes("failed")`);
    assert.ok(await page.evaluate(`[...document.querySelectorAll(".row")].every(({children: [label, track]}) =>
        label.lastChild.getBoundingClientRect().right <= track.getBoundingClientRect().left)`), "no bar covers a label");

    millrace("drain", "--worker", gpuPid());
    await badge("unavailable", "badge bad");
    await shows("problem", "No gpu worker takes work");
    assert.deepEqual([await health(), status().health], [503, "unavailable"]);
    await page.checkWidths("status-sick");
    millrace("resume", "--worker", gpuPid());
    await badge("serving", "badge good");

    process.kill(status().coordinator.pid, "SIGKILL");
    await shows("events", "the last coordinator died");
    assert.equal(await page.evaluate(`${element("proved")}.textContent`), "4 jobs");

    await page.until(`${element("state")}.textContent === "serving"`);
    writeFileSync(folder + "/fault", "wrong_self_test");
    process.kill(gpuPid(), "SIGKILL");
    await shows("events", "is quarantined");
    await badge("unavailable", "badge bad");

    await page.evaluate(`${element("pause")}.click()`);
    process.kill(Number(upPid), "SIGTERM");
    await badge("unreachable", "badge bad");
});
