// The index's size, and its segments.

import { get } from "./api.js";
import { byId, counted, element } from "./dom.js";

export async function showSegments() {
  const stats = await get("stats");
  byId("show-segments").textContent =
    `${counted(stats.documents, "document")} · ${counted(stats.segments, "segment")} · ${size(stats.bytes)}`;
  const most = Math.max(1, ...stats.segment_list.map(({ documents, deleted }) => documents + deleted));
  const bar = (className, count) => {
    const made = element("span", { className });
    made.style.width = `${(100 * count) / most}%`;
    return made;
  };
  const row = (tag, cells) => element("tr", {}, cells.map((cell) => element(tag, {}, cell)));
  const rows = stats.segment_list.map(({ id, documents, deleted, bytes }) => row("td", [
    element("code", {}, id.slice(0, 8)),
    documents.toLocaleString("en"),
    deleted.toLocaleString("en"),
    size(bytes),
    element("div", { className: "bar" }, bar("live", documents), bar("deleted", deleted)),
  ]));
  const head = element("thead", {}, row("th", ["Segment", "Documents", "Deleted", "Size", ""]));
  byId("segments").replaceChildren(element("table", {}, head, element("tbody", {}, rows)));
}

function size(bytes) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(1, bytes)) / 10));
  return `${(bytes / 1024 ** power).toLocaleString("en", { maximumFractionDigits: 1 })} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}
