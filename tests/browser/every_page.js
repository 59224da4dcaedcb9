// Sorts by each column, chooses configurations, and goes down to a leaf and back in each. Returns the
// faults that it sees on the way. It runs in the page, where a click costs no round trip.
async () => {
  const faults = new Set();
  const all = (selector) => [...document.querySelectorAll(selector)];
  const text = (selector) => document.querySelector(selector).textContent;
  const expect = (holds, fault) => holds || faults.add(fault);
  const frame = () => new Promise(requestAnimationFrame);
  async function click(node) {
    const before = location.hash;
    const changed = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
    node.click();
    if (location.hash !== before) await changed;
  }

  async function look() {
    while (all(".frame:empty").length) await frame();
    const words = document.body.innerText + all("title").map((title) => title.textContent).join(" ");
    const unwanted = words.match(/NaN|undefined|Infinity|`|\b(null|false|entrants?|problems?|accounts?)\b/i);
    expect(!unwanted, `it says ${words.slice(Math.max(0, unwanted?.index - 40), unwanted?.index + 40)}`);
    expect(document.documentElement.scrollWidth <= innerWidth, "it is wider than its window");
    for (const label of all("svg text:not(.name)").filter((each) => each.getClientRects().length)) {
      expect(parseFloat(getComputedStyle(label).fontSize) * label.ownerSVGElement.getScreenCTM().a >= 10, `${label.textContent} is too small`);
    }
    for (const table of all("table")) {
      [...table.tHead.rows[0].cells].forEach((head, at) => {
        const units = [...table.tBodies[0].rows].map((row) => row.cells[at].textContent.match(/^(?:> )?[\d.,]+ (\S+)$/)?.[1]);
        expect(new Set(units.filter(Boolean)).size < 2, `${head.textContent} has several units`);
      });
      const view = table.parentElement;
      view.scrollLeft = view.scrollWidth;
      const [name, edges] = [table.querySelector("td.name"), view].map((node) => node.getBoundingClientRect());
      expect(name.left >= edges.left - 1 && name.right <= edges.right + 1, `the names under ${table.querySelector("th.name").textContent} leave the view`);
      view.scrollLeft = 0;
    }
  }

  await look();
  for (const heading of all("th")) {
    const before = heading.getAttribute("aria-sort");
    heading.click();
    expect(heading.getAttribute("aria-sort") !== before, `${heading.textContent} does not sort`);
  }
  const choices = all("#ranking tbody tr");
  for (const row of new Set([choices[0], choices[choices.length >> 1], choices.at(-1)])) {
    await click(row);
    expect(text("#chosen").startsWith(`Diagnosis of ${row.querySelector("button").textContent} (`), `${text("#chosen")} was not chosen`);
    for (let child; (child = all("#children tbody button").at(-1)); ) {
      await click(child);
      if (!text("#path").endsWith(`› ${child.textContent}`)) return [`${child.textContent} does not open`];
    }
    expect(text("#instances").includes("Children: 0."), `${text("#path")} leads to no leaf`);
    await look();
    if (all("#path button").length) await click(all("#path button")[0]);
    expect(text("#path") === "Instance: root", "there is no way back to the root");
  }
  return [...faults];
}
