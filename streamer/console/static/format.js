// Numbers and times as people read them.

export const count = (n) => Math.round(n).toLocaleString("en");

export const plural = (n, one, many = `${one}s`) => `${count(n)} ${n === 1 ? one : many}`;

export function percent(share) {
  if (share == null) return "–";
  return share > 0 && share < 0.0005 ? "<0.1%" : `${(100 * share).toFixed(1)}%`;
}

export const sentence = (text) => `${text[0].toUpperCase()}${text.slice(1).replace(/\.$/, "")}.`;

/** Takes ISO 8601, or seconds since the epoch. */
const date = (time) => new Date(typeof time === "number" ? 1000 * time : time);

/** The time of day, with the date too unless it is today's. */
export function clock(time) {
  const today = date(time).toDateString() === new Date().toDateString();
  const day = today ? {} : { month: "short", day: "numeric" };
  return date(time).toLocaleString("en", {
    ...day,
    hour: "2-digit",
    minute: "2-digit",
    second: "2-digit",
    hourCycle: "h23",
  });
}

export function ago(time) {
  const minutes = (Date.now() - date(time)) / 60_000;
  if (minutes < 1) return "just now";
  if (minutes < 90) return `${plural(Math.round(minutes), "minute")} ago`;
  if (minutes < 48 * 60) return `${plural(Math.round(minutes / 60), "hour")} ago`;
  return `${plural(Math.round(minutes / 1440), "day")} ago`;
}
