"use strict";
// Watches a farm lose a host, and then its database. It prints a line when it is ready for each.
// Arguments: PORT PROFILE_FOLDER OTHER_HOST OTHER_HOSTS_CIRCUIT
const assert = require("node:assert/strict");
const {checkPage, element} = require("./browser.js");

const [port, profileFolder, otherHost, circuit] = process.argv.slice(2);

checkPage(`http://127.0.0.1:${port}/`, profileFolder, async page => {
    const shows = (id, text) => page.until(`${element(id)}?.innerText.includes(${JSON.stringify(text)})`);
    for (const text of ["near (this)", otherHost, circuit]) await shows("hosts", text);
    assert.equal(await page.evaluate(`document.querySelectorAll("img, #hosts b").length`), 0);
    await shows("farm-queue", "0 jobs, 0 partitions to prove");
    await shows("circuits", "ptau setup");
    await page.call("Emulation.setDeviceMetricsOverride", {width: 360, height: 700, deviceScaleFactor: 1, mobile: false});
    assert.ok(await page.evaluate("document.documentElement.scrollWidth <= 360"), "the page fits a phone");

    console.log("ready to lose a host");
    await shows("hosts", "lost");
    await shows("state", "degraded");
    await shows("problem", "A host of the farm is lost");
    await shows("events", "is lost");
    console.log("ready to lose the database");
    await shows("problem", "The farm's database does not answer");
    await shows("state", "unavailable");
    await shows("farm-queue", "when the database last answered");
});
