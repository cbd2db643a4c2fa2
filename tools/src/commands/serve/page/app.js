// Ties the controls to the query, and the query to the results. Each search is an entry in the browser's history.

import { get, search, showBlob } from "./api.js";
import { card, describe, thumbnail } from "./cards.js";
import { showDetails } from "./details.js";
import { button, byId, element } from "./dom.js";
import { PAGE_SIZE, clause, emptyQuery, mostPages, partsOf, questionOf } from "./query.js";
import { showSegments } from "./segments.js";

const results = byId("results");
let about, query, running;

const comparedField = () => about.similar.find(({ name }) => name === query.field);
const pictureField = () => [comparedField(), ...about.similar].find((field) => field?.takes === "pictures");

function report(error) {
  byId("error").textContent = error?.message ?? "";
  byId("error").hidden = !error;
}

/** Searches anew from the first page, with what is in the controls. */
function change(changes = {}) {
  const typed = { words: byId("words").value, filter: byId("filter").value };
  const set = { field: byId("field").value, weight: byId("weight").value / 100 };
  query = { ...query, ...typed, ...set, page: 0, ...changes };
  history.pushState(query, "");
  return run();
}

async function run() {
  running?.abort();
  const { signal } = (running = new AbortController());
  const [field, hadFocus] = [comparedField(), results.contains(document.activeElement)];
  showControls(field, signal);
  results.ariaBusy = "true";
  const started = performance.now();
  const { hits = [], error } = await questionOf(query, field).then((question) => search(question, signal)).catch((error) => ({ error }));
  if (signal.aborted) return;
  report(error);
  results.replaceChildren(...hits.map((hit) => card(describe(hit, about, field), about, actions(), signal)));
  results.ariaBusy = "false";
  byId("status").textContent = error ? "" : summary(hits.length, performance.now() - started, field);
  byId("previous").disabled = query.page === 0;
  byId("next").disabled = hits.length < PAGE_SIZE || query.page + 1 >= mostPages(query, field, about);
  byId("pages").hidden = byId("previous").disabled && byId("next").disabled;
  if (hadFocus) results.querySelector(".open")?.focus({ preventScroll: true });
  scrollTo(0, 0);
  showSegments().catch(report);
}

function summary(count, milliseconds, field) {
  const first = query.page * PAGE_SIZE + 1;
  const none = query.page > 0 ? "No more results." : "No results.";
  const found = count > 0 ? `Results ${first} to ${first + count - 1}, in ${Math.ceil(milliseconds)} ms.` : none;
  const { hasLikeness, nearPicture } = partsOf(query, field);
  const idleDislikes = query.disliked.length > 0 && !hasLikeness ? " Dislikes count once something is liked." : "";
  return found + idleDislikes + (query.picture && !nearPicture ? ` ${field.name} does not compare pictures.` : "");
}

function showControls(field, signal) {
  for (const name of ["words", "filter", "field"]) byId(name).value = query[name];
  byId("weight").value = Math.round(query.weight * 100);
  const { hasWords, hasLikeness } = partsOf(query, field);
  byId("weight").parentElement.classList.toggle("idle", !(hasWords && hasLikeness));
  const chip = (kind, label, title, image, changes) => element("li", { className: kind }, image,
    element("b", {}, label), element("span", {}, title),
    button("×", () => change(changes).then(() => byId("words").focus()), { className: "quiet", ariaLabel: `Remove ${title}` }));
  const chips = [["liked", "Liked"], ["disliked", "Disliked"]].flatMap(([kind, label]) => query[kind].map((example) => {
    const image = example.picture && thumbnail(example.picture, signal);
    return chip(kind, label, example.title, image, { [kind]: query[kind].filter((other) => other !== example) });
  }));
  if (query.picture) {
    // Browsers show no TIFF.
    const image = element("img", { alt: "", onerror: () => image.remove() });
    showBlob(image, query.picture);
    chips.unshift(chip("picture", "Picture", query.picture.name, image, { picture: null }));
  }
  byId("examples").replaceChildren(...chips);
}

function actions() {
  const example = ({ key, title, picture }) => ({ key, title, picture });
  const others = (kind, { key }) => query[kind].filter((other) => other.key !== key);
  const judge = (kind, opposite) => (shown) =>
    change({ [kind]: [...others(kind, shown), example(shown)], [opposite]: others(opposite, shown) });
  const narrow = (name, value) => change({ filter: (query.filter.trim() && `(${query.filter}) AND `) + clause(name, value) });
  const open = (shown) => showDetails(shown, about, narrow);
  const more = (shown) => change({ words: "", picture: null, liked: [example(shown)], disliked: [] });
  return about.similar.length > 0 ? { open, more, like: judge("liked", "disliked"), dislike: judge("disliked", "liked") } : { open };
}

function usePicture(picture) {
  // Base64 takes a third more, and the rest of the question needs a little room.
  const most = Math.floor((about.max_body_bytes - 65536) * 0.75);
  if (!pictureField()) report(new Error("This index has no pictures to compare."));
  else if (picture.size > most) report(new Error(`This server takes pictures of up to ${(most / 2 ** 20).toFixed(1)} MiB.`));
  else change({ picture, field: pictureField().name });
}

function listenForPictures() {
  byId("choose").onclick = () => byId("file").click();
  byId("file").onchange = ({ target }) => {
    if (target.files[0]) usePicture(target.files[0]);
    target.value = "";
  };
  const take = (event, data) => {
    document.body.classList.remove("dropping");
    if (data.files.length === 0) return;
    event.preventDefault();
    usePicture(data.files[0]);
  };
  addEventListener("paste", (event) => take(event, event.clipboardData));
  addEventListener("drop", (event) => take(event, event.dataTransfer));
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
}

function onKey(event) {
  if (event.ctrlKey || event.metaKey || event.altKey || document.querySelector("dialog[open]")) return;
  const [cards, current] = [[...results.children], event.target.closest(".card")];
  const columns = cards.filter(({ offsetTop }) => offsetTop === cards[0].offsetTop).length;
  const step = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns }[event.key];
  const action = current?.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key.toUpperCase())}"]`);
  if (event.key === "/" && !event.target.matches("input, select")) byId("words").focus();
  else if (event.key === "ArrowDown" && event.target === byId("words")) results.querySelector(".open")?.focus();
  else if (current && step) cards[cards.indexOf(current) + step]?.querySelector(".open").focus();
  else if (action) action.click();
  else return;
  event.preventDefault();
}

async function start() {
  byId("search").onsubmit = (event) => event.preventDefault();
  about = await get("about");
  document.title = `${about.name} · pivotry`;
  byId("name").textContent = about.name;
  byId("field").replaceChildren(...about.similar.map(({ name }) => new Option(name, name)));
  byId("field-choice").hidden = about.similar.length < 2;
  byId("weight").parentElement.hidden = about.similar.length === 0;
  const restore = () => {
    query = history.state ?? emptyQuery(about.similar[0]?.name);
    return run();
  };
  const first = restore();
  byId("choose").hidden = !pictureField();
  if (pictureField()) byId("words").placeholder = "Search by words, or drop a picture here";

  byId("search").addEventListener("submit", () => change());
  byId("home").onclick = (event) => {
    // Loading the page again would keep its entry in the history, and so its search.
    event.preventDefault();
    change(emptyQuery(query.field));
  };
  byId("weight").onchange = byId("field").onchange = () => change();
  for (const [name, step] of [["previous", -1], ["next", 1]]) {
    byId(name).onclick = async () => {
      await change({ ...query, page: query.page + step });
      results.querySelector(".open")?.focus({ preventScroll: true });
    };
  }
  byId("show-segments").onclick = ({ target }) => {
    byId("segments").hidden = !byId("segments").hidden;
    target.ariaExpanded = String(!byId("segments").hidden);
    showSegments().catch(report);
  };
  listenForPictures();
  addEventListener("keydown", onKey);
  addEventListener("popstate", restore);
  await first;
}

start().catch(report);
