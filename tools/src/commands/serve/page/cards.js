// A hit as a card: its picture if it has one, or else its fields.

import { loadPicture } from "./api.js";
import { button, element, valueText } from "./dom.js";

const THUMBNAIL_SIZE = 400;
const FIELDS_ON_A_CARD = 6;
const CHARACTERS_OF_A_VALUE = 300;
const TITLE_FIELDS = ["title", "name", "caption"];

/**
 * What the page shows of a hit. `picture` has the parameters that fetch one, and is null if there is none.
 * `compared` is the similarity field that the search compares by.
 */
export function describe(hit, about, compared) {
  const key = valueText(hit.key);
  const titleField = TITLE_FIELDS.find((name) => typeof hit.fields[name] === "string" && hit.fields[name].trim());
  const hasPictures = (field) => field?.takes === "pictures" && hit.fields[field.source]?.length > 0;
  const field = [compared, ...about.similar].find(hasPictures);
  // Under sub-image search, an object is a part of a page.
  const page = field && field === compared && !field.finds_parts ? (hit.object ?? 0) : 0;
  const picture = field ? { key, field: field.name, page } : null;
  return { hit, key, titleField, title: titleField ? hit.fields[titleField] : key, picture };
}

export function thumbnail(picture, signal) {
  const image = element("img", { alt: "" });
  loadPicture(image, { ...picture, size: THUMBNAIL_SIZE }, signal).catch((error) => {
    image.replaceWith(element("span", { className: "missing", title: error.message }, "No picture"));
  });
  return image;
}

/** `actions` has open, and if the index can compare, more, like and dislike. */
export function card(shown, about, actions, signal) {
  const { hit, title, titleField, picture } = shown;
  const heading = element("span", { className: "title" }, marked(hit, titleField) ?? title);
  const open = element("button", { type: "button", className: "open", onclick: () => actions.open(shown) },
    picture && element("span", { className: "frame" }, thumbnail(picture, signal)),
    element("span", { className: "heading" }, heading, measure(hit)));
  // Tab goes from card to card, and a card's keys do what its buttons do.
  const action = (name, text, key) => button(text, () => actions[name](shown), {
    className: name, tabIndex: -1, title: `Key: ${key}`, ariaKeyShortcuts: key,
  });
  return element("li", { className: "card" }, open, picture ? caption(shown) : fields(shown, about),
    actions.more && element("div", { className: "actions" },
      action("more", "More like this", "M"), action("like", "Like", "L"), action("dislike", "Dislike", "D")));
}

/** What the results are ordered by, if anything. */
function measure({ distance, score, parts, offset }) {
  const [name, value] = distance === null || parts ? ["Score", score] : ["Distance", distance];
  const number = Number(valueText(value));
  return (distance !== null || number !== 0) &&
    element("span", { className: "measure", title: name },
      number.toLocaleString("en", { maximumSignificantDigits: 3 }) + (offset === undefined ? "" : ` at ${valueText(offset)}`));
}

function caption({ hit, titleField }) {
  const text = titleField === "caption" ? null : marked(hit, "caption") ?? hit.fields.caption;
  return (Array.isArray(text) || typeof text === "string") && element("p", {}, text);
}

function fields({ hit, titleField }, about) {
  const hasWords = (name) => Number(hit.snippets?.some(({ field }) => field === name) ?? false);
  const names = Object.keys(hit.fields).filter((name) => name !== (titleField ?? about.key_field));
  const rows = names.sort((a, b) => hasWords(b) - hasWords(a)).slice(0, FIELDS_ON_A_CARD).flatMap((name) => [
    element("dt", {}, name),
    element("dd", {}, marked(hit, name) ?? valueText(hit.fields[name]).slice(0, CHARACTERS_OF_A_VALUE)),
  ]);
  return element("dl", {}, rows);
}

/** The passage of a field that has the words, as nodes. Highlights count bytes of UTF-8. */
function marked(hit, name) {
  const snippet = hit.snippets?.find(({ field }) => field === name);
  if (!snippet) return null;
  const bytes = new TextEncoder().encode(snippet.text);
  const text = (start, end) => new TextDecoder().decode(bytes.subarray(start, end));
  let done = 0;
  const pieces = snippet.highlights.flatMap(({ start, end }) => {
    const before = text(done, start);
    done = end;
    return [before, element("mark", {}, text(start, end))];
  });
  return [snippet.cut_before && "…", ...pieces, text(done), snippet.cut_after && "…"];
}
