// Sends one video to the server, and reports what happens to it.

const AT_ONCE = 3; // a browser has six connections to a server, and other people need room too
const waiting = [];
let sending = 0;

/** Calls `report` with {waiting}, {sent}, then the server's events. Rejects with the cause. */
export async function upload(file, options, report, signal) {
  report({ waiting: true });
  if (sending < AT_ONCE) sending++;
  else await new Promise((resume) => waiting.push(resume));
  try {
    // A browser shows a refusal only after it has sent the whole file, so ask first.
    for (;;) {
      const health = await (await fetch("health", { signal })).json();
      if (file.size > health.max_upload) {
        throw new Error(`The file is over this server's limit of ${health.max_upload / 1e6} MB.`);
      }
      if (health.requests < health.queue && (await post(file, options, report, signal))) return;
      report({ waiting: true });
      await new Promise((resume) => setTimeout(resume, 2000));
    }
  } catch (error) {
    throw error instanceof TypeError ? new Error("The server cannot be reached.") : error;
  } finally {
    if (waiting.length) waiting.shift()();
    else sending--;
  }
}

/** Resolves to false if the server is busy. Unlike fetch, XMLHttpRequest reports an upload's progress. */
function post(file, options, report, signal) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest();
    let read = 0;
    const readLines = () => {
      const text = request.responseText;
      for (let end; (end = text.indexOf("\n", read)) >= 0; read = end + 1) {
        const event = JSON.parse(text.slice(read, end));
        if (event.error) reject(new Error(event.error));
        else report(event);
        if (event.downloads) resolve(true);
      }
    };
    request.upload.onprogress = ({ loaded, total }) => report({ sent: loaded / total });
    request.onprogress = () => request.status === 200 && readLines();
    request.onloadend = () => {
      if (request.status === 200) readLines();
      if (request.status === 503) resolve(false);
      reject(new Error(refusal(request))); // no effect once it is settled
    };
    signal.throwIfAborted();
    signal.addEventListener("abort", () => request.abort());
    const form = new FormData();
    for (const [name, value] of options) form.set(name, value);
    form.set("video", file);
    request.open("POST", "explanations");
    request.send(form);
  });
}

function refusal(request) {
  if (request.getResponseHeader("Content-Type") === "application/json") {
    return JSON.parse(request.responseText).detail;
  }
  return request.status >= 400
    ? `The server answered ${request.status} ${request.statusText}.`
    : "The connection was lost, or this is not a file that can be read.";
}
