// search

/** @type {Page} */
export async function searchPage() {
  return [];
}
