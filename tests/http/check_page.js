"use strict";
// Uses the status page as an operator would. Arguments: PORT PROFILE_FOLDER MONITOR_TOKEN CIRCUIT WITNESS
const assert = require("node:assert/strict");
const {readFileSync} = require("node:fs");
const {checkPage, element} = require("./browser.js");

const [port, profileFolder, token, circuit, witness] = process.argv.slice(2);
const url = `http://127.0.0.1:${port}/`;

checkPage(url, profileFolder, async page => {
    const logIn = secret => page.evaluate(`${element("token")}.value = "${secret}"; ${element("login")}.requestSubmit()`);
    const setOffline = offline => page.call("Network.emulateNetworkConditions", {offline, latency: 0, downloadThroughput: -1, uploadThroughput: -1});
    await page.until(`${element("state")}.textContent === "locked"`);
    await logIn("wrong");
    await page.until(`${element("problem")}.innerText.includes("not known") && ${element("cluster")}.hidden`);
    await logIn(token);
    await page.until(`${element("state")}.textContent === "serving" && ${element("login")}.hidden`);
    assert.equal(await page.evaluate("location.href"), url);

    assert.ok((await page.evaluate(`${element("circuits")}.textContent`)).includes(circuit));
    assert.equal(await page.evaluate(`document.querySelectorAll("img, #circuits b").length`), 0);
    assert.match(await page.evaluate(`${element("waterfall")}.textContent`), /No partition/);
    assert.ok(await page.evaluate(`${element("farm")}.hidden`));

    const form = new FormData();
    for (let part = 0; part < 3; ++part) form.append("witness", new Blob([readFileSync(witness)]));
    const accepted = await fetch(url + "v1/jobs?" + new URLSearchParams({circuit}), {method: "POST", body: form, headers: {Authorization: "Bearer " + token}});
    assert.equal(accepted.status, 202);
    await page.until(`${element("proved")}.textContent === "1 job" && document.querySelectorAll(".track .device").length === 3`);
    await page.until(`document.querySelector(".strip").getContext("2d").getImageData(0, 36, 1200, 1).data.some(byte => byte > 0)`);

    await page.call("Emulation.setDeviceMetricsOverride", {width: 360, height: 700, deviceScaleFactor: 1, mobile: false});
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= 360"), "the page fits a phone");

    await setOffline(true);
    await page.until(`${element("state")}.textContent === "unreachable"`);
    await setOffline(false);
    await page.until(`${element("state")}.textContent === "serving"`);
    await page.evaluate(`${element("leave")}.click()`);
    await page.until(`${element("cluster")}.hidden && sessionStorage.length === 0`);
});
