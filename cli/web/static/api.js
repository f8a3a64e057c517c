// The server's JSON API.

import { sentence } from "./text.js";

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

export const upload = (file) => request("/api/uploads", { method: "POST", body: file });

const picturePath = (id) => `pictures/${encodeURIComponent(id)}`;

export const describe = (id, signal) => get(picturePath(id), {}, signal);
export const previewUrl = (id, side) => `/api/${picturePath(id)}/preview${queryString({ side })}`;

export function thumbnailUrl(id, box) {
  return `/api/${picturePath(id)}/thumbnail${queryString({ box: box?.join() })}`;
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
