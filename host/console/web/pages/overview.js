// overview

/** @type {Page} */
export async function overviewPage() {
  return [];
}
