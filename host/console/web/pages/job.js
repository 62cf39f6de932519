// job

/** @type {Page} */
export async function jobPage() {
  return [];
}
