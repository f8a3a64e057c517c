// The server's JSON API.

import { sentence } from "./text.js";

export const UNKNOWN = 404;
export const EXPIRED = 410;

/** A query string without the empty values. A list repeats its name. */
export function queryString(values) {
  const pairs = Object.entries(values).flatMap(([name, value]) =>
    [value]
      .flat()
      .filter(Boolean)
      .map((each) => [name, each]),
  );
  return pairs.length ? `?${new URLSearchParams(pairs)}`.replaceAll("%2C", ",") : "";
}

async function request(url, options) {
  const response = await fetch(url, options).catch((error) => {
    if (error.name === "AbortError") throw error;
    dispatchEvent(new Event("unanswered"));
    throw new Error("The server does not answer. Is idx serve still running?");
  });
  if (response.ok) return response.json();
  const { error } = await response.json().catch(() => ({}));
  const message = sentence(error ?? `the server answered with status ${response.status}`);
  throw Object.assign(new Error(message), { status: response.status });
}

export function get(path, values = {}, signal = undefined) {
  return request(`/api/${path}${queryString(values)}`, { signal });
}

export function post(path, body, values = {}, signal = undefined) {
  return request(`/api/${path}${queryString(values)}`, { method: "POST", body, signal });
}

/** How the API names a picture, one of its pages, or a window or tile of either. */
export function referenceTo({ id, page, box }) {
  return [id, page && `p${page}`, box?.join()].filter(Boolean).join("_");
}

const picturePath = (reference) => `pictures/${encodeURIComponent(reference)}`;

export const describe = (reference, signal) => get(picturePath(reference), {}, signal);
export const thumbnailUrl = (reference) => `/api/${picturePath(reference)}/thumbnail`;

export function previewUrl(reference, region) {
  return `/api/${picturePath(reference)}/preview${queryString({ region: region?.join() })}`;
}

/** Makes a signal for each new piece of work, and calls off the one before. */
export function latestOnly() {
  let controller;
  return () => {
    controller?.abort();
    controller = new AbortController();
    return controller.signal;
  };
}
