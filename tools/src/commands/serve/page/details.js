// One document in a dialog: its picture at a large size, page by page, and all its fields.

import { loadPicture } from "./api.js";
import { button, byId, element, valueText } from "./dom.js";

const LARGE_SIZE = 1600;

/** `narrow` takes a field's name and a value to filter by. */
export function showDetails({ hit, title, picture }, about, narrow) {
  const dialog = byId("details");
  const canFilter = (name, value) => (typeof value !== "object" || JSON.isRawJSON?.(value)) && value !== "" &&
    !about.similar.some((field) => field.name === name);
  const rows = Object.entries(hit.fields).flatMap(([name, value]) => [
    element("dt", {}, name),
    element("dd", {}, element("span", {}, valueText(value)), canFilter(name, value) && button("Filter", () => {
      dialog.close();
      narrow(name, value);
    }, { className: "quiet", ariaLabel: `Filter by this ${name}` })),
  ]);
  const source = picture && hit.fields[about.similar.find((field) => field.name === picture.field).source];
  const hasPages = picture && (picture.page > 0 || hit.fields.pages > 1 || Array.isArray(source) || /\.tiff?$/i.test(source));
  dialog.replaceChildren(element("div", {},
    element("header", {}, element("h2", { id: "details-title" }, title), button("Close", () => dialog.close())),
    picture && viewer(picture, title, hasPages),
    element("dl", {}, rows)));
  dialog.showModal();
}

function viewer(picture, title, hasPages) {
  const [image, note] = [element("img", { alt: title }), element("span", { role: "status" })];
  let page = picture.page;
  async function turn(step) {
    const wanted = Math.max(0, page + step);
    try {
      await loadPicture(image, { ...picture, page: wanted, size: LARGE_SIZE });
      page = wanted;
      note.textContent = hasPages ? `Page ${page + 1}` : "";
    } catch (error) {
      note.textContent = error.message;
    }
  }
  turn(0);
  return element("figure", {}, image, element("figcaption", {},
    hasPages && button("Previous page", () => turn(-1)), note, hasPages && button("Next page", () => turn(1))));
}
