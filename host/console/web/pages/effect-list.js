// effect-list

/** @type {Page} */
export async function effectListPage() {
  return [];
}
