// Requests to the server, with the token if it wants one.

import { byId } from "./dom.js";

let asking = null;

/** Requests that are refused together share one prompt. */
function askForToken() {
  asking ??= new Promise((resolve) => {
    byId("login-fault").hidden = sessionStorage.getItem("token") === null;
    byId("login").onclose = () => {
      sessionStorage.setItem("token", byId("token").value.trim());
      byId("token").value = "";
      asking = null;
      resolve();
    };
    byId("login").showModal();
  });
  return asking;
}

async function request(path, options = {}) {
  for (;;) {
    const token = sessionStorage.getItem("token");
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(`api/${path}`, { ...options, headers }).catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The server cannot be reached.");
    });
    if (response.ok) return response;
    if (response.status !== 401) throw new Error((await response.json()).error);
    if (token === sessionStorage.getItem("token")) await askForToken();
  }
}

/** A double would round long keys and codes, and lose the last zero of 39.90. */
const keepDigits = (_, value, context) =>
  typeof value === "number" && context && String(value) !== context.source ? JSON.rawJSON(context.source) : value;

export const get = async (path) => (await request(path)).json();

export async function search(question, signal) {
  const response = await request("search", { method: "POST", body: JSON.stringify(question), signal });
  return JSON.parse(await response.text(), keepDigits);
}

/** Shows a picture of the index. An <img> could not bring the token by itself. */
export async function loadPicture(image, parameters, signal) {
  const response = await request(`picture?${new URLSearchParams(parameters)}`, { signal });
  showBlob(image, await response.blob());
}

export function showBlob(image, blob) {
  const address = URL.createObjectURL(blob);
  for (const end of ["load", "error"]) image.addEventListener(end, () => URL.revokeObjectURL(address), { once: true });
  image.src = address;
}
