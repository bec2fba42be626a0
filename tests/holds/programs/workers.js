// A worker thread, the thread pool, timers, a device and a child.
const { Worker } = require("worker_threads");
const { execFileSync } = require("child_process");
const fs = require("fs"), util = require("util"), zlib = require("zlib");

(async () => {
    const code = "let sum = 0; for (let i = 0; i < 2e7; i++) sum += i % 7; require('worker_threads').parentPort.postMessage(sum)";
    console.log(await new Promise(done => new Worker(code, { eval: true }).on("message", done)));
    console.log(fs.readSync(fs.openSync("/dev/urandom", "r"), Buffer.alloc(8 << 20)));
    console.log((await util.promisify(zlib.gzip)(Buffer.alloc(8 << 20))).length);
    console.log(execFileSync("wc", ["-c"], { input: Buffer.alloc(8 << 20) }).toString());
})();
