// erasure

/** @type {Page} */
export async function erasurePage() {
  return [];
}
