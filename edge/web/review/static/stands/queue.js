// The queue as this tab has it: every stand's status, and the cards of those that have been near the screen.

import { latestOnly, read } from "../core/state.js";

export class Queue {
  filters = {};
  status = "unreviewed";
  counts = {};
  #statuses = new Map();
  #cards = new Map();
  #fresh = new Set();

  /** `listed(resort)` is called when the list has been read, and `carded(ids)` when cards have changed. */
  constructor({ listed, carded }) {
    this.carded = carded;
    this.load = latestOnly(
      async (resort) => ({ resort, ...(await read("queue", this.filters)) }),
      ({ ids, statuses, resort }) => {
        this.#statuses = new Map(ids.map((id, index) => [id, statuses[index]]));
        this.counts = { all: ids.length, unreviewed: 0, confirmed: 0, unsure: 0, rejected: 0 };
        for (const status of statuses) this.counts[status] += 1;
        this.#fresh = new Set();
        listed(resort);
      },
    );
  }

  card = (id) => this.#cards.get(id);
  has = (id) => this.#statuses.has(id);
  statusOf = (id) => this.#statuses.get(id);

  /** The ids that pass the filters, after those of `head` that still exist. */
  list(head = []) {
    const passes = (id) => this.status === "all" || this.statusOf(id) === this.status;
    return [...new Set([...head.filter(this.has), ...[...this.#statuses.keys()].filter(passes)])];
  }

  async loadCards(ids) {
    const fresh = this.#fresh;
    const wanted = ids.filter((id) => !fresh.has(id));
    if (!wanted.length) return;
    const before = new Map(wanted.map((id) => [id, this.card(id)]));
    for (const id of wanted) fresh.add(id);
    try {
      const cards = await read("stands", { id: wanted });
      // A verdict given meanwhile is newer than this answer.
      this.update(cards.filter(({ id }) => this.card(id) === before.get(id)));
    } catch (error) {
      for (const id of wanted) fresh.delete(id);
      throw error;
    }
  }

  update(cards) {
    const changed = cards.filter((card) => JSON.stringify(card) !== JSON.stringify(this.card(card.id)));
    for (const card of changed) {
      this.#cards.set(card.id, card);
      if (!this.has(card.id)) continue;
      this.counts[this.statusOf(card.id)] -= 1;
      this.counts[card.status] += 1;
      this.#statuses.set(card.id, card.status);
    }
    if (changed.length) this.carded(changed.map(({ id }) => id));
  }
}
