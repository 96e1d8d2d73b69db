// Rules as rules.csv has them: with a byte-order mark, and no cell that a spreadsheet would run.

function valueOf(rule, column) {
  const [, part, place] = column.match(/^(body|inverse)_(\d+)$/) ?? [];
  if (part) {
    const step = rule.body[place - 1];
    if (step === undefined) return null;
    return part === "body" ? ids[step >> 1] : Boolean(step & 1);
  }
  if (column === "rule") return spelled(rule, ids);
  if (column === "rule_name") return spelled(rule, labels);
  return column === "head" ? ids[rule.head] : rule[column];
}

function csvCell(value, column) {
  if (value === null) return "";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") {
    return Number.isInteger(value) && data.rules.fractions.includes(column)
      ? value.toFixed(1)
      : String(value);
  }
  const text = /^[=+\-@'\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(chosen) {
  const { header } = data.rules;
  const rows = chosen.map((rule) => header.map((column) => csvCell(valueOf(rule, column), column)));
  const lines = [header, ...rows].map((cells) => `${cells.join(",")}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  html("a", { href, download: `${data.name}-rules.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
