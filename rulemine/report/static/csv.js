// Tables as a run's CSV files have them: with a byte-order mark, and no cell that a spreadsheet would run.

function csvCell(value, isFraction) {
  if (value === null) return "";
  if (typeof value === "boolean") return value ? "True" : "False";
  if (typeof value === "number") {
    return Number.isInteger(value) && isFraction ? value.toFixed(1) : String(value);
  }
  const text = /^[=+\-@'\t\r]/.test(value) ? `'${value}` : value;
  return /[",;\t\r\n]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

function download(name, { header, fractions }, rows, cell) {
  const cells = rows.map((row) =>
    header.map((column) => csvCell(cell(row, column), fractions.includes(column))),
  );
  const lines = [header, ...cells].map((line) => `${line.join(",")}\n`);
  const href = URL.createObjectURL(new Blob(["\ufeff", ...lines], { type: "text/csv" }));
  html("a", { href, download: `${data.name}-${name}.csv` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
