// A set keeps its digit from item to item, whatever its rank, so that fingers can learn it.

const STORE = `${location.pathname} digits`;
// Each digit with its set, starting with the one that was offered longest ago.
const owners = new Map(JSON.parse(sessionStorage.getItem(STORE)) ?? [..."123456789"].map((d) => [d]));

const nameOf = ({ labels }) => JSON.stringify(labels.toSorted());

export function giveDigits(offers) {
  const names = offers.map(nameOf);
  for (const offer of offers) {
    offer.digit = 0;
    if (!offer.labels.length) continue;
    const [digit] =
      [...owners].find(([, name]) => name === nameOf(offer)) ??
      [...owners].find(([, name]) => !names.includes(name));
    owners.delete(digit);
    owners.set(digit, nameOf(offer));
    offer.digit = Number(digit);
  }
  sessionStorage.setItem(STORE, JSON.stringify([...owners]));
}
