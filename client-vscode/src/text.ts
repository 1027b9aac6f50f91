// Logged text and numbers, made fit for VS Code's lists and notifications.

/** One line in which `$(name)` is not an icon. */
export function label(text: string): string {
  return text.slice(0, 300).replace(/\s+/g, " ").trim().replaceAll("$(", "\\$(");
}

/** Notifications turn `[text](command:…)` into a link that runs the command. */
export function linkless(text: string): string {
  return text.replaceAll("](", "]\u200b(");
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** The time of day for today, and the date otherwise. */
export function when(stamp: string): string {
  const moment = new Date(stamp);
  const now = new Date();
  if (moment.toDateString() === now.toDateString()) {
    return moment.toTimeString().slice(0, 5);
  }
  const year = moment.getFullYear() === now.getFullYear() ? undefined : "numeric";
  return moment.toLocaleDateString("en", { year, month: "short", day: "numeric" });
}

/** A title's first words, as every file system allows them. */
export function fileName(title: string): string {
  return (title.match(/[\p{L}\p{M}\p{N}]+/gu) ?? []).slice(0, 8).join("-").slice(0, 60);
}
