// What the lists of rules, new facts and conflicts share: filters, a tally, pages and a download.

const PAGE = 20;

const option = (value, text) => html("option", { value }, text);

function relationOptions(relations) {
  const sorted = [...new Set(relations)].sort((one, other) => short[one].localeCompare(short[other]));
  return sorted.map((relation) => option(relation, short[relation]));
}

/** 0.5, 50 and 50% are all a half. NaN for what is no number. */
function typedShare(text) {
  const value = Number(text.replace("%", "").replace(",", "."));
  return text.includes("%") || value > 1 ? Number((value / 100).toPrecision(12)) : value;
}

/** Whether a text has every word that was typed into a field. */
function searchFor(name) {
  const words = chosen(name).toLowerCase().split(/\s+/).filter(Boolean);
  return (textOf) => words.every((word) => textOf().toLowerCase().includes(word));
}

/** Says how each share was read, since 1 could also mean 1%. */
function sharesRead(section) {
  const typed = [...section.querySelectorAll("[data-share]")].filter(({ value }) => value.trim());
  return typed.map(({ value, dataset }) => {
    const share = typedShare(value);
    return Number.isNaN(share)
      ? ` Type the ${dataset.share} as 0.5 or 50%.`
      : ` The ${dataset.share} is at least ${rounded(100 * share)}%.`;
  });
}

/**
 * `list.items()` gives the rows that match the filters, or groups of them. `list.draw` and
 * `list.tally` show those; `list.cell(row, column)` is what the download has for `list.table`.
 */
function startList(section, list) {
  const pages = `${section.id}.pages`;
  const shown = () => (Number(chosen(pages)) || 1) * list.page;
  lists.push(() => {
    const items = list.items();
    find(".items", section).replaceChildren(...list.draw(items.slice(0, shown())));
    find(".tally", section).replaceChildren(`${list.tally(items)}.`, ...sharesRead(section));
    find(".download", section).textContent = `Download CSV (${counted(items.flat().length, "row")})`;
    find(".more", section).hidden = shown() >= items.length;
  });
  section.addEventListener("input", ({ target: field }) => {
    const value = field.type === "checkbox" ? (field.checked ? "" : "no") : field.value;
    const order = field.name === "order" ? { reversed: "" } : {};
    const isTyped = field.matches("input:not([type=checkbox])");
    go(section.id, { [field.name]: value, [pages]: "", ...order }, isTyped && field);
  });
  find(".more", section).addEventListener("click", () => {
    const before = find(".items", section).children.length;
    go(section.id, { [pages]: shown() / list.page + 1 }, pages);
    find(".items", section).children[before].querySelector("button, a")?.focus({ preventScroll: true });
  });
  find(".download", section).addEventListener("click", () =>
    download(section.id, list.table, list.items().flat(), list.cell),
  );
}
