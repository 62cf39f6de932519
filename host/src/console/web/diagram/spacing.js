// Gives ordered layers their coordinates, with links as straight as the room allows.

const MARGIN = 20;
const BETWEEN_LAYERS = 26;
const BETWEEN_NODES = 28;
const BETWEEN_LINKS = 16;
const ROUNDS = 40;

/**
 * Sets the centre of every slot. `bands` is the top and bottom of each layer.
 * @param {Slot[][]} layers
 */
export function space(layers) {
  for (let round = 0; round < ROUNDS; round++) {
    for (const layer of round % 2 ? layers.toReversed() : layers) straighten(layer);
  }
  const slots = layers.flat();
  const left = slots.reduce((least, slot) => Math.min(least, slot.x - slot.width / 2), Number.POSITIVE_INFINITY);
  for (const slot of slots) slot.x += MARGIN - left;

  let bottom = MARGIN;
  const bands = layers.map((layer, index) => {
    // A link that travels far sideways needs height, or it would lie flat.
    const reach = Math.max(0, ...layer.flatMap((slot) => slot.above.map(({ x }) => Math.abs(x - slot.x))));
    const top = bottom + (index && Math.min(Math.max(BETWEEN_LAYERS, reach / 6), 2.5 * BETWEEN_LAYERS));
    bottom = top + Math.max(0, ...layer.map(({ height }) => height));
    for (const slot of layer) slot.y = (top + bottom) / 2;
    return { top, bottom };
  });
  const right = slots.reduce((most, slot) => Math.max(most, slot.x + slot.width / 2), 0);
  return { bands, width: Math.ceil(right + MARGIN), height: Math.ceil(bottom + MARGIN) };
}

/**
 * Moves a layer's slots as near to their neighbours as they can get without touching. Less the room that each
 * needs to its left, that is an isotonic regression, which pooling adjacent violators solves exactly.
 * @param {Slot[]} layer
 */
function straighten(layer) {
  /** @type {{sum: number, weight: number, members: [Slot, number][]}[]} */
  const pools = [];
  let offset = 0;
  for (const [index, slot] of layer.entries()) {
    if (index) offset += separation(layer[index - 1], slot);
    const { x, weight } = pull(slot);
    const pool = { sum: (x - offset) * weight, weight, members: /** @type {[Slot, number][]} */ ([[slot, offset]]) };
    for (let last = pools.at(-1); last && last.sum / last.weight > pool.sum / pool.weight; last = pools.at(-1)) {
      pool.sum += last.sum;
      pool.weight += last.weight;
      pool.members.push(...last.members);
      pools.pop();
    }
    pools.push(pool);
  }
  for (const { sum, weight, members } of pools) for (const [slot, needed] of members) slot.x = sum / weight + needed;
}

/** @param {Slot} left @param {Slot} right */
function separation(left, right) {
  return (left.width + right.width) / 2 + (left.isNode && right.isNode ? BETWEEN_NODES : BETWEEN_LINKS);
}

/** Where a slot would like to be, and how much. A bend in the middle of a long link shows most. @param {Slot} slot */
function pull(slot) {
  let [sum, weight] = [slot.x * 0.01, 0.01];
  for (const neighbour of [...slot.above, ...slot.below]) {
    const strength = slot.isNode || neighbour.isNode ? 1 : 6;
    sum += neighbour.x * strength;
    weight += strength;
  }
  return { x: sum / weight, weight };
}
