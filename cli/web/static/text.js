// Paths and numbers, for people. Python sends a byte that is not UTF-8 as U+DC80 to U+DCFF.

const UNSAFE = /[\0-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\udc80-\udcff]/gu;
const STRAY_BYTES = 0xdc00;

const hex = (code, digits) => code.toString(16).padStart(digits, "0");
const byteOf = (character) => character.charCodeAt(0) & 0xff;

/** With whatever is invisible, or would reorder the text around it, spelled out. */
export function readable(text) {
  return text.replace(UNSAFE, (found) => {
    const code = found.charCodeAt(0);
    return code < 0x100 || code > STRAY_BYTES
      ? `\\x${hex(byteOf(found), 2)}`
      : `\\u${hex(code, 4)}`;
  });
}

function lastSeparator(path) {
  return path.lastIndexOf(path.startsWith("/") ? "/" : "\\");
}

export const nameOf = (path) => readable(path.slice(lastSeparator(path) + 1) || path);
export const folderOf = (path) => path.slice(0, Math.max(1, lastSeparator(path)));

/** A folder as the API's `under` takes it. */
export function asUnder(path) {
  return path.replace(/[%\udc80-\udcff]/gu, (found) => `%${hex(byteOf(found), 2)}`);
}

export function fromUnder(under) {
  return under.replace(/%(25|[89a-f][0-9a-f])/g, (_, digits) =>
    digits === "25" ? "%" : String.fromCharCode(STRAY_BYTES + parseInt(digits, 16)),
  );
}

export function count(number, noun) {
  return `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;
}

export function fileSize(bytes) {
  const units = ["B", "KiB", "MiB", "GiB"];
  const power = Math.min(units.length - 1, Math.floor(Math.log2(bytes || 1) / 10));
  return `${(bytes / 1024 ** power).toFixed(power ? 1 : 0)} ${units[power]}`;
}

export const pixels = ({ width, height }) => `${width} × ${height}`;
export const sentence = (text) => `${text[0].toUpperCase()}${readable(text.slice(1))}.`;
