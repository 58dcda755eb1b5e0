// The page: a card for each video. Explanations and downloads come ready-made from the server.

import { upload } from "./upload.js";

const byId = (id) => document.getElementById(id);
const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const TYPES = { srt: "application/x-subrip", vtt: "text/vtt", csv: "text/csv" };

class Card {
  #stop = new AbortController();
  #addresses = [];
  #scenes = [];
  #shown = null;

  constructor(file) {
    this.file = file;
    this.element = copyOf("card");
    this.#part("h2").textContent = file.name;
    this.element.ariaLabel = file.name;
    this.#part(".retry").onclick = () => {
      this.#part(".remove").focus();
      this.#send();
    };
    this.#part(".remove").onclick = () => this.#remove();
    this.#send();
  }

  #part(selector) {
    return this.element.querySelector(selector);
  }

  #address(blob) {
    this.#addresses.push(URL.createObjectURL(blob));
    return this.#addresses.at(-1);
  }

  /** `state` is working, finished or failed. Without a `share`, the bar only shows activity. */
  #say(state, text, share) {
    const bar = this.#part("progress");
    this.element.className = state;
    if (this.#part(".status").textContent !== text) this.#part(".status").textContent = text;
    this.#part(".remove").textContent = state === "working" ? "Cancel" : "Remove";
    this.#part(".retry").hidden = state !== "failed";
    bar.hidden = state !== "working";
    if (share) bar.value = share;
    else bar.removeAttribute("value");
  }

  async #send() {
    this.#scenes = [];
    try {
      const options = new FormData(byId("options"));
      await upload(this.file, options, (event) => this.#hear(event), this.#stop.signal);
    } catch (error) {
      this.#say("failed", error.message);
    }
  }

  #hear(event) {
    if (event.waiting) this.#say("working", "Waiting for its turn");
    else if ("sent" in event) this.#say("working", "Uploading", event.sent);
    else if ("done" in event) this.#say("working", "Captioning", event.done);
    else if (event.scene) {
      this.#scenes.push(event.scene);
      this.#say("working", "Drawing the frames", this.#scenes.length / event.of);
    } else this.#finish(event);
  }

  #finish({ id, split, warning, downloads }) {
    const count = this.#scenes.length;
    this.#say("finished", count > 1 ? `${count} scenes` : this.#scenes[0].caption);
    this.#part(".warning").textContent = warning && `Note: ${warning}.`;
    this.#part(".warning").hidden = !warning;
    this.#part(".result").hidden = false;
    for (const link of this.element.querySelectorAll("[data-format]")) {
      const { format } = link.dataset;
      link.href = this.#address(new Blob([downloads[format]], { type: TYPES[format] }));
      link.download = `${id}.${format}`;
    }
    this.#startPlayer();
    if (split) this.#listScenes();
    this.#show(this.#scenes[0]);
  }

  #startPlayer() {
    const video = this.#part("video");
    const giveUp = () => {
      video.hidden = true;
      this.#part(".unplayable").hidden = false;
    };
    video.onerror = giveUp;
    video.onloadedmetadata = () => video.videoWidth || giveUp(); // it can play only the sound
    video.ontimeupdate = () => {
      // Rebuilding the explanation would take the focus from a word that is being read.
      if (video.hidden || this.#part(".explanation").contains(document.activeElement)) return;
      this.#show(this.#scenes.findLast((scene) => scene.start <= video.currentTime));
    };
    this.#part("track").src = this.#part("[data-format=vtt]").href;
    video.src = this.#address(this.file);
  }

  #listScenes() {
    this.#part(".scenes").hidden = this.#part(".timeline").hidden = false;
    for (const scene of this.#scenes) {
      const seek = () => {
        this.#show(scene);
        this.#part("video").currentTime = scene.start + 0.001; // not the last scene's last frame
      };
      scene.row = copyOf("scene");
      scene.row.querySelector("time").textContent = scene.time;
      scene.row.querySelector("span").textContent = scene.caption;
      scene.row.querySelector("input").onclick = seek; // arrow keys click too
      scene.block = document.createElement("div");
      scene.block.title = `${scene.time} ${scene.caption}`;
      scene.block.style.flexGrow = 1000 * (scene.end - scene.start);
      scene.block.onclick = seek;
      this.#part(".scenes").append(scene.row);
      this.#part(".timeline").append(scene.block);
    }
  }

  #show(scene) {
    if (!scene || scene === this.#shown) return;
    this.#shown?.block.classList.remove("chosen");
    this.#shown = scene;
    this.#part(".explanation").innerHTML = scene.html; // the renderer has escaped all text
    if (!scene.row) return;
    scene.block.classList.add("chosen");
    scene.row.querySelector("input").checked = true;
    // Only the list moves: scrollIntoView would drag the whole page along as the video plays.
    const list = this.#part(".scenes");
    const { offsetTop, offsetHeight } = scene.row;
    const least = offsetTop + offsetHeight - list.clientHeight;
    list.scrollTop = Math.min(Math.max(list.scrollTop, least), offsetTop);
  }

  #remove() {
    this.#stop.abort();
    this.#addresses.forEach((address) => URL.revokeObjectURL(address));
    (this.element.nextElementSibling?.querySelector(".remove") ?? byId("files")).focus();
    this.element.remove();
  }
}

function add(files) {
  byId("results").prepend(...[...files].map((file) => new Card(file).element));
}

byId("files").onchange = ({ target }) => {
  add(target.files);
  target.value = ""; // so that the same file can be chosen again
};
document.ondragover = (event) => {
  event.preventDefault();
  document.body.classList.add("dragging");
};
document.ondragleave = () => document.body.classList.remove("dragging");
document.ondrop = (event) => {
  event.preventDefault();
  document.body.classList.remove("dragging");
  add(event.dataTransfer.files);
};
